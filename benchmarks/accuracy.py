"""Measures accuracy beside two logistic regressions: on MiniLM, and on the encoder chosen."""

from pathlib import Path
from statistics import mean

from benchmarks import splits
from benchmarks.lab import Lab, Labs
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS, Row, Split
from benchmarks.standalone import Figures, Setup
from textkin_models.encoder import files
from textkin_models.evaluation.calibration import calibrated
from textkin_models.text.language import ENGLISH_ENCODER

MAIN_SETS = ["agnews", "snippets", "ohsumed", "tagmynews", "mr"]
OTHER_SETS = ["trec", "banking77", "thucnews"]
#: Half of a class's labels are the split's train part, and half its dev part.
_USUAL_SHOTS, _FEW_SHOTS = 20, 5
_CHINESE, _CHINESE_TEXTS = "thucnews", 5000
_MOST_NEW = 4000


def measure(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    for name in only or MAIN_SETS + OTHER_SETS:
        rows = splits.read_set(data, name)
        if name == _CHINESE:
            rows = splits.shuffled(rows, len(SEEDS))[:_CHINESE_TEXTS]
        measure_set(name, Labs(setup, rows), results)


def measure_set(name: str, whole: Labs, results: Results) -> None:
    for seed in SEEDS:
        usual, few = (splits.few(whole.stored, seed, n) for n in (_USUAL_SHOTS, _FEW_SHOTS))
        settings = {"stored": few if name == "banking77" else usual}
        if name in MAIN_SETS:
            settings |= {"few": few, "new": usual}
        for setting, split in settings.items():
            if (key := f"{setting} {name} {seed}") in results:
                continue
            labs, scored = whole, split.pool + split.new
            if setting == "new":
                labs, scored = Labs(whole.setup, split.known + split.pool), split.new[:_MOST_NEW]
            lab = labs.chosen_by(split.known)
            results[key] = compare(lab, split, scored, seed, with_minilm=name != _CHINESE)


def compare(lab: Lab, split: Split, scored: list[Row], seed: int, with_minilm: bool) -> Figures:
    model = lab.train(split.train, split.dev, seed)
    known, asked = lab.examples(split.known), lab.examples(splits.for_figures(scored))
    raw = model.score(asked.texts, lab.recipe.answer).scores
    scores = {
        "": calibrated(raw, lab.corrected(model, known), False),
        "uncorrected ": raw,
        "peer ": lab.regression(known, asked.texts, seed),
    }
    if with_minilm:
        minilm = files.resolve(ENGLISH_ENCODER)
        scores["MiniLM "] = lab.regression(known, asked.texts, seed, other=minilm)
    figures = ((who, lab.figures(asked, own)) for who, own in scores.items())
    return {who + name: figure for who, own in figures for name, figure in own.items()}


def tables(results: Results) -> str:
    return "\n\n".join(
        [
            "All texts stored, 40 labels a class",
            _table(results, "stored", MAIN_SETS, with_mean=True),
            _table(results, "stored", OTHER_SETS, with_mean=False),
            "All texts stored, 10 labels a class",
            _table(results, "few", MAIN_SETS, with_mean=True),
            "New texts, with 1,000 unlabelled ones stored",
            _table(results, "new", MAIN_SETS, with_mean=True),
        ]
    )


def _table(results: Results, setting: str, sets: list[str], with_mean: bool) -> str:
    def cells(figure: str) -> list[str]:
        values = [results.over_seeds(f"{setting} {name}", figure) for name in sets]
        means = [list(map(mean, zip(*values, strict=True)))] * with_mean
        return [spread(seeds) for seeds in values + means]

    return markdown(
        ["", *sets, *["mean"] * with_mean],
        [
            ["MiniLM + LR", *cells("MiniLM accuracy")],
            ["Chosen encoder + LR", *cells("peer accuracy")],
            ["textkin", *cells("accuracy")],
            ["Chosen encoder + LR, macro-F1", *cells("peer macro-F1")],
            ["textkin, macro-F1", *cells("macro-F1")],
        ],
    )

"""Measures accuracy beside encoder + logistic regression, on the same splits and vectors."""

from functools import cache, partial
from pathlib import Path
from statistics import mean

from benchmarks import splits
from benchmarks.lab import Lab
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS, Row, Split
from benchmarks.standalone import Setup
from textkin_models.evaluation.calibration import calibrated

MAIN_SETS = ["agnews", "snippets", "ohsumed", "tagmynews", "mr"]
OTHER_SETS = ["trec", "banking77", "thucnews"]
_SHOTS = {"banking77": 5}


def measure(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    for name in only or MAIN_SETS + OTHER_SETS:
        rows = splits.read_set(data, name)
        whole = cache(partial(Lab.of, setup, rows))
        for seed in SEEDS:
            split = splits.few(rows, seed, _SHOTS.get(name, 20))
            if (key := f"stored {name} {seed}") not in results:
                results[key] = _compare(whole(), split, split.pool + split.new, seed)
            if name in MAIN_SETS and (key := f"new {name} {seed}") not in results:
                part = Lab.of(setup, split.known + split.pool)
                results[key] = _compare(part, split, split.new, seed)


def _compare(lab: Lab, split: Split, scored: list[Row], seed: int) -> dict[str, float]:
    model = lab.train(split.train, split.dev, seed)
    known, asked = lab.examples(split.known), lab.examples(splits.for_figures(scored))
    raw = model.score(asked.texts, lab.recipe.answer).scores
    ours = lab.figures(asked, calibrated(raw, lab.corrected(model, known), False))
    ours |= {f"uncorrected {name}": figure for name, figure in lab.figures(asked, raw).items()}
    theirs = lab.figures(asked, lab.regression(known, asked.texts, seed))
    return ours | {f"peer {name}": figure for name, figure in theirs.items()}


def tables(results: Results) -> str:
    return "\n\n".join(
        [
            "All texts stored",
            _table(results, "stored", MAIN_SETS, with_mean=True),
            _table(results, "stored", OTHER_SETS, with_mean=False),
            "New texts, with 1,000 unlabelled ones stored",
            _table(results, "new", MAIN_SETS, with_mean=True),
        ]
    )


def _table(results: Results, setting: str, sets: list[str], with_mean: bool) -> str:
    sets = [name for name in sets if all(f"{setting} {name} {seed}" in results for seed in SEEDS)]

    def column(figure: str, less: str | None = None) -> list[list[float]]:
        runs = [[results[f"{setting} {name} {seed}"] for seed in SEEDS] for name in sets]
        values = [[run[figure] - (run[less] if less else 0) for run in seeds] for seeds in runs]
        return values + [list(map(mean, zip(*values, strict=True)))] * bool(with_mean and sets)

    def cells(values: list[list[float]], sign: str = "") -> list[str]:
        return [spread(seeds, sign) for seeds in values]

    return markdown(
        ["", *sets, *["mean"] * with_mean],
        [
            ["Encoder + LR, accuracy", *cells(column("peer accuracy"))],
            ["textkin, accuracy", *cells(column("accuracy"))],
            ["Difference", *cells(column("accuracy", less="peer accuracy"), "+")],
            ["Of which class shares", *cells(column("accuracy", less="uncorrected accuracy"), "+")],
            ["Encoder + LR, macro-F1", *cells(column("peer macro-F1"))],
            ["textkin, macro-F1", *cells(column("macro-F1"))],
        ],
    )

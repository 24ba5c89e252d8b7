"""Measures multi-label models, for the HGAT paper's Table 4 and beside one-vs-rest LR."""

from functools import cache, partial
from itertools import product
from pathlib import Path

from benchmarks import published, splits
from benchmarks.lab import Lab, Labs
from benchmarks.paper import AS_PRINTED
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS, Split
from benchmarks.standalone import Figures, Setup, evaluate, figures_of, labelled_texts
from textkin_models.evaluation import metrics
from textkin_models.evaluation.baseline import Baseline
from textkin_models.evaluation.multilabel import decide, tune_thresholds
from textkin_models.evaluation.validation import Folds
from textkin_schema.examples import Examples

_JOINED, _PAPERS_SET = "joined ", "ohsumed_multi"
SETS = [f"{_JOINED}banking77", _PAPERS_SET, "goemotions"]
_TEXTS, _LABELLED = 2500, 500
FIGURES = ["accuracy", "micro-P", "micro-R", "micro-F1", "macro-P", "macro-R", "macro-F1"]
_PEER = "Encoder + one-vs-rest LR"
_PAPER = {"topics": 40, "fusion": 0.4, **AS_PRINTED}
_PAPER_RUNS = "As printed", "As printed, all stored"


def measure(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    for name, seed in product(only or SETS, SEEDS):
        if (key := f"several {_PEER} {name} {seed}") not in results:
            split = _split(data, name, seed)
            lab = Labs(setup, split.known + split.pool).chosen_by(split.known)
            results[f"several hgat {name} {seed}"] = _ours(lab, split, seed)
            results[key] = _peer(lab, split, seed)


def measure_paper(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    rows = splits.read_set(data, _PAPERS_SET)
    all_stored = cache(partial(Lab.of, setup, rows, "hgat-paper", _PAPER))
    for seed in SEEDS:
        split = splits.few(rows, seed)
        few_stored = partial(Lab.of, setup, split.known + split.pool, "hgat-paper", _PAPER)
        for title, lab in zip(_PAPER_RUNS, (few_stored, all_stored), strict=True):
            if (key := f"several {title} {_PAPERS_SET} {seed}") not in results:
                results[key] = _ours(lab(), split, seed)


def _split(data: Path, name: str, seed: int) -> Split:
    """Label 500 texts at random, and store 1,000 more. No text is from the tuning quarter."""
    rows = splits.for_figures(splits.read_set(data, name.removeprefix(_JOINED)))
    rows = splits.joined(rows) if name.startswith(_JOINED) else rows
    # Every seed draws from the same texts, which are then encoded only once.
    rows = splits.shuffled(splits.shuffled(rows, len(SEEDS))[:_TEXTS], seed)
    stored = _LABELLED + splits.POOL_SIZE
    return Split(rows[:_LABELLED], [], rows[_LABELLED:stored], rows[stored:])


def _ours(lab: Lab, split: Split, seed: int) -> Figures:
    return evaluate(lab.classifier(split.train, split.dev, seed), split.new)


def _peer(lab: Lab, split: Split, seed: int) -> Figures:
    """The baseline's thresholds are tuned as ours are, on the same folds."""
    names = sorted({name for row in split.known + split.new for name in row["label"].split("|")})
    known, new = (Examples.of(labelled_texts(rows), names) for rows in (split.known, split.new))
    baseline = Baseline.tuned(Folds.of(known, seed), lab.vectors(known.texts), multi_label=True)
    held = baseline.out_of_fold.held_out()
    thresholds = tune_thresholds(held.scores, held.classes, at_least_one=True)
    chosen = decide(baseline.fit().scores(lab.vectors(new.texts), True), thresholds, True)
    return figures_of(metrics.evaluate(metrics.count_outcomes(new.classes, chosen, names), True))


def tables(results: Results) -> str:
    def cell(title: str, name: str, figure: str) -> str:
        return spread(results.over_seeds(f"several {title} {name}", figure))

    default = [
        [f"{title}, {figure}", *(cell(title, name, figure) for name in SETS)]
        for figure, title in product(("micro-F1", "macro-F1"), (_PEER, "hgat"))
    ]
    paper = [[title, *(cell(title, _PAPERS_SET, f) for f in FIGURES)] for title in _PAPER_RUNS]
    return "\n\n".join(
        [
            "Several labels",
            markdown(["", *SETS], default),
            f"Table 4: {_PAPERS_SET}",
            markdown(["", "exact match", *FIGURES[1:]], paper + published.rows(published.TABLE_4)),
        ]
    )

"""Measures multi-label models, for the HGAT paper's Table 4 and beside one-vs-rest LR."""

from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

from benchmarks import published, splits
from benchmarks.lab import Lab
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS, Split
from benchmarks.standalone import Figures, Setup, evaluate, figures_of
from textkin_models.evaluation import metrics
from textkin_models.evaluation.baseline import Baseline
from textkin_models.evaluation.multilabel import decide, tune_thresholds
from textkin_models.evaluation.validation import Folds
from textkin_schema.examples import Examples, Text

#: How many of each set's new texts are scored. None is all.
SETS = {"ohsumed_multi": None, "goemotions": 3000}
FIGURES = ["accuracy", "micro-P", "micro-R", "micro-F1", "macro-P", "macro-R", "macro-F1"]
_PEER = "Encoder + one-vs-rest LR"
_PAPER = {"topics": 40, "fusion": 0.4}

_Run = Callable[[Lab, Split, int], Figures]


def measure(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    for name in only or SETS:
        rows = splits.read_set(data, name)
        all_stored = cache(partial(Lab.of, setup, rows, "hgat-paper", _PAPER))
        for seed in SEEDS:
            whole = splits.few(rows, seed)
            split = Split(whole.train, whole.dev, whole.pool, whole.new[: SETS[name]])
            few_stored = partial(Lab.of, setup, split.known + split.pool)
            default = cache(few_stored)
            runs: dict[str, tuple[_Run, Callable[[], Lab]]] = {
                "hgat": (_ours, default),
                _PEER: (_peer, default),
            }
            if name == "ohsumed_multi":
                runs["hgat-paper"] = _ours, partial(few_stored, "hgat-paper", _PAPER)
                runs["hgat-paper, all stored"] = _ours, all_stored
            for title, (run, lab) in runs.items():
                if (key := f"several {title} {name} {seed}") not in results:
                    results[key] = run(lab(), split, seed)


def _ours(lab: Lab, split: Split, seed: int) -> Figures:
    return evaluate(lab.classifier(split.train, split.dev, seed), split.new)


def _peer(lab: Lab, split: Split, seed: int) -> Figures:
    """The baseline's thresholds are tuned as ours are, on the same folds."""
    names = sorted({name for row in split.known for name in row["label"].split("|")})
    known, new = (
        Examples.of(((Text(row["text"]), row["label"].split("|")) for row in rows), names)
        for rows in (split.known, split.new)
    )
    baseline = Baseline.tuned(Folds.of(known, seed), lab.vectors(known.texts), multi_label=True)
    held = baseline.out_of_fold.held_out()
    thresholds = tune_thresholds(held.scores, held.classes, at_least_one=True)
    chosen = decide(baseline.fit().scores(lab.vectors(new.texts), True), thresholds, True)
    return figures_of(metrics.evaluate(metrics.count_outcomes(new.classes, chosen, names), True))


def tables(results: Results) -> str:
    def rows(name: str, *titles: str) -> list[list[str]]:
        return [
            [t, *(spread(results.over_seeds(f"several {t} {name}", f)) for f in FIGURES)]
            for t in titles
        ]

    header = ["", "exact match", *FIGURES[1:]]
    measured = rows("ohsumed_multi", "hgat", _PEER, "hgat-paper", "hgat-paper, all stored")
    return "\n\n".join(
        [
            "Table 4: ohsumed_multi",
            markdown(header, measured + published.rows(published.TABLE_4)),
            "goemotions",
            markdown(header, rows("goemotions", "hgat", _PEER)),
        ]
    )

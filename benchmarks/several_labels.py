"""Multi-label models, for the HGAT paper's Table 4 and beside encoder + one regression a class."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from benchmarks import published, splits
from benchmarks.lab import figures_of
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS, Row, Split
from textkin import Project, Settings
from textkin_graphstore.layout import open_store
from textkin_models.evaluation import metrics
from textkin_models.evaluation.multilabel import decide, tune_thresholds
from textkin_models.evaluation.validation import OutOfFold, baseline_scores
from textkin_models.text.language import ENGLISH_ENCODER
from textkin_schema.examples import Examples, Text
from textkin_workers.encoding import load_encoder, pin_encoder

#: How many of each set's new texts are scored. None is all.
SETS = {"ohsumed_multi": None, "goemotions": 3000}
FIGURES = ["accuracy", "micro-P", "micro-R", "micro-F1", "macro-P", "macro-R", "macro-F1"]
_PEER = "Encoder + one-vs-rest LR"
_PAPER = {"method": "hgat-paper", "options": {"topics": 40, "fusion": 0.4}}


def measure(data: Path, settings: Settings, results: Results, only: list[str]) -> None:
    for name in only or SETS:
        rows = splits.read_set(data, name)
        for seed in SEEDS:
            whole = splits.few(rows, seed)
            split = Split(whole.train, whole.dev, whole.pool, whole.new[: SETS[name]])
            ours = partial(_ours, Project(f"{name} {seed}", settings=settings), split, seed)
            runs = {"hgat": partial(ours, split.pool), _PEER: partial(_peer, settings, split, seed)}
            if name == "ohsumed_multi":
                stored = partial(_ours, Project(name, settings=settings), split, seed)
                runs["hgat-paper"] = partial(ours, split.pool, **_PAPER)
                runs["hgat-paper, all stored"] = partial(stored, split.pool + split.new, **_PAPER)
            for title, run in runs.items():
                if (key := f"several {title} {name} {seed}") not in results:
                    results[key] = run()


def _ours(
    project: Project, split: Split, seed: int, unlabelled: list[Row], **how: object
) -> dict[str, float]:
    project.ingest(splits.records(split.train, split.dev + unlabelled), sync=True)
    project.train(seed=seed, dev=splits.records(split.dev, []), evaluate=False, **how)
    return figures_of(project.evaluate(splits.records(split.new, [])))


def _peer(settings: Settings, split: Split, seed: int) -> dict[str, float]:
    """Its thresholds are tuned as ours are, on the same folds."""
    names = sorted({name for row in split.known for name in row["label"].split("|")})
    store = open_store(settings)
    encoder = load_encoder(store, "peer", pin_encoder(store, "peer", ENGLISH_ENCODER))
    known, new = (
        Examples.of(((Text(row["text"]), row["label"].split("|")) for row in rows), names)
        for rows in (split.known, split.new)
    )
    vectors, asked = (encoder.encode([t.body for t in e.texts]).vectors for e in (known, new))

    def regress(held: NDArray[np.bool_], title: str) -> NDArray:
        return baseline_scores(vectors[~held], known.classes[~held], vectors[held], True)

    tried = OutOfFold.of(known, regress, seed)
    thresholds = tune_thresholds(tried.scores, tried.classes, at_least_one=True)
    chosen = decide(baseline_scores(vectors, known.classes, asked, True), thresholds, True)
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

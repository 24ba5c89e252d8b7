"""Measures what node types, attention and linked columns add to the default model."""

import random
from functools import cache, partial
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks import splits
from benchmarks.accuracy import MAIN_SETS
from benchmarks.lab import Lab, Labs
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS, Row
from benchmarks.standalone import Changes, Setup
from textkin_models.text.language import ENGLISH_ENCODER

#: Each of these hides some node types, or changes some settings.
ABLATIONS: dict[str, tuple[list[str], Changes]] = {
    "With topics": ([], {"read_topics": True}),
    "Without entities": (["Entity"], {}),
    "Without node attention": ([], {"variant": "type-only"}),
}
LINKED_SETS = ["agnews", "mr"]
COLUMNS = {
    "No column": [],
    "Useful": ["useful"],
    "Useless": ["useless"],
    "Both": ["useful", "useless"],
}
_AUTHORS, _LOYALTY = 200, 0.7


def measure(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    for name in only or MAIN_SETS:
        measure_set(name, Labs(setup, splits.read_set(data, name)), results)


def measure_set(name: str, labs: Labs, results: Results) -> None:
    for seed, (title, (types, changes)) in product(SEEDS, ABLATIONS.items()):
        if (key := f"{title} {name} {seed}") not in results:
            lab = labs.chosen_by(splits.few(labs.stored, seed).known).without(types)
            results[key] = _accuracy(lab, labs.stored, seed, **changes)


def measure_columns(data: Path, setup: Setup, results: Results, only: list[str]) -> None:
    for name in only or LINKED_SETS:
        rows = _with_authors(splits.read_set(data, name))
        for title, link in COLUMNS.items():
            lab = cache(partial(Lab.of, setup, rows, "hgat", {"link": link}, ENGLISH_ENCODER))
            for seed in SEEDS:
                if (key := f"linked {title} {name} {seed}") not in results:
                    results[key] = _accuracy(lab(), rows, seed)


def _accuracy(lab: Lab, rows: list[Row], seed: int, **changes: object) -> dict[str, float]:
    split = splits.few(rows, seed)
    scored = splits.for_figures(split.pool + split.new)
    return lab.score(lab.train(split.train, split.dev, seed, **changes), scored)


def _with_authors(rows: list[Row]) -> list[Row]:
    """Add made-up authors. A useful one mostly keeps to one class, and a useless one does not."""
    chance, names = random.Random(0), sorted({row["label"] for row in rows})

    def author(label: str | None) -> str:
        among = range(names.index(label), _AUTHORS, len(names)) if label else range(_AUTHORS)
        return f"author {chance.choice(among)}"

    return [
        row
        | {
            "useful": author(row["label"] if chance.random() < _LOYALTY else None),
            "useless": author(None),
        }
        for row in rows
    ]


def tables(results: Results) -> str:
    def accuracies(key: str) -> list[float]:
        """These runs are not corrected for class shares, and so neither is their yardstick."""
        return results.over_seeds(key, "uncorrected " * key.startswith("stored") + "accuracy")

    def runs(title: str) -> np.ndarray:
        """Return the accuracies as [sets and their mean, seeds]."""
        found = np.array([accuracies(f"{title} {s}") for s in MAIN_SETS])
        return np.vstack([found, found.mean(axis=0)])

    lost = [[title, *(spread(s, "+") for s in runs(title) - runs("stored"))] for title in ABLATIONS]
    linked = [
        [
            title,
            *(spread(accuracies(f"linked {title} {name}")) for name in LINKED_SETS),
        ]
        for title in COLUMNS
    ]
    return "\n\n".join(
        [
            "What each node type and the attention add",
            markdown(["", *MAIN_SETS, "mean"], [["All", *map(spread, runs("stored"))], *lost]),
            "Linked columns",
            markdown(["", *LINKED_SETS], linked),
        ]
    )

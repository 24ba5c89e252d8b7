"""What each node type adds to the default model, and what a linked column does."""

import random
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from functools import cache, partial
from pathlib import Path
from unittest.mock import patch

import numpy as np

from benchmarks import splits
from benchmarks.accuracy import MAIN_SETS
from benchmarks.lab import Lab
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS, Row
from textkin import Settings
from textkin_workers.hgat.graph import StoredHin

WITHOUT = {
    "entities": ["Entity"],
    "topics": ["Topic"],
    "entities and topics": ["Entity", "Topic"],
    "words": ["Word"],
    "similar texts": ["Text"],
}
LINKED_SETS = ["agnews", "mr"]
COLUMNS = {
    "No column": [],
    "Useful": ["useful"],
    "Useless": ["useless"],
    "Both": ["useful", "useless"],
}
_AUTHORS, _LOYALTY = 200, 0.7


def measure(data: Path, settings: Settings, results: Results, only: list[str]) -> None:
    for name in only or MAIN_SETS:
        rows = splits.read_set(data, name)
        lab = cache(partial(Lab.of, settings, name, rows, "hgat", {}))
        for title, types in WITHOUT.items():
            for seed in SEEDS:
                if (key := f"without {title} {name} {seed}") not in results:
                    with _hidden(lab().placer.graph, types):
                        results[key] = _accuracy(lab(), rows, seed)


def measure_columns(data: Path, settings: Settings, results: Results, only: list[str]) -> None:
    for name in only or LINKED_SETS:
        rows = _with_authors(splits.read_set(data, name))
        for title, link in COLUMNS.items():
            lab = cache(partial(Lab.of, settings, f"linked {name}", rows, "hgat", {"link": link}))
            for seed in SEEDS:
                if link and (key := f"{_column_key(title, name)} {seed}") not in results:
                    results[key] = _accuracy(lab(), rows, seed)


def _column_key(title: str, name: str) -> str:
    return f"linked {title} {name}" if COLUMNS[title] else f"stored {name}"


def _accuracy(lab: Lab, rows: list[Row], seed: int) -> dict[str, float]:
    split = splits.few(rows, seed)
    scored = splits.for_figures(split.pool + split.new)
    return lab.score(lab.train(split.train, split.dev, seed), scored)


@contextmanager
def _hidden(graph: StoredHin, types: Collection[str]) -> Iterator[None]:
    """Edges to these types are left out. No type's edges or features depend on another's."""
    numbers = [n for n, kind in enumerate(graph.node_types) if kind.name in types]
    hidden, edges = np.isin(graph.type_of, numbers), graph.edges

    def shown(nodes: np.ndarray) -> object:
        rows = edges(nodes)
        rows.data *= ~hidden[rows.indices] | (
            rows.indices == np.repeat(nodes, np.diff(rows.indptr))
        )
        rows.eliminate_zeros()
        return rows

    with patch.object(graph, "edges", shown):
        yield


def _with_authors(rows: list[Row]) -> list[Row]:
    """Made-up authors. A useful one mostly keeps to one class, and a useless one is anybody."""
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
        """[sets and their mean, seeds]"""
        found = np.array([accuracies(f"{title} {s}") for s in MAIN_SETS])
        return np.vstack([found, found.mean(axis=0)])

    lost = [
        [f"Without {t}", *(spread(r, "+") for r in runs(f"without {t}") - runs("stored"))]
        for t in WITHOUT
    ]
    linked = [
        [
            title,
            *(spread(accuracies(_column_key(title, name))) for name in LINKED_SETS),
        ]
        for title in COLUMNS
    ]
    return "\n\n".join(
        [
            "What each node type adds",
            markdown(["", *MAIN_SETS, "mean"], [["All", *map(spread, runs("stored"))], *lost]),
            "Linked columns",
            markdown(["", *LINKED_SETS], linked),
        ]
    )

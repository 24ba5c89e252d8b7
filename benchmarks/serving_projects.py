"""Provides the sizes, texts and kept stores that the server is measured on."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks import splits
from benchmarks.splits import Row
from textkin import Settings
from textkin_graphstore.server import launcher

PROJECT = "serving"
LABELS_PER_CLASS = 20
#: The cheapest real training: no encoder, no entities, and a few steps.
CHEAP = {
    "steps": 5,
    "self_training_rounds": 0,
    "class_shares": False,
    "entities": "none",
    "batch_size": 256,
}


@dataclass(frozen=True)
class Size:
    """The numbers of texts, calls and seconds that the server is measured with."""

    stored: int = 3000
    answers: int = 200
    seconds: float = 60
    pages: tuple[int, int] = (10_000, 100_000)
    #: Of each page query: calls to let Neo4j's compiler settle, and calls that are timed.
    calls: tuple[int, int] = (30, 21)
    #: In the browser, each page is opened this often, and this many texts are labelled.
    openings: int = 3
    labels: int = 25


TINY = Size(200, 6, 2, (450, 600), (1, 3), 1, 3)


@contextmanager
def kept_store(home: Path, prepare: Callable[[Settings], None]) -> Iterator[Settings]:
    """An interrupted preparation is repeated, and goes on from what it had stored."""
    settings, ready = Settings(home=home.absolute()), home.with_suffix(".ready")
    try:
        if not (home.exists() and ready.exists()):
            ready.unlink(missing_ok=True)
            prepare(settings)
            ready.touch()
        yield settings
    finally:
        launcher.stop(settings)


def few_labels(rows: list[Row], count: int) -> tuple[list[Row], list[Row]]:
    """Return a project's labelled texts, which are the same at any size, and its others."""
    split = splits.few(rows, seed=0, shots=LABELS_PER_CLASS)
    return split.train, (split.dev + split.pool + split.new)[: max(count - len(split.train), 0)]


def new_texts(data: Path, stored: list[Row]) -> Iterator[str]:
    """Yield each text once, since a model remembers its last input and the store its texts."""
    rows = splits.read_set(data, "tagmynews") + splits.read_set(data, "agnews")
    held = {row["text"] for row in stored}
    return iter([text for text in dict.fromkeys(row["text"] for row in rows) if text not in held])

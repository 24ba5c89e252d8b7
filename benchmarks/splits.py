"""Reads the data sets' files, and splits them as the papers do."""

import csv
import gzip
import hashlib
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

Row = dict[str, str]
POOL_SIZE = 1000
SEEDS = range(3)


@dataclass(frozen=True)
class Split:
    """The labels of `pool` and `new` are for scoring only."""

    train: list[Row]
    dev: list[Row]
    pool: list[Row]
    new: list[Row]

    @property
    def known(self) -> list[Row]:
        return self.train + self.dev


def read_set(folder: Path, name: str) -> list[Row]:
    with gzip.open(folder / f"{name}.tsv.gz", "rt", encoding="utf-8", newline="\n") as lines:
        header = next(lines).rstrip("\n").split("\t")
        return [dict(zip(header, line.rstrip("\n").split("\t"), strict=True)) for line in lines]


def few(rows: list[Row], seed: int, shots: int = 20) -> Split:
    """`shots` texts of each class train and as many validate; a small class gives a third each.

    A text with several labels counts for its rarest.
    """
    sizes = Counter(label for row in rows for label in row["label"].split("|"))
    taken: Counter[str] = Counter()
    train, dev, rest = [], [], []
    for row in shuffled(rows, seed):
        label = min(row["label"].split("|"), key=lambda name: (sizes[name], name))
        quota = min(shots, max(1, sizes[label] // 3))
        (train if taken[label] < quota else dev if taken[label] < 2 * quota else rest).append(row)
        taken[label] += 1
    return Split(train, dev, rest[:POOL_SIZE], rest[POOL_SIZE:])


def skewed(rows: list[Row], seed: int, shots: int = 20) -> Split:
    """Draw as many labels as `few` does, at random, so that classes keep their real shares."""
    size = shots * len({label for row in rows for label in row["label"].split("|")})
    rows = shuffled(rows, seed)
    rest = rows[2 * size :]
    return Split(rows[:size], rows[size : 2 * size], rest[:POOL_SIZE], rest[POOL_SIZE:])


def full(rows: list[Row], seed: int) -> Split:
    """Use the set's own split, with a tenth of train as dev if need be, or else 70, 15 and 15%."""
    rows = shuffled(rows, seed)
    if "split" not in rows[0]:
        first, second = len(rows) * 70 // 100, len(rows) * 85 // 100
        return Split(rows[:first], rows[first:second], [], rows[second:])
    train, dev, new = ([r for r in rows if r["split"] == part] for part in ("train", "dev", "test"))
    if not dev:
        dev, train = train[: len(train) // 10], train[len(train) // 10 :]
    return Split(train, dev, [], new)


def shuffled(rows: list[Row], seed: int) -> list[Row]:
    return sorted(rows, key=lambda row: hashlib.sha256(f"{seed}:{row['id']}".encode()).digest())


def records(labelled: Iterable[Row], unlabelled: Iterable[Row]) -> list[Row]:
    """Return the product's input, without the labels that it is scored on."""
    return [{"id": r["id"], "text": r["text"], "label": r["label"]} for r in labelled] + [
        {"id": r["id"], "text": r["text"], "label": ""} for r in unlabelled
    ]


def write_csv(path: Path, rows: Iterable[Row]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["id", "text", "label"])
        writer.writeheader()
        writer.writerows(rows)
    return path


def for_tuning(row: Row) -> bool:
    """Say whether a row is in the fixed quarter that defaults are chosen on, and figures omit."""
    return hashlib.sha256(f"tuning:{row['id']}".encode()).digest()[0] < 64


def for_figures(rows: Iterable[Row]) -> list[Row]:
    return [row for row in rows if not for_tuning(row)]


def fixed_sample(folder: Path, name: str, size: int) -> list[Row]:
    return shuffled(for_figures(read_set(folder, name)), 0)[:size]


def joined(rows: list[Row]) -> list[Row]:
    """Join two or three texts of different classes into one, which has 2.3 labels on average."""
    found, parts = [], {}
    for row in shuffled(rows, 0):
        parts.setdefault(row["label"], row)
        if len(parts) == (3 if len(found) % 10 < 3 else 2):
            text = " ".join(part["text"] for part in parts.values())
            found.append({"id": row["id"], "text": text, "label": "|".join(sorted(parts))})
            parts = {}
    return found


def read_csv(path: Path) -> Iterator[Row]:
    with path.open(encoding="utf-8-sig", newline="") as file:
        yield from csv.DictReader(file)

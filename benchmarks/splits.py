"""The data sets' files and the `few` split, which is the HGAT paper's protocol."""

import csv
import gzip
import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

Row = dict[str, str]
POOL_SIZE = 1000


@dataclass(frozen=True)
class Split:
    """`known` is the train and dev parts together. The other labels are for scoring only."""

    known: list[Row]
    pool: list[Row]
    new: list[Row]


def read_set(folder: Path, name: str) -> list[Row]:
    with gzip.open(folder / f"{name}.tsv.gz", "rt", encoding="utf-8", newline="\n") as lines:
        header = next(lines).rstrip("\n").split("\t")
        return [dict(zip(header, line.rstrip("\n").split("\t"), strict=True)) for line in lines]


def few(rows: list[Row], seed: int, shots: int = 20) -> Split:
    """`shots` texts of each class train and as many validate; a small class gives a third each."""
    sizes = Counter(row["label"] for row in rows)
    taken: Counter[str] = Counter()
    known, rest = [], []
    for row in sorted(
        rows, key=lambda row: hashlib.sha256(f"{seed}:{row['id']}".encode()).digest()
    ):
        quota = min(shots, max(1, sizes[row["label"]] // 3))
        (known if taken[row["label"]] < 2 * quota else rest).append(row)
        taken[row["label"]] += 1
    return Split(known, rest[:POOL_SIZE], rest[POOL_SIZE:])


def records(labelled: Iterable[Row], unlabelled: Iterable[Row]) -> list[Row]:
    """What the product is given. The labels that it is scored on are left out here."""
    return [{"id": r["id"], "text": r["text"], "label": r["label"]} for r in labelled] + [
        {"id": r["id"], "text": r["text"], "label": ""} for r in unlabelled
    ]


def write_csv(path: Path, rows: Iterable[Row]) -> Path:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.DictWriter(file, ["id", "text", "label"])
        writer.writeheader()
        writer.writerows(rows)
    return path

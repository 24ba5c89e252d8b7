"""Runs the baseline that a user would write: a sentence encoder with logistic regression.

python peer.py TRAIN.csv TEXTS.csv OUT.csv
"""

import csv
import sys
from pathlib import Path

from sentence_transformers import SentenceTransformer
from sklearn.linear_model import LogisticRegression


def read(path: str) -> list[dict[str, str]]:
    with Path(path).open(encoding="utf-8", newline="") as file:
        return list(csv.DictReader(file))


def main(train: str, texts: str, out: str) -> None:
    encoder = SentenceTransformer("sentence-transformers/all-MiniLM-L6-v2")
    known = [row for row in read(train) if row["label"]]
    vectors = encoder.encode([row["text"] for row in known], normalize_embeddings=True)
    head = LogisticRegression(C=3, max_iter=500).fit(vectors, [row["label"] for row in known])
    rows = read(texts)
    guesses = head.predict(encoder.encode([row["text"] for row in rows], normalize_embeddings=True))
    with Path(out).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([*row.values(), g] for row, g in zip(rows, guesses, strict=True))


if __name__ == "__main__":
    main(*sys.argv[1:])

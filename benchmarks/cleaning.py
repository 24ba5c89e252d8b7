"""Measures what wrapping costs, and how many texts of the clean sets the cleaning changes."""

import time
from collections import Counter
from itertools import product
from pathlib import Path
from random import Random

import numpy as np
from sklearn.linear_model import LogisticRegression

from benchmarks import splits, wrappings
from benchmarks.results import Results, markdown, spread
from benchmarks.splits import SEEDS, Row
from benchmarks.standalone import Setup
from textkin_models.classifier import Classifier
from textkin_models.standalone import corpus_of, train
from textkin_schema.keys import normalise

SETS = ["banking77", "trec", "tagmynews"]
DRESSES = ["bare", "e-mail", "HTML", "after chat", "amid chat"]
CLOSE_CLASSES = {
    *("pending_transfer", "transfer_timing", "transfer_not_received_by_recipient"),
    *("balance_not_updated_after_bank_transfer", "failed_transfer", "declined_transfer"),
    *("cancel_transfer", "beneficiary_not_allowed"),
}
_LABELS_A_CLASS, _STORED, _NEW = 10, 320, 80


def measure(data: Path, setup: Setup, results: Results, sets: list[str]) -> None:
    chat = [row["text"] for row in splits.for_figures(splits.read_set(data, "goemotions"))]
    drawn_from = {
        name: [
            row
            for row in splits.for_figures(splits.read_set(data, name))
            if name != "banking77" or row["label"] in CLOSE_CLASSES
        ]
        for name in sets or SETS
    }
    for dress, (name, rows), seed in product(DRESSES, drawn_from.items(), SEEDS):
        if (run := f"cleaning {name} {dress} {seed}") not in results:
            results[run] = _run(setup, splits.shuffled(rows, seed), chat, dress, seed)


def _run(setup: Setup, rows: list[Row], chat: list[str], dress: str, seed: int) -> dict[str, float]:
    seen, known, others = Counter[str](), list[Row](), list[Row]()
    for row in rows:
        seen[row["label"]] += 1
        (known if seen[row["label"]] <= _LABELS_A_CLASS else others).append(row)
    drawn = [*known, *others][: _STORED + _NEW]
    quoted, chance = [row["text"] for row in others[_STORED + _NEW :]], Random(seed)
    dressed = {
        "bare": lambda text: text,
        "e-mail": lambda text: wrappings.as_mail(text, quoted, chance),
        "HTML": lambda text: wrappings.as_html(text, chance),
        "after chat": lambda text: wrappings.amid_chat(text, chat, chance, anywhere=False),
        "amid chat": lambda text: wrappings.amid_chat(text, chat, chance, anywhere=True),
    }[dress]
    texts, truth = [dressed(row["text"]) for row in drawn], [row["label"] for row in drawn]
    count, options = len(known), setup.options("hgat", {}, seed)
    labels = [*truth[:count], *[None] * (_STORED - count)]
    resources = setup.resources(corpus_of([row["text"] for row in known], truth[:count]), options)
    assert resources.embedder

    def accuracy(model: Classifier) -> float:
        given = [answer.labels for answer in model.classify(texts[count:])]
        return 100 * np.mean([a == [b] for a, b in zip(given, truth[count:], strict=True)])

    # Long texts are slow to encode, so the baseline is scored on a quarter of them.
    step = 4 if "chat" in dress else 1
    vectors = resources.embedder.unit_vectors([*map(normalise, texts[:count] + texts[count::step])])
    peer = LogisticRegression(C=20, class_weight="balanced", max_iter=500)
    peer.fit(vectors[:count], truth[:count])
    return {
        "accuracy": accuracy(train(texts[:_STORED], labels, options, resources=resources)),
        "peer accuracy": 100 * peer.score(vectors[count:], truth[count::step]),
    }


def measure_clean_sets(data: Path, setup: Setup, results: Results, sets: list[str]) -> None:
    for name in sets or sorted(path.name.partition(".")[0] for path in data.glob("*.tsv.gz")):
        if (run := f"changed {name}") not in results:
            texts = [row["text"] for row in splits.read_set(data, name)]
            started = time.process_time()
            corpus = corpus_of(texts, [None] * len(texts), clean=True)
            seconds, read = time.process_time() - started, corpus.bodies(corpus.uids)
            changed = sum(normalise(a) != b for a, b in zip(texts, read, strict=True))
            results[run] = {"texts": len(texts), "changed": changed, "seconds": seconds}


def tables(results: Results) -> str:
    rows = [
        [f"{name}, {who}"]
        + [spread(results.over_seeds(f"cleaning {name} {dress}", figure)) for dress in DRESSES]
        for name in SETS
        for who, figure in (("textkin", "accuracy"), ("encoder + LR", "peer accuracy"))
    ]
    return markdown(["", *DRESSES], rows)

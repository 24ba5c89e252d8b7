"""Small digraphs worked out by brute force, and quick ways to train on them."""

from itertools import pairwise
from types import SimpleNamespace

import numpy as np

#: Settings with which a training takes a moment.
TINY = {"width": 8, "hidden": 8, "epochs": 2, "least_steps": 4, "neighbours": 4}


def quick(**changes):
    return {"method": "pathwalk", "evaluate": False, "options": TINY | changes}


def edges_of(corpus):
    return {edge for text in corpus for edge in pairwise(text)}


def enumerate_simplices(corpus, text, simplices=(1, 2, 3, 4)):
    """Every (end position, simplex, outside word), straight from the paper's definitions."""
    edges, outside = edges_of(corpus), {word for words in corpus for word in words} - set(text)
    return {
        (end, n, k)
        for end in range(len(text))
        for n in simplices
        for k in outside
        if end >= n - 1 and (k, text[end]) in edges and (n == 1 or (text[end - n + 1], k) in edges)
    }


def fetch_from(corpus, asked=None):
    """What the store would answer for a corpus of word numbers."""
    edges, words = edges_of(corpus), sorted({word for text in corpus for word in text})

    def fetch(starts, ends):
        pairs = list(zip(starts.tolist(), ends.tolist(), strict=True))
        if asked is not None:
            asked.extend(pairs)
        found = [
            [k for k in words if (k, b) in edges and (a < 0 or (a, k) in edges)] for a, b in pairs
        ]
        return np.array([len(ks) for ks in found]), np.array([k for ks in found for k in ks], int)

    return fetch


def random_corpus(seed, texts=40, words=25, longest=9):
    random = np.random.default_rng(seed)
    sizes = random.integers(1, longest + 1, texts)
    return [random.integers(0, words, size).tolist() for size in sizes]


def ordered_corpus(count=200):
    """Two classes with the same words: word 1 comes before word 2, or after it."""
    random, classes = np.random.default_rng(0), np.arange(count) % 2
    fillers = random.integers(3, 12, (count, 3)).tolist()
    texts = [
        [a, 1 + y, b, 2 - y, c] for (a, b, c), y in zip(fillers, classes.tolist(), strict=True)
    ]
    return texts, np.eye(2, dtype=bool)[classes]


def plain_recipe(**changes):
    """A recipe that needs no pydantic."""
    options = {
        "width": 16, "hidden": 12, "neighbours": 3, "text_edges": True, "label_counts": True,
        "pooling": "max", "dropout": 0.1, "epochs": 3, "patience": 3, "least_steps": 1,
        "batch_size": 16, "learning_rate": 0.02, "clip": 2, "averaging": 0.1, "start_scale": 0.5,
        "word_dropout": 0.05, "edge_dropout": 0.2, "optimiser": "adam", "schedule": "constant",
        "ngrams": False,
    }  # fmt: skip
    group = SimpleNamespace(**options | changes)
    return SimpleNamespace(network=group, fit=group)

"""Pseudo-labels examples of each class from its name, for a first model to learn from."""

import math
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.hin.graph import TextHin
from textkin_models.hin.novelty import blended
from textkin_models.labels import ENOUGH_WITHOUT_NAME
from textkin_schema.arrays import TEXT, Floats, Hin, Ints, Labelled
from textkin_schema.errors import InputError
from textkin_schema.keys import normalise

_PSEUDO_LABELS_PER_CLASS, _FEWEST_PER_CLASS, _PSEUDO_LABELS_IN_ALL = 40, 10, 1500
_ROUNDS = 5
_MOST_LOOKED_AT = 10_000
# A class's texts may pull it this far from its name. With more, large classes swallow small ones.
_PULL = 0.75
_TRUSTED_SHARE = 0.8


def with_pseudo_labels(
    graph: TextHin,
    joined: Hin,
    labelled: Labelled,
    prompts: Sequence[str | None],
    unlabelled: Ints,
    seed: int,
) -> Labelled:
    """Add examples of the classes that have prompts. `joined` holds the labelled texts too."""
    assert graph.resources.embedder
    anchors = labelled.classes.T @ joined.features(TEXT, labelled.nodes)
    named = [number for number, prompt in enumerate(prompts) if prompt]
    vectors, _ = graph.resources.embedder.vectors([normalise(text) for text in prompts if text])
    anchors[named] += graph.analyser.dense_features(vectors)
    # Nodes are sorted by hash, so the first are a random sample.
    sample = unlabelled[:_MOST_LOOKED_AT]
    if not len(sample):
        if not labelled:
            raise InputError("The project has no texts to learn from. Ingest some.")
        return labelled
    sizes = labelled.classes.sum(axis=0)
    rows, classes = pseudo_label_examples(blended(joined, sample), anchors, sizes, seed)
    return Labelled(np.append(labelled.nodes, sample[rows]), np.vstack([labelled.classes, classes]))


def pseudo_label_examples(
    texts: Floats, anchors: Floats, labelled: Ints, seed: int
) -> tuple[Ints, NDArray[np.bool_]]:
    """Return rows of `texts` and their classes. A class with more `labelled` texts gets fewer.

    `anchors` [classes, width] sums each class's name and labelled texts.
    """
    classes, anchors = len(anchors), _unit(anchors)
    centres, rows = anchors, np.arange(len(texts))
    for _ in range(_ROUNDS):
        nearest = (texts @ centres.T).argmax(axis=1)
        members = csr_array(
            (np.ones(len(texts), np.float32), (nearest, rows)), (classes, len(rows))
        )
        centres = _unit(anchors + _PULL * _unit(members @ texts))
    cosines = texts @ centres.T
    nearest, (second, best) = cosines.argmax(axis=1), np.sort(cosines, axis=1)[:, -2:].T

    most = np.clip(_PSEUDO_LABELS_IN_ALL // classes, _FEWEST_PER_CLASS, _PSEUDO_LABELS_PER_CLASS)
    wanted = np.ceil(most * np.maximum(1 - labelled / ENOUGH_WITHOUT_NAME, 0)).astype(int)
    random, picks = np.random.default_rng(seed), []
    clearest = np.argsort(second - best, kind="stable")
    for number in range(classes):
        own = clearest[nearest[clearest] == number]
        trusted = own[: math.ceil(_TRUSTED_SHARE * len(own))]
        picks.append(random.permutation(trusted)[: wanted[number]])
    picked = np.concatenate(picks)
    return picked, nearest[picked, None] == np.arange(classes)


def _unit(rows: Floats) -> Floats:
    scaled: Floats = rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), 1e-12)
    return scaled

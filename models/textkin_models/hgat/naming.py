"""Learns from the classes' names: as texts of their classes, and by the texts that they find."""

import math
from collections.abc import Sequence

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.hin.graph import TextHin
from textkin_models.hin.new_texts import place_names
from textkin_models.hin.novelty import blended
from textkin_models.labels import ENOUGH_WITHOUT_NAME, Prompt
from textkin_models.normalisation import unit_rows
from textkin_schema.arrays import TEXT, Floats, Hin, Ints, Labelled
from textkin_schema.errors import InputError
from textkin_schema.keys import normalise

_PSEUDO_LABELS_PER_CLASS, _FEWEST_PER_CLASS, _PSEUDO_LABELS_IN_ALL = 40, 10, 1500
_ROUNDS = 5
_MOST_LOOKED_AT = 10_000
# A class's texts may pull it this far from its name. With more, large classes swallow small ones.
_PULL = 0.75
_TRUSTED_SHARE = 0.8
# A word has three letters, or is in a script where one or two make a word.
_WORD = regex.compile(r"\p{L}{3}|\p{Lo}")
# This share of the classes may lie nearer to a name than its own class does.
_NEARER_CLASSES = 0.1


def with_names(
    graph: TextHin, joined: Hin, labelled: Labelled, prompts: Sequence[Prompt]
) -> tuple[Hin, Labelled | None]:
    """Add the names that are words and lie near their own classes' texts, as labelled texts.

    A name such as "Team Falcon" or "P2" says nothing of its texts, and would mislead.
    """
    sizes = labelled.classes.sum(axis=0)
    words = np.flatnonzero(
        [bool(sizes[n] and _WORD.search(one.text)) for n, one in enumerate(prompts)]
    )
    if len(words) < 2:
        return joined, None
    features = _features(graph, [prompts[number] for number in words.tolist()])
    cosines = features @ unit_rows(labelled.classes.T @ joined.features(TEXT, labelled.nodes)).T
    # Names share much that texts lack, such as being short.
    cosines -= cosines.mean(axis=0)
    nearer = (cosines > cosines[np.arange(len(words)), words][:, None]).sum(axis=1)
    fits = nearer <= _NEARER_CLASSES * len(prompts)
    # Where most names fit no class, the others do so by chance.
    if fits.mean() <= 0.5:
        return joined, None
    names = [normalise(prompts[number].text) for number in words[fits].tolist()]
    nodes, classes = len(joined.type_of) + np.arange(len(names)), np.eye(len(prompts), dtype=bool)
    return place_names(graph, joined, names, features[fits]), Labelled(nodes, classes[words[fits]])


def with_pseudo_labels(
    graph: TextHin,
    joined: Hin,
    labelled: Labelled,
    prompts: Sequence[Prompt],
    unlabelled: Ints,
    seed: int,
) -> Labelled:
    """Add examples of the classes that their names seed. `joined` holds the labelled texts too."""
    anchors = labelled.classes.T @ joined.features(TEXT, labelled.nodes)
    named = [number for number, prompt in enumerate(prompts) if prompt.seeds]
    anchors[named] += _features(graph, [prompts[number] for number in named])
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
    classes, anchors = len(anchors), unit_rows(anchors.copy())
    centres, rows = anchors, np.arange(len(texts))
    for _ in range(_ROUNDS):
        nearest = (texts @ centres.T).argmax(axis=1)
        members = csr_array(
            (np.ones(len(texts), np.float32), (nearest, rows)), (classes, len(rows))
        )
        centres = unit_rows(anchors + _PULL * unit_rows(members @ texts))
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


def _features(graph: TextHin, prompts: Sequence[Prompt]) -> Floats:
    assert graph.resources.embedder
    # The vectors are kept, or every retraining would have to load the encoder.
    texts = [normalise(prompt.text) for prompt in prompts]
    return graph.analyser.dense_features(graph.resources.embedder.vectors(texts, keep=True)[0])

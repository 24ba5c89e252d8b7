"""Gives an HGAT examples of the classes that have a name and few labelled texts."""

from collections.abc import Sequence

import numpy as np

from textkin.analysis.familiarity import blended
from textkin.models.naming import guess_examples
from textkin.schema.arrays import TEXT, Hin, Ints, Labelled
from textkin.schema.errors import InputError
from textkin.schema.examples import Text
from textkin.schema.keys import normalise
from textkin.workers.newcomers import Placer

_MOST_LOOKED_AT = 10_000


def with_guesses(
    placer: Placer,
    graph: Hin,
    labelled: Labelled,
    prompts: Sequence[str | None],
    unlabelled: Ints,
    seed: int,
) -> Labelled:
    """`unlabelled` is in the order of the texts' hashes, so its first are a fair sample."""
    anchors = labelled.classes.T @ graph.features(TEXT, labelled.nodes)
    named = [number for number, prompt in enumerate(prompts) if prompt]
    vectors, _ = placer.vectors([Text(normalise(prompt)) for prompt in prompts if prompt])
    anchors[named] += placer.graph.analyser.dense_features(vectors)
    sample = unlabelled[:_MOST_LOOKED_AT]
    if not len(sample):
        if not labelled:
            raise InputError("The project has no texts to learn from. Ingest some.")
        return labelled
    rows, classes = guess_examples(
        blended(graph, sample), anchors, labelled.classes.sum(axis=0), seed
    )
    return Labelled(np.append(labelled.nodes, sample[rows]), np.vstack([labelled.classes, classes]))

"""Gives an HGAT examples of the classes that have a name and few labelled texts."""

from collections.abc import Sequence

import numpy as np

from textkin_models.hgat.naming import guess_examples
from textkin_models.hin.novelty import blended
from textkin_schema.arrays import TEXT, Hin, Ints, Labelled
from textkin_schema.errors import InputError
from textkin_schema.examples import Text
from textkin_schema.keys import normalise
from textkin_workers.hgat.new_texts import InductiveLinker

_MOST_LOOKED_AT = 10_000


def with_guesses(
    placer: InductiveLinker,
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

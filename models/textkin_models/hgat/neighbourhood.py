"""Lets the labels and the corpus say how a network is to read a text's similar texts."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from textkin_models.encoder.choice import leave_one_out_errors
from textkin_models.hgat.blocks import Neighbourhood
from textkin_models.hin.graph import TextHin
from textkin_models.hin.novelty import with_similar
from textkin_schema.arrays import TEXT, Floats, Hin, Labelled

# More similar texts than this share of a class would mostly be of other classes.
_SHARE_OF_A_CLASS, _FEWEST_READ = 0.2, 3
_MOST_JUDGED, _MIX_JUDGED = 600, 0.6
# The similar texts' weight is this many times the share of the error that they take away.
_WEIGHT_PER_GAIN, _LEAST_WEIGHT, _MOST_WEIGHT = 4, 0.1, 0.5
# A few labels say little, so this many more are assumed, with the gain of a topical corpus.
_PRIOR_LABELS, _USUAL_GAIN = 30, 0.1
# With more labels than this, the labels themselves show which directions are noise.
_LABELS_FULLY_WHITENED = 100
_TEXTS_WHITENED_BY = 3000


@dataclass
class Whitener:
    """Shrinks the directions in which a graph's similar texts differ from each other.

    This is relevant component analysis, with each text's similar texts as its chunklet. The
    directions depend on no label, so a model and its folds share them.
    """

    graph: TextHin

    def matrix(self, power: float) -> Floats:
        theirs, variances, directions = self._components
        scales = (1 + variances.clip(0) / max(variances.mean(), 1e-12)) ** (-power / 2)
        whitening = (directions * scales) @ directions.T
        # The features keep their size, for which the weight decay is meant.
        before, after = (np.linalg.norm(some) + 1e-12 for some in (theirs, theirs @ whitening))
        return np.asarray(whitening * before / after, np.float32)

    @cached_property
    def _components(self) -> tuple[Floats, Floats, Floats]:
        sample = np.arange(min(len(self.graph.nodes.digests), _TEXTS_WHITENED_BY))
        nodes, mix = with_similar(self.graph, sample, share=1)
        theirs = mix @ self.graph.features(TEXT, nodes)
        differences = self.graph.features(TEXT, sample) - theirs
        return theirs, *np.linalg.eigh((differences.T @ differences).astype(np.float64))


def neighbourhood_for(
    whitener: Whitener, graph: Hin, labelled: Labelled, read_topics: bool
) -> Neighbourhood:
    """`graph` is the whitener's, with any labelled texts that it lacks."""
    stored = whitener.graph
    if not (stored.context.dense and stored.info.edges.get("SIMILAR_TO")):
        return Neighbourhood()
    texts = len(stored.nodes.digests)
    read = max(round(_SHARE_OF_A_CLASS * texts / labelled.classes.shape[1]), _FEWEST_READ)
    weight = float(np.clip(_WEIGHT_PER_GAIN * _gain(graph, labelled), _LEAST_WEIGHT, _MOST_WEIGHT))
    power = weight / _MOST_WEIGHT * min(1, _LABELS_FULLY_WHITENED / max(len(labelled), 1))
    limit = read if read < stored.options.neighbours else None
    # A topic is a coarser mean of what the similar texts give, and only blurs the classes.
    ignored = () if read_topics else ("Topic",)
    return Neighbourhood(limit, round(weight, 2), whitener.matrix(power), ignored)


def _gain(graph: Hin, labelled: Labelled) -> float:
    """Return how much less a ridge regression errs when texts are mixed with their similar ones."""
    # The labelled texts are in the order of their hashes, so the first are a random sample.
    some = labelled.take(np.arange(min(len(labelled), _MOST_JUDGED)))
    if (some.classes.sum(axis=0) > 1).sum() < 2:
        return _USUAL_GAIN
    nodes, mix = with_similar(graph, some.nodes, _MIX_JUDGED)
    views = graph.features(TEXT, some.nodes), mix @ graph.features(TEXT, nodes)
    alone, mixed = (leave_one_out_errors(view, some.classes).mean() for view in views)
    gains = len(some) * (alone - mixed) + _PRIOR_LABELS * _USUAL_GAIN
    return float(gains / (len(some) + _PRIOR_LABELS))

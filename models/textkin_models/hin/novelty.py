"""Measures a text's novelty, by how near it lies to the labelled texts."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy.sparse import csr_array, issparse, vstack

from textkin_models.evaluation.percentiles import FEWEST_TO_JUDGE_BY, percentiles_of, share_below
from textkin_models.normalisation import unit_rows
from textkin_schema.arrays import TEXT, Features, Floats, Hin, Ints, Labelled, slices

_SIMILAR_TEXTS_SHARE = 0.6
# Even a text that is like nothing has nearest ones, so they can lift it only so far.
_MOST_LIFT = 1.18
# This many standard deviations of a doubt about a text's similar texts are forgiven.
_KIN_ALLOWANCE = 0.3
_LEAST_SPREAD = 0.03
# The cost of a text grows with these, and more would change little.
_MOST_REFERENCES = 2000
_FOLDS = 10
_TEXTS_AT_ONCE = 2048


class ReferenceDistances(NamedTuple):
    """The nearness of held-out labelled texts, against which other texts are judged."""

    #: The percentiles of their nearness are empty if nothing can be judged.
    percentiles: Floats
    #: The offset and the slope that put `kinship` on the scale of nearness.
    kin_line: Floats


UNJUDGED = ReferenceDistances(np.empty(0), np.empty(0))


class NoveltyDetector:
    """Nearness is the cosine to the nearest labelled text plus that to the nearest class's mean.

    A text's similar texts have the larger share of it, since one odd word can carry a short text
    far off, but not all its kin. A text that is unlike even those counts as far too.
    """

    def __init__(
        self,
        graph: Hin,
        centre: Floats,
        labelled: Labelled,
        reference: ReferenceDistances = UNJUDGED,
    ) -> None:
        """`labelled` are stored texts in random order. `centre` is their corpus's mean vector."""
        self._graph, self._centre, self.labelled = graph, centre, labelled
        step = math.ceil(len(labelled) / _MOST_REFERENCES) or 1
        self._references = labelled.take(np.arange(0, len(labelled), step))
        self._own = np.full(len(graph.type_of), np.nan, np.float32)
        self.reference = reference

    def judge_by_labelled(self, group_of: Ints) -> None:
        """Take held-out labelled texts as the reference, one for each group of near-copies."""
        rows = np.unique(group_of, return_index=True)[1][:_MOST_REFERENCES]
        if len(rows) < FEWEST_TO_JUDGE_BY:
            return
        texts, found = self.labelled.nodes[rows], np.empty(len(rows))
        for held in (np.arange(len(rows)) % _FOLDS == fold for fold in range(_FOLDS)):
            known = self.labelled.take(~np.isin(group_of, group_of[rows[held]]))
            others = NoveltyDetector(self._graph, self._centre, known)
            found[held] = others.nearness(self._graph, texts[held])
        self.reference = self._reference_for(texts, found)

    def judge_by_unlabelled(self, unlabelled: Ints) -> None:
        """Take unlabelled texts as the reference, since tuning has drawn labelled ones together."""
        texts = unlabelled[:_MOST_REFERENCES]
        enough = min(len(texts), len(self.labelled)) >= FEWEST_TO_JUDGE_BY
        self.reference = (
            self._reference_for(texts, self.nearness(self._graph, texts)) if enough else UNJUDGED
        )

    def _reference_for(self, texts: Ints, found: Floats) -> ReferenceDistances:
        kin = self._kinship(self._graph, texts)
        slope = found.std() / max(kin.std(), _LEAST_SPREAD)
        line = np.array([found.mean() + _KIN_ALLOWANCE * found.std() - slope * kin.mean(), slope])
        # Some encoders give high cosines to any two texts, so nearness to 1 goes by their variance.
        variance = max(1 - float(self._centre @ self._centre), _LEAST_SPREAD)
        if kin.min() > 1 - _LEAST_SPREAD * variance:
            # With no similar texts, each is its own kin, which says nothing.
            line = np.array([np.inf, 0])
        return ReferenceDistances(percentiles_of(np.minimum(found, line[0] + line[1] * kin)), line)

    def novelty(self, graph: Hin, texts: Ints) -> Floats | None:
        """Return each text's novelty from 0 to 1. `graph` may hold new nodes too."""
        percentiles, line = self.reference
        if not len(percentiles):
            return None
        near = np.minimum(
            self.nearness(graph, texts), line[0] + line[1] * self._kinship(graph, texts)
        )
        return share_below(-near, -percentiles)

    def nearness(self, graph: Hin, texts: Ints) -> Floats:
        nodes, mix = with_similar(graph, texts)
        stored = nodes[nodes < len(self._own)]
        missing = stored[np.isnan(self._own[stored])]
        self._own[missing] = self._own_nearness(graph, missing)
        own = np.concatenate([self._own[stored], self._own_nearness(graph, nodes[len(stored) :])])
        mixed: Floats = np.minimum(mix @ own, _MOST_LIFT * own[np.searchsorted(nodes, texts)])
        return mixed

    def cosines(self, graph: Hin, text: int) -> Floats:
        """Return the cosine of one text to each labelled one."""
        return _cosines(_features(graph, np.array([text])), self._all_features).ravel()

    def _kinship(self, graph: Hin, texts: Ints) -> Floats:
        """Return the mean cosine to a text's similar texts, by the encoder's own vectors.

        Features lack what the whole corpus shares, and so hide that a text is foreign to it.
        """
        found = np.ones(len(texts), np.float32)
        for rows in slices(len(texts) if len(self._centre) else 0, _TEXTS_AT_ONCE):
            batch = texts[rows]
            nodes, mix = with_similar(graph, batch, share=1)
            vectors = uncentred(graph.features(TEXT, nodes), self._centre)
            own = vectors[np.searchsorted(nodes, batch)]
            found[rows] = np.einsum("ij,ij->i", mix @ vectors, own)
        return found

    def _own_nearness(self, graph: Hin, texts: Ints) -> Floats:
        found, count = np.empty(len(texts), np.float32), len(self._references)
        for batch in slices(len(texts), _TEXTS_AT_ONCE):
            cosines = _cosines(_features(graph, texts[batch]), self._landmarks)
            found[batch] = cosines[:, :count].max(axis=1) + cosines[:, count:].max(axis=1)
        return found

    @cached_property
    def _landmarks(self) -> Features:
        """Return the references, and then their classes' means."""
        own, classes = _features(self._graph, self._references.nodes), self._references.classes
        means = unit_rows(csr_array(classes.T[classes.any(axis=0)], dtype=np.float32) @ own)
        return vstack([own, means], format="csr") if issparse(own) else np.vstack([own, means])

    @cached_property
    def _all_features(self) -> Features:
        return _features(self._graph, self.labelled.nodes)


def with_similar(
    graph: Hin, texts: Ints, share: float = _SIMILAR_TEXTS_SHARE
) -> tuple[Ints, csr_array]:
    """Return these texts and their similar ones, rising, and each one's share in each text."""
    graph.expand(texts, 1)
    edges, own = graph.edges(texts).tocoo(), np.arange(len(texts))
    similar = (graph.type_of[edges.col] == TEXT) & (edges.col != texts[edges.row])
    rows, weights = edges.row[similar], share * edges.data[similar]
    nodes, columns = np.unique(np.append(edges.col[similar], texts), return_inverse=True)
    weights = np.append(weights, 1 - np.bincount(rows, weights, len(texts))).astype(np.float32)
    return nodes, csr_array((weights, (np.append(rows, own), columns)), (len(texts), len(nodes)))


def blended(graph: Hin, texts: Ints) -> Features:
    """Return each text's features mixed with those of its similar texts, at unit length."""
    nodes, mix = with_similar(graph, texts)
    return unit_rows(mix @ graph.features(TEXT, nodes))


def uncentred(features: Floats, centre: Floats) -> Floats:
    """Undo `Analyser.dense_features`, knowing that a vector had length 1."""
    along = features @ centre
    lengths = np.sqrt(np.maximum(along**2 + 1 - centre @ centre, 0)) - along
    vectors: Floats = centre + lengths[:, None] * features
    return vectors


def _features(graph: Hin, texts: Ints) -> Features:
    return unit_rows(graph.features(TEXT, texts))


def _cosines(first: Features, second: Features) -> Floats:
    product = first @ second.T
    cosines: Floats = product if isinstance(product, np.ndarray) else product.toarray()
    return cosines

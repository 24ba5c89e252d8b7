"""Word smoothing, on the Word edges of a stored graph and of its newcomers."""

import numpy as np
from scipy.sparse import csr_array

from textkin_models.hgat.network import Hgat
from textkin_models.hgat.scoring import Scorer
from textkin_models.hgat.word_smoothing import WordSmoothing
from textkin_schema.arrays import Floats, Hin, Ints
from textkin_schema.options.hgat import HgatRecipe
from textkin_workers.hgat.graph import StoredHin

# Texts times classes. A fit keeps a few arrays of this size.
_MOST_SCORES = 20_000_000
_MOST_TEXTS = 200_000


def sample_size(graph: StoredHin, classes: int) -> int:
    """Of a fit to the graph's scores. Texts are in the order of their hashes, so the first do."""
    return min(len(graph.nodes.digests), _MOST_TEXTS, _MOST_SCORES // classes)


def smooths_words(graph: StoredHin, recipe: HgatRecipe) -> bool:
    return bool(recipe.fit.word_smoothing and graph.info.nodes.get("Word"))


class WordSmoother:
    def __init__(
        self, stored: StoredHin, fitted: WordSmoothing, share: float, multi_label: bool
    ) -> None:
        self._stored, self.fitted, self._share, self._alone = stored, fitted, share, multi_label

    def __call__(self, graph: Hin, nodes: Ints, scores: Floats, like: Ints | None = None) -> Floats:
        """`like` names the texts that these nodes are copies of."""
        originals, texts = self._stored.nodes.original_of, nodes if like is None else like
        fitted = texts < len(originals)
        fitted[fitted] = originals[texts[fitted]] < sample_size(self._stored, scores.shape[1])
        links = _links(self._stored, graph, nodes)
        return self.fitted.smoothed(links, scores, fitted, self._share, self._alone)


def fit_words(stored: StoredHin, scorer: Scorer, network: Hgat, share: float) -> WordSmoothing:
    nodes = np.arange(sample_size(stored, network.classes))
    scores = scorer.stored(nodes)
    return WordSmoothing.fit(_links(stored, stored, nodes), scores, share, network.multi_label)


def _links(stored: StoredHin, graph: Hin, texts: Ints) -> csr_array:
    graph.expand(texts, 1)
    first = stored.first["Word"]
    return graph.edges(texts)[:, first : first + stored.info.nodes["Word"]]

"""A trained HGAT on its graph: it scores, embeds and explains texts."""

from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache, partial
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.evaluation.baseline import Regression
from textkin_models.evaluation.logits import blend
from textkin_models.hgat.equations import HgatEquations, LoadedHgat
from textkin_models.hgat.expansion import Expansion
from textkin_models.hgat.explain import HgatExplainer
from textkin_models.hgat.word_smoothing import WordSmoothing
from textkin_models.hin.graph import TextHin
from textkin_models.hin.new_texts import Placed, find_texts, place_texts
from textkin_models.hin.novelty import NoveltyDetector, ReferenceDistances, uncentred
from textkin_models.hin.subgraphs import JoinedHin
from textkin_models.learner import Inquiry, Reasons
from textkin_schema.arrays import TEXT, Floats, Hin, Ints, Labelled
from textkin_schema.examples import Scored, Text
from textkin_schema.options.hgat import ExpansionOptions, HgatRecipe
from textkin_schema.records.reports import ModelInfo

# Parts that run side by side each have a batch in hand, and one may have gone on to its next.
_BATCHES_KEPT = 3
_NODES_PER_WARM_UP, _MOST_NODES_WARMED = 500, 300_000
# A fit to the graph's scores keeps a few arrays of texts times classes.
_MOST_TEXTS_FITTED, _MOST_SCORES_FITTED = 200_000, 20_000_000


def sample_size(graph: TextHin, classes: int) -> int:
    """Return the number of texts to fit on. Nodes are sorted by hash, so the first are a sample."""
    return min(len(graph.nodes.digests), _MOST_TEXTS_FITTED, _MOST_SCORES_FITTED // classes)


class TrainedHgat:
    """The network, with the word smoothing and the novelty detector that go with it."""

    def __init__(
        self,
        graph: TextHin,
        network: HgatEquations,
        novelty: NoveltyDetector,
        recipe: HgatRecipe,
        seed: int,
        smoothing: float,
    ) -> None:
        self.graph, self._network, self._novelty = graph, network, novelty
        self._expansion, self._smoothing = Expansion(graph, network, smoothing, seed), smoothing
        self._scorer = self._expansion.scorer
        self._word_share = recipe.fit.word_smoothing if graph.info.nodes.get("Word") else 0
        self._words: WordSmoothing | None = None
        self._regression: Regression | None = None
        self._regression_share = 0.0
        # Texts that are asked about twice running are not encoded again.
        self._found = found = lru_cache(_BATCHES_KEPT)(partial(find_texts, graph))
        self._placed: Callable[[tuple[Text, ...], bool], Placed] = lru_cache(_BATCHES_KEPT)(
            lambda texts, stored: place_texts(graph, texts, found(texts, stored))
        )

    @classmethod
    def load(
        cls, graph: TextHin, info: ModelInfo, recipe: HgatRecipe, arrays: Mapping[str, NDArray[Any]]
    ) -> Self:
        classes, several = len(info.labels), info.thresholds is not None
        backend = graph.resources.inference_backend
        network = LoadedHgat(arrays, classes, recipe.network, backend, several)
        labelled = Labelled(arrays["labelled_nodes"], arrays["labelled_classes"])
        reference = ReferenceDistances(*(arrays[name] for name in ReferenceDistances._fields))
        novelty = NoveltyDetector(graph, graph.analyser.centre, labelled, reference)
        given = recipe.fit.smoothing
        smoothing = float(arrays["smoothing"][0]) if given is None else given
        model = cls(graph, network, novelty, recipe, info.seed, smoothing)
        if model._word_share:
            model._words = WordSmoothing.from_arrays(arrays)
        if info.regression_share:
            model.blend_in(Regression.from_arrays(arrays), info.regression_share)
        return model

    def blend_in(self, regression: Regression, share: float) -> None:
        self._regression, self._regression_share = regression, share

    def fit_word_smoothing(self) -> None:
        """Fit each word's logits to the network's scores, if the recipe smooths by words."""
        if self._word_share:
            nodes = np.arange(sample_size(self.graph, self._network.classes))
            scores, links = self._scorer.stored(nodes), self._word_links(self.graph, nodes)
            several = self._network.multi_label
            self._words = WordSmoothing.fit(links, scores, self._word_share, several)

    def score(
        self,
        texts: Sequence[Text],
        options: ExpansionOptions,
        stored: bool = False,
        edited: Text | None = None,
    ) -> Scored:
        own = self._node_replaced(edited)
        graph, nodes, flags, _ = (
            self._placed(tuple(texts), stored)
            if own is None
            else place_texts(self.graph, texts, instead_of=own)
        )
        scores = np.empty((len(texts), self._network.classes), np.float32)
        new = nodes >= len(self.graph.type_of)
        scores[~new] = self._scorer.stored(nodes[~new])
        if isinstance(graph, JoinedHin):
            # Variants draw as their text does, so that a word's effect is not that of a new draw.
            keys = np.array([(edited or text).key for text in texts], np.int64)
            scores[new] = self._expansion.scores(graph, nodes[new], keys[new], options)
        stood_for = nodes if own is None else np.where(new, own, nodes)
        smoothed = self._finished(graph, nodes, scores, stood_for)
        return Scored(smoothed, flags, self._novelty.novelty(graph, nodes))

    def encode_ahead(self, texts: Sequence[Text], stored: bool) -> None:
        self._found(tuple(texts), stored)

    def stored_scores(self, nodes: Ints) -> Floats:
        return self._finished(self.graph, nodes, self._scorer.stored(nodes), nodes)

    def scores_of_copies(self, copies: JoinedHin, text: int, count: int) -> Floats:
        """Score the graph's last `count` nodes, which are copies of the text with other edges."""
        nodes = len(copies.type_of) - count + np.arange(count)
        return self._finished(
            copies, nodes, self._scorer.new(copies)[-count:], np.full(count, text)
        )

    def explain(self, inquiry: Inquiry) -> Reasons:
        explainer = HgatExplainer(self.graph, self._scorer, self._novelty)
        placed = self._placed((inquiry.text,), False)
        reasons = explainer.reasons(placed, self.scores_of_copies, inquiry)
        if not isinstance(placed.graph, JoinedHin):
            return reasons
        key = np.array([inquiry.text.key], np.int64)
        query = self._expansion.query(placed.graph, placed.nodes, key, inquiry.options)
        return reasons._replace(expansion=query)

    def embed(self, texts: Sequence[Text]) -> Floats:
        graph, nodes, _, _ = self._placed(tuple(texts), True)
        if isinstance(graph, JoinedHin):
            self._scorer.new(graph)
        return self._scorer.hidden(nodes, graph)

    def features(self, texts: Sequence[Text], stored: bool = False) -> Floats | None:
        if not self.graph.context.dense:
            return None
        graph, nodes, _, _ = self._placed(tuple(texts), stored)
        return np.asarray(graph.features(TEXT, nodes))

    def warm_ups(self) -> list[Callable[[], object]]:
        size, texts = len(self.graph.type_of), len(self.graph.nodes.digests)
        if size > _MOST_NODES_WARMED:
            return []

        def batches(count: int) -> list[Ints]:
            return np.split(np.arange(count), range(_NODES_PER_WARM_UP, count, _NODES_PER_WARM_UP))

        def score(nodes: Ints) -> None:
            self._scorer.stored(nodes)
            self._novelty.novelty(self.graph, nodes)

        # All edges come first, or the first scores would follow them through most of the graph.
        fetches = (partial(self.graph.expand, nodes, 1) for nodes in batches(size))
        return [*fetches, *(partial(score, nodes) for nodes in batches(texts))]

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return self._network.to_arrays() | {
            "smoothing": np.array([self._smoothing]),
            "labelled_nodes": self._novelty.labelled.nodes,
            "labelled_classes": self._novelty.labelled.classes,
            **self._novelty.reference._asdict(),
            **(self._words.to_arrays() if self._words else {}),
            **(self._regression.to_arrays() if self._regression else {}),
        }

    def _node_replaced(self, edited: Text | None) -> int | None:
        """Return the node of a stored text, whose variants take its place.

        The text itself would be their nearest, and would still speak for the words taken out.
        """
        if edited is None:
            return None
        table = self.graph.nodes
        (node,) = table.texts(np.array([edited.key], np.int64))
        return int(table.original_of[node]) if node >= 0 else None

    def _finished(self, graph: Hin, nodes: Ints, scores: Floats, texts: Ints) -> Floats:
        """Smooth and blend the network's scores. `texts` are those that the nodes stand for."""
        scores = self._smoothed(graph, nodes, scores, texts)
        if not self._regression:
            return scores
        vectors = uncentred(graph.features(TEXT, nodes), self.graph.analyser.centre)
        several = self._network.multi_label
        theirs = self._regression.scores(vectors, several)
        return blend(scores, theirs, self._regression_share, several)

    def _smoothed(self, graph: Hin, nodes: Ints, scores: Floats, texts: Ints) -> Floats:
        if not self._words:
            return scores
        originals = self.graph.nodes.original_of
        fitted = texts < len(originals)
        fitted[fitted] = originals[texts[fitted]] < sample_size(self.graph, scores.shape[1])
        links, several = self._word_links(graph, nodes), self._network.multi_label
        return self._words.smoothed(links, scores, fitted, self._word_share, several)

    def _word_links(self, graph: Hin, texts: Ints) -> csr_array:
        graph.expand(texts, 1)
        first = self.graph.first["Word"]
        return graph.edges(texts)[:, first : first + self.graph.info.nodes["Word"]]

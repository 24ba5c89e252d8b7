"""Topic nodes: clusters of the encoder's vectors, or where there are none, LDA's topics."""

from collections.abc import Mapping
from functools import cached_property
from typing import Any

from scipy.sparse import csr_array

from textkin_models.hin.kinds.kind import NodeKind, Nodes, TextBatch
from textkin_models.hin.nodes import unpack_features
from textkin_models.text.clusters import cluster_centres, nearest_centres, telling_words
from textkin_schema.arrays import Features, Floats

_WORDS_SHOWN, _WORDS_IN_NAME = 10, 3


class Topics(NodeKind):
    """A node for each topic. With `topics=0` the type is there, and has no nodes."""

    label = "Topic"

    def fit(self, corpus: TextBatch) -> Mapping[str, bytes]:
        analyser = self.context.analyser
        words, fillers = analyser.vocabulary.words, analyser.fillers
        if self._clustered:
            self._centres = cluster_centres(corpus.features, self.options.topics)
            members = nearest_centres(corpus.features, self._centres, 1)
            self._words = telling_words(members, corpus.counts, words, _WORDS_SHOWN, fillers)
        else:
            self._words = analyser.topics.top_words(words, _WORDS_SHOWN, fillers)
        return {}

    def build(self, corpus: TextBatch) -> Nodes:
        if not self._clustered:
            return super().build(corpus)
        self.fit(corpus)
        return Nodes(self.describe(), self._centres, None)

    @property
    def linked_in_shares(self) -> bool:
        return self._clustered

    def links(self, batch: TextBatch) -> csr_array:
        top = self.options.topics_per_text
        if self._clustered:
            return nearest_centres(batch.features, self._centres, top)[batch.original_of]
        return self.context.analyser.topics.links(batch.counts, top)[batch.original_of]

    def describe(self) -> list[dict[str, Any]]:
        return [
            {"number": n, "name": " ".join(top[:_WORDS_IN_NAME]) or f"topic {n}", "words": top}
            for n, top in enumerate(self._words)
        ]

    def features(self, corpus: TextBatch, links: csr_array) -> Features:
        if self.options.as_paper:
            return csr_array(self.context.analyser.topics.word_distributions())
        return super().features(corpus, links)

    @property
    def _clustered(self) -> bool:
        """A format 1 graph has LDA's topics even if it has an encoder."""
        return self.context.dense and not self.context.analyser.topics.n_topics

    @cached_property
    def _centres(self) -> Floats:
        centres: Floats = unpack_features(self.context.arrays(f"features/{self.name}"))
        return centres

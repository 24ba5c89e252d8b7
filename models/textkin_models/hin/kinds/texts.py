"""Text nodes. With an encoder, a text has edges to the texts that are most like it."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textkin_models.hin.kinds.kind import NodeKind, Nodes, TextBatch
from textkin_models.search.exact import ExactSearch
from textkin_models.search.nearest import ApproximateSearch, Search, nearest, nearest_within


class Texts(NodeKind):
    """The corpus's own texts. Only distinct bodies are searched, so no edge leads to a copy."""

    label, has_edges = "Text", True

    def links(self, batch: TextBatch) -> csr_array:
        if not self._linked:
            return csr_array((len(batch.texts), 0))
        stored, own = self.context.text_features(), np.full(len(batch.features), batch.instead_of)
        return nearest(self._search, stored, batch.features, self.options.neighbours, own)

    def describe(self) -> list[dict[str, Any]]:
        """Return nothing, since texts have their nodes before any graph is built."""
        return []

    def build(self, corpus: TextBatch) -> Nodes:
        if not self._linked:
            return Nodes([], corpus.features, None)
        blobs = {}
        if len(corpus.bodies) > self.options.exact_up_to:
            threads = self.context.resources.backend.threads
            self._search = index = ApproximateSearch.build(corpus.features, threads)
            blobs["index"] = index.to_bytes()
        similar = nearest_within(self._search, corpus.features, self.options.neighbours, "texts")
        return Nodes([], corpus.features, similar[corpus.original_of], blobs=blobs)

    @property
    def _linked(self) -> bool:
        return self.context.dense and self.options.neighbours > 0

    @cached_property
    def _search(self) -> Search:
        stored, backend = self.context.text_features(), self.context.resources.backend
        if len(stored) <= self.options.exact_up_to:
            return ExactSearch(stored, backend)
        return ApproximateSearch.from_bytes(self.context.blob("index"), backend.threads)

"""Text nodes. With an encoder, a text has edges to the texts that are most like it."""

from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textkin_models.hin.kinds.kind import NodeKind, Nodes, TextBatch
from textkin_models.search.cells import CellSearch, cells_of
from textkin_models.search.exact import ExactSearch
from textkin_models.search.hnsw import HnswSearch
from textkin_models.search.nearest import Search, nearest


class Texts(NodeKind):
    """The corpus's own texts. Only distinct bodies are searched, so no edge leads to a copy."""

    label, has_edges = "Text", True

    def links(self, batch: TextBatch) -> csr_array:
        if not self.linked_in_shares:
            return csr_array((len(batch.texts), 0))
        stored, own = self.context.text_features(), np.full(len(batch.features), batch.instead_of)
        similar = nearest(self._search, stored, batch.features, self.options.neighbours, own)
        return similar[batch.original_of]

    def describe(self) -> list[dict[str, Any]]:
        """Return nothing, since texts have their nodes before any graph is built."""
        return []

    def build(self, corpus: TextBatch) -> Nodes:
        if not self.linked_in_shares:
            return Nodes([], corpus.features, None)
        # Where the search is exact, cells only bring alike texts together, and rough ones will do.
        cells = cells_of(corpus.features, rough=len(corpus.bodies) <= self.options.exact_up_to)
        return Nodes([], corpus.features, None, cells=cells)

    @property
    def linked_in_shares(self) -> bool:
        return self.context.dense and self.options.neighbours > 0

    @cached_property
    def _search(self) -> Search:
        context = self.context
        stored, backend = context.text_features(), context.resources.inference_backend
        if len(stored) <= self.options.exact_up_to:
            return ExactSearch(stored, backend)
        if len(context.nodes.cells):
            return CellSearch(stored, context.nodes.cells)
        return HnswSearch(context.blob("index"), backend.threads)

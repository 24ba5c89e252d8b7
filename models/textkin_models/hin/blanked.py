"""Shows a graph as it would be if some of its texts lacked a linked column."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.hin.graph import TextHin
from textkin_models.hin.kinds.attributes import Attributes
from textkin_models.hin.sampling import ArraySampler, Sampler
from textkin_models.normalisation import unit_rows
from textkin_schema.arrays import TEXT, Features, Ints
from textkin_schema.examples import Text
from textkin_schema.records.explanation import Described


class BlankedHin(TextHin):
    """A view of a graph without the edges between each column's values and the texts that lack it.

    Scoring a blanked copy of a text would not do, since its nearest text would be the original.
    """

    def __init__(self, whole: TextHin, lacking: Mapping[str, Sequence[Text]]) -> None:
        super().__init__(whole.info, whole.resources)
        self._whole, self._lacking = whole, lacking
        self._values: dict[int, Features] = {}

    def features(self, node_type: int, nodes: Ints) -> Features:
        """A value's features are its texts' mean, so they too would give those texts away."""
        name = self.node_types[node_type].name
        if name not in (f"{Attributes.label}:{column}" for column in self._lacking):
            return self._whole.features(node_type, nodes)
        first = self.first[name]
        if node_type not in self._values:
            texts = np.flatnonzero(self.type_of == TEXT)
            self.expand(texts, 1)
            links = self.edges(texts)[:, first : first + self.info.nodes[name]].sign()
            self._values[node_type] = unit_rows(csr_array(links.T) @ self.features(TEXT, texts))
        return self._values[node_type][nodes - first]

    def edges(self, nodes: Ints) -> csr_array:
        rows = self._whole.edges(nodes).copy()
        sources = np.repeat(nodes, np.diff(rows.indptr))
        rows.data[self._is_cut(sources, rows.indices) | self._is_cut(rows.indices, sources)] = 0
        rows.eliminate_zeros()
        return rows

    def blob(self, name: str) -> bytes:
        return self._whole.blob(name)

    def blob_names(self) -> list[str]:
        return self._whole.blob_names()

    def expand(self, nodes: Ints, hops: int) -> None:
        self._whole.expand(nodes, hops)

    def reach(self, nodes: Ints, hops: int) -> Ints:
        return self._whole.reach(nodes, hops)

    def edges_among(self, nodes: Ints) -> tuple[Ints, Ints]:
        return self._whole.edges_among(nodes)

    @property
    def sampler(self) -> Sampler:
        return ArraySampler(self, self._whole.sampler.ranked)

    def describe(self, uids: Iterable[int]) -> dict[int, Described]:
        return self._whole.describe(uids)

    def _is_cut(self, texts: Ints, values: Ints) -> NDArray[np.bool_]:
        cut = np.zeros(len(texts), bool)
        for column, lacking in self._lacking.items():
            kind = list(self.first).index(f"{Attributes.label}:{column}")
            own = np.flatnonzero(np.isin(self.nodes.keys, [text.key for text in lacking]))
            cut |= (self.type_of[values] == kind) & np.isin(texts, own)
        return cut

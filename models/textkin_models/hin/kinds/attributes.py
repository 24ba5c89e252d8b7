"""Attribute nodes: the values of linked columns, such as authors or hashtags."""

from collections.abc import Mapping, Sequence
from functools import cached_property
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.hin.kinds.kind import NodeKind, TextBatch
from textkin_models.normalisation import unit_rows
from textkin_models.text.tokens import MAX_TOKEN_LENGTH
from textkin_schema.arrays import Features, Ints, places_in
from textkin_schema.blobs import pack_arrays
from textkin_schema.examples import Text
from textkin_schema.keys import label_key, uid
from textkin_schema.options.hgat import HASHTAGS, GraphOptions

# A hashtag is not an order number (#123), a character reference (&#39;) or part of an address.
_HASHTAG = regex.compile(r"(?<![\w&/])[#＃](\d*[^\W\d]\w*)")


class Attributes(NodeKind):
    """One linked column. Each is a node type of its own, so that attention can weigh it apart."""

    label = "Attribute"

    @classmethod
    def type_names(cls, options: GraphOptions) -> list[str]:
        return [f"{cls.label}:{column}" for column in options.link]

    def fit(self, corpus: TextBatch) -> Mapping[str, bytes]:
        pairs = {pair for text in corpus.texts for pair in self._values_of(text).items()}
        self._values = dict(sorted(pairs))
        self._keys = np.array(list(self._values), np.int64)
        return {f"values/{self.name}": pack_arrays({"keys": self._keys})}

    def links(self, batch: TextBatch) -> csr_array:
        found = [list(self._values_of(text)) for text in batch.texts]
        rows = np.repeat(np.arange(len(found)), [len(keys) for keys in found])
        places = places_in(self._keys, np.array([key for keys in found for key in keys], np.int64))
        # A value that the graph has not seen makes no edge.
        known = places >= 0
        ones = np.ones(known.sum(), np.float32)
        return csr_array((ones, (rows[known], places[known])), (len(found), len(self._keys)))

    def describe(self) -> list[dict[str, Any]]:
        return [{"kind": self._column, "value": value} for value in self._values.values()]

    def features(self, corpus: TextBatch, links: csr_array) -> Features:
        """Return each value's mean over all its texts, since copies can differ in their columns."""
        count = len(corpus.texts)
        bodies = csr_array((np.ones(count, np.float32), (np.arange(count), corpus.original_of)))
        return unit_rows(csr_array((bodies.T @ links).T) @ corpus.features)

    def flags(self, texts: Sequence[Text]) -> dict[str, NDArray[np.bool_]]:
        if (column := self._column) == HASHTAGS:
            return {}
        return {f"no {column}": np.array([column not in dict(text.attributes) for text in texts])}

    @property
    def _column(self) -> str:
        return self.name.partition(":")[2]

    @cached_property
    def _keys(self) -> Ints:
        """Return the hashes of the values, rising, which is the order of the nodes."""
        return self.context.arrays(f"values/{self.name}")["keys"]

    def _values_of(self, text: Text) -> dict[int, str]:
        """Return a text's values by hash. Values that differ only in case are one."""
        values = [value for name, value in text.attributes if name == self._column]
        if self._column == HASHTAGS:
            values = [tag for value in values for tag in value.replace(",", " ").split()]
            values += _HASHTAG.findall(text.body)
            values = [value.lstrip("#").casefold()[:MAX_TOKEN_LENGTH] for value in values]
        return {uid(label_key(value)): value for value in values}

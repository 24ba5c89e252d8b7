"""Keeps a graph's entities, and gives features to them and to those of new texts."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, hstack

from textkin_models.entities.entity import Entity
from textkin_models.normalisation import unit_rows
from textkin_models.text.tokens import tokenize
from textkin_models.text.vocabulary import Vocabulary, content_words
from textkin_schema.arrays import Floats, pack_strings, unpack_strings

#: The paper's δ.
RELATED_ABOVE = 0.5
#: The width of the paper's word vectors. Wider ones are cut to their main directions.
PAPER_WIDTH = 100
# A word has to be in this many descriptions, and in this share of them.
_MIN_DESCRIPTIONS, _MIN_SHARE = 3, 0.001
# This is set against a description of length 1, which is more often of the wrong sense.
_VECTOR_LENGTH = 2


@dataclass(frozen=True, eq=False)
class EntitySpace:
    """A graph's entities, with the vectors by which they are related."""

    #: In the order of the nodes.
    ids: list[str]
    #: [entities, width], of unit length or zero.
    vectors: Floats
    #: The words of the descriptions, and [width, PAPER_WIDTH]. Only the paper's features use them.
    glossary: Vocabulary
    directions: Floats
    #: Two entities are related only if their cosine is above this.
    related_above: float

    @classmethod
    def fit(
        cls, entities: Sequence[Entity], vectors: Floats, as_paper: bool, related_above: float
    ) -> Self:
        described = (content_words(entity.description) for entity in entities if as_paper)
        directions = np.zeros((vectors.shape[1], PAPER_WIDTH * as_paper), np.float32)
        if as_paper and len(entities):
            centred = vectors - vectors.mean(axis=0)
            main = np.linalg.eigh(centred.T @ centred).eigenvectors[:, ::-1][:, :PAPER_WIDTH]
            directions[:, : main.shape[1]] = main
        glossary = Vocabulary.fit(
            described, max(_MIN_DESCRIPTIONS, int(_MIN_SHARE * len(entities)))
        )
        return cls([entity.id for entity in entities], vectors, glossary, directions, related_above)

    def mentions(self, found: Sequence[Sequence[Entity]]) -> tuple[csr_array, list[Entity]]:
        """Return the mentions, [texts, known entities and then new ones], and the new ones."""
        others = {e.id: e for text in found for e in text if e.id not in self._number}
        later = {name: len(self.ids) + place for place, name in enumerate(others)}
        columns = [self._number.get(e.id, later.get(e.id)) for text in found for e in text]
        starts = np.cumsum([0, *map(len, found)])
        matrix = csr_array(
            (np.ones(len(columns), np.float32), np.array(columns, np.int64), starts),
            (len(found), len(self.ids) + len(others)),
        )
        return matrix, list(others.values())

    def centred(self, vectors: Floats) -> Floats:
        """Centre and scale vectors. A zero row, which stands for no vector, stays zero."""
        return unit_rows((vectors - self._centre) * vectors.any(axis=1, keepdims=True))

    def described(self, entities: Sequence[Entity]) -> csr_array:
        """Return the TF-IDF of each entity's description, in rows that sum to 1."""
        return self.glossary.weights(
            self.glossary.counts(tokenize(e.description) for e in entities)
        )

    def paper_features(self, entities: Sequence[Entity], vectors: Floats) -> csr_array:
        """Return each entity's vector, joined to the TF-IDF of its description."""
        narrow = csr_array(_VECTOR_LENGTH * unit_rows(self.centred(vectors) @ self.directions))
        return hstack([narrow, unit_rows(self.described(entities))], format="csr")

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        arrays = {"vectors": self.vectors, "directions": self.directions}
        arrays["related_above"] = np.array([self.related_above])
        return arrays | {"ids": pack_strings(self.ids)} | self.glossary.to_arrays()

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        ids, glossary = unpack_strings(arrays["ids"]), Vocabulary.from_arrays(arrays)
        # An earlier release's graph has the paper's threshold, whatever its encoder.
        (above,) = arrays.get("related_above", [RELATED_ABOVE])
        return cls(ids, arrays["vectors"], glossary, arrays["directions"], float(above))

    @cached_property
    def _number(self) -> dict[str, int]:
        return {name: number for number, name in enumerate(self.ids)}

    @cached_property
    def _centre(self) -> Floats:
        centre: Floats = self.vectors.sum(axis=0) / np.float32(max(len(self.ids), 1))
        return centre

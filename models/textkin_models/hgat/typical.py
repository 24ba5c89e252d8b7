"""Tells whether a pseudo-labelled text is as near to its class as the labelled ones are.

A network is sure of many texts that lie far from a class, junk among them. Trained on those, a
small class spreads over its neighbours.
"""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.normalisation import unit_rows
from textkin_schema.arrays import TEXT, Features, Floats, Hin, Labelled

# A class's own texts count as much as the other classes' once it has this many.
_TEXTS_FOR_HALF_TRUST = 2


@dataclass(frozen=True)
class Typicality:
    """Each class's mean direction, and the cosine to it that a typical text reaches."""

    graph: Hin
    means: Features
    least: Floats

    @classmethod
    def of(cls, graph: Hin, labelled: Labelled) -> Self:
        """The bar is one standard deviation under the labelled texts' leave-one-out cosines."""
        texts, count = unit_rows(graph.features(TEXT, labelled.nodes)), labelled.classes.shape[1]
        sums = csr_array(labelled.classes.T, dtype=np.float32) @ texts
        rows, columns = np.nonzero(labelled.classes & (labelled.classes.sum(axis=0) > 1))
        if not len(rows):
            return cls(graph, unit_rows(sums), np.full(count, -1.0))
        along, own = _dense(texts @ sums.T)[rows, columns], _squares(texts)[rows]
        others = np.sqrt(np.maximum(_squares(sums)[columns] - 2 * along + own, 1e-12))
        cosines = (along - own) / others
        usual = np.bincount(columns, cosines, count) + _TEXTS_FOR_HALF_TRUST * cosines.mean()
        usual /= np.bincount(columns, minlength=count) + _TEXTS_FOR_HALF_TRUST
        return cls(
            graph, unit_rows(sums), usual - np.sqrt(np.mean((cosines - usual[columns]) ** 2))
        )

    def holds(self, texts: Labelled) -> NDArray[np.bool_]:
        cosines = _dense(unit_rows(self.graph.features(TEXT, texts.nodes)) @ self.means.T)
        return np.asarray(((cosines >= self.least) & texts.classes).any(axis=1))


def _dense(matrix: Features) -> Floats:
    found: Floats = matrix if isinstance(matrix, np.ndarray) else matrix.toarray()
    return found


def _squares(rows: Features) -> Floats:
    squares: Floats = (rows * rows).sum(axis=1)
    return squares

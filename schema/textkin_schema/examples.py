"""Texts as every method sees them, with and without their classes."""

import json
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from itertools import compress, repeat
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from textkin_schema.arrays import Floats, Ints
from textkin_schema.keys import label_key, normalise, uid
from textkin_schema.limits import MAX_LABEL_CHARS

#: Pairs of a linked column and one of its values, in order.
Attributes = tuple[tuple[str, str], ...]


class Text(NamedTuple):
    """All that an answer may depend on. Once it has been cleaned, the body is normalised."""

    body: str
    attributes: Attributes = ()

    @classmethod
    def each(cls, bodies: Iterable[str], attributes: Iterable[Attributes]) -> Iterator["Text"]:
        """Make many texts, in half the time that the constructor takes."""
        return map(tuple.__new__, repeat(cls), zip(bodies, attributes, strict=False))

    @property
    def key(self) -> int:
        """Return a hash of the body and attributes. With no attributes, it is the body's digest."""
        if not self.attributes:
            return uid(self.body)
        pairs = sorted({(column, label_key(value)) for column, value in self.attributes})
        return uid(self.body, *(part for pair in pairs for part in pair))


def attributes_in(cells: Mapping[str, object], columns: Iterable[str]) -> Attributes:
    """Read the columns' values, matching names in any case. A list gives several values."""
    found = {
        (column, normalise(str(value))[:MAX_LABEL_CHARS])
        for column in columns
        for name, cell in cells.items()
        if label_key(name) == label_key(column)
        for value in _values_in(cell)
        if value is not None
    }
    return tuple(sorted(pair for pair in found if pair[1]))


def _values_in(cell: object) -> list[object]:
    if isinstance(cell, str) and cell.lstrip().startswith("["):
        with suppress(ValueError, RecursionError):
            cell = json.loads(cell)
    return cell if isinstance(cell, list) else [cell]


@dataclass(frozen=True)
class Examples:
    """Labelled texts, and the classes that they belong to."""

    texts: Sequence[Text]
    classes: NDArray[np.bool_]  # [texts, classes]
    #: Near-copies have one number here, once they have been sought.
    copies: Ints | None = None

    @classmethod
    def of(cls, labelled: Iterable[tuple[Text, Sequence[str]]], names: Sequence[str]) -> Self:
        """Sort the texts by key, so that a model does not depend on the order of a file."""
        pairs = sorted(labelled, key=lambda pair: (pair[0].key, sorted(pair[1])))
        column = {name: place for place, name in enumerate(names)}
        classes = np.zeros((len(pairs), len(names)), bool)
        for row, (_, labels) in enumerate(pairs):
            classes[row, [column[name] for name in labels]] = True
        return cls([text for text, _ in pairs], classes)

    def __len__(self) -> int:
        return len(self.texts)

    @property
    def digests(self) -> Ints:
        return np.array([uid(text.body) for text in self.texts], np.int64)

    def take(self, which: NDArray[np.bool_]) -> Self:
        copies = None if self.copies is None else self.copies[which]
        return type(self)(list(compress(self.texts, which)), self.classes[which], copies)


class Scored(NamedTuple):
    """A model's uncalibrated answers for some texts."""

    #: Scores are a softmax, or for a multi-label model a sigmoid for each class: [texts, classes].
    scores: Floats
    #: Each reason to doubt an answer marks the texts that it holds for.
    flags: Mapping[str, NDArray[np.bool_]]
    #: Novelty runs from 0 to 1, if the method can tell how far a text is from the labelled ones.
    novelty: Floats | None = None

"""The texts that a model is trained on, wherever their bodies are kept."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Self

import numpy as np

from textkin_schema.arrays import Ints
from textkin_schema.cleaning import Cleaning
from textkin_schema.examples import Text
from textkin_schema.keys import body_digest


@dataclass(frozen=True)
class Listing:
    """Texts without their bodies, in the order they were first ingested."""

    uids: Ints
    digests: Ints
    #: The labels by uid, for the texts that have any.
    labels: dict[int, list[str]]

    @property
    def labelled_digests(self) -> Ints:
        return self.digests[np.isin(self.uids, np.array(list(self.labels), np.int64))]

    def sample(self, count: int) -> Ints:
        """Return the uids of the distinct bodies with the lowest hashes: a fair, steady sample."""
        return self.uids[np.unique(self.digests, return_index=True)[1][:count]]

    def unlabelled_sample(self, count: int) -> list[int]:
        """Return such a sample of the bodies that have no labelled copy."""
        order = np.lexsort((self.uids, self.digests))
        digests, first = np.unique(self.digests[order], return_index=True)
        unlabelled = ~np.isin(digests, self.labelled_digests)
        return list(self.uids[order[first]][unlabelled][:count].tolist())


@dataclass(frozen=True)
class Corpus(Listing):
    """A listing whose texts can be read on demand, so that a large one need not be in memory."""

    #: This gives the texts with these uids, in order.
    read: Callable[[Ints | Sequence[int]], Iterator[Text]]
    #: If this is set, the texts and their digests are those of the messages that it has found.
    cleaning: Cleaning | None = None
    #: This lists the texts with the digests of their bodies as they came, once they are cleaned.
    given: Listing | None = None

    @classmethod
    def of(cls, texts: Sequence[Text], labels: Iterable[Sequence[str]]) -> Self:
        """Make a corpus of texts in memory. A text's uid is its place in the list."""
        given = enumerate(zip(texts, labels, strict=True))
        return cls(
            np.arange(len(texts)),
            np.array([body_digest(text.body) for text in texts], np.int64),
            {place: sorted(set(names)) for place, (_, names) in given if names},
            lambda uids: (texts[place] for place in uids),
        )

    def bodies(self, uids: Ints | Sequence[int]) -> Iterator[str]:
        return (text.body for text in self.read(uids))

    def with_unlabelled(self, count: int) -> Self:
        """Return the labelled texts with a sample of at most `count` others."""
        uids = np.array([*self.labels, *self.unlabelled_sample(count)], np.int64)
        kept = np.isin(self.uids, uids)
        return replace(self, uids=self.uids[kept], digests=self.digests[kept])

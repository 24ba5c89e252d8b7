"""Describes what a model sets aside before it reads a text. docs/cleaning.md has the rules."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel

#: This parts the windows of a long text. Unicode reserves it for a program's own use.
WINDOW_BREAK = "\ufdd0"
_ARRAY = "cleaning"

Wrapping = Literal["markup", "quotes", "lines", "asides"]


class Focus(BaseModel, frozen=True):
    """These weights tell the sentences that make a long text's point from the others."""

    #: A word is known by its hash.
    words: dict[int, float]
    unknown_word: float
    #: The first and the last sentence get this much more.
    first: float = 0
    last: float = 0
    #: If true, the corpus has shown that a long text has one point, so a sentence is always chosen.
    always: bool = False


class Cleaning(BaseModel, frozen=True):
    """This is all that a corpus has taught about its texts' wrapping. It holds hashes, no text."""

    recurring: tuple[int, ...] = ()
    focus: Focus | None = None
    #: This counts the corpus's texts by what was set aside in them.
    set_aside: dict[Wrapping, int] = {}

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {_ARRAY: np.frombuffer(self.model_dump_json().encode(), np.uint8)}

    @classmethod
    def among(cls, arrays: Mapping[str, NDArray[Any]]) -> Self | None:
        """Return a model's cleaning, or None if it reads texts as they are."""
        return cls.model_validate_json(arrays[_ARRAY].tobytes()) if _ARRAY in arrays else None

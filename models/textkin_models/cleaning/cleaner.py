"""Gives the text that a model reads in place of a user's, for stored and new texts alike."""

import textwrap
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import regex
from numpy.typing import NDArray

from textkin_models.cleaning.focus import point_of
from textkin_models.cleaning.markup import without_markup
from textkin_models.cleaning.pieces import Piece, pieces_of, without_wrapping
from textkin_models.cleaning.replies import stands_alone, thread
from textkin_schema.cleaning import WINDOW_BREAK, Cleaning, Wrapping
from textkin_schema.keys import normalise

#: A message of more bytes than this is long. Bytes follow tokens more closely than characters do.
LONG = 500
#: A window of this many bytes fits the 128 tokens of the multilingual encoder.
WINDOW = 400
_STRETCH = 80
# Where people leave out the full stop, a capital is the only sign that a sentence begins.
_CLAUSE = regex.compile(r".{12,}? (?<!\p{Lu}\p{L}* )(?=\p{Lu}.{12})|.+")


@dataclass(frozen=True)
class Cleaner:
    """Applies one model's cleaning. With none, it changes only white space."""

    cleaning: Cleaning | None = None

    @classmethod
    def of(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(Cleaning.among(arrays))

    def read(self, text: str) -> str:
        # The usual text is a short line of ASCII, and is spared the calls that would find that out.
        is_line = len(text) <= LONG and text.isascii() and text.isprintable()
        if is_line and not (self._recurring or "  " in text or _has_marks(text)):
            return text.strip()
        return self.read_noting(text, set())

    def excerpt(self, text: str) -> str | None:
        """Return what is read of a text, to be shown, or None if nothing is set aside."""
        kinds: set[Wrapping] = set()
        read = self.read_noting(text, kinds)
        return read.replace(f" {WINDOW_BREAK}", "") if kinds else None

    def read_noting(self, text: str, set_aside: set[Wrapping]) -> str:
        """Return the text to read, and add to `set_aside` the kinds of wrapping that it had."""
        if self.cleaning is None or (not self._recurring and is_plain(text)):
            return normalise(text)
        pieces = self.message(text, set_aside)
        if not is_long(whole := joined(pieces)):
            return whole
        sentences = kept = sentences_of(pieces)
        if focus := self.cleaning.focus:
            kept = point_of(sentences, focus)
        if len(kept) < len(sentences):
            set_aside.add("asides")
        return f" {WINDOW_BREAK} ".join(_windows(kept))

    def message(self, text: str, set_aside: set[Wrapping]) -> list[Piece]:
        """Return the pieces of the text's own message, or else of what it quotes."""
        if (plain := without_markup(text)) != text:
            set_aside.add("markup")
        found, kept, enough = list[Piece](), list[Piece](), False
        for lines, wanted, titled in thread(plain):
            if enough and not wanted:
                set_aside.add("quotes")
                break
            found += (pieces := pieces_of(lines))
            kept += (own := without_wrapping(pieces, self._recurring))
            enough = stands_alone(own, titled)
        if len(kept) < len(found) and any(piece.words for piece in kept):
            set_aside.add("lines")
            return kept
        return found or pieces_of([normalise(plain)])

    @cached_property
    def _recurring(self) -> frozenset[int]:
        return frozenset(self.cleaning.recurring if self.cleaning else ())


def is_plain(text: str) -> bool:
    """Tell cheaply that a text is one short line, with no markup and no reply's header."""
    return not _has_marks(text) and len(text.splitlines()) < 2 and not is_long(text)


def _has_marks(text: str) -> bool:
    return "<" in text or "&" in text or "wrote:" in text or "---" in text


def is_long(text: str) -> bool:
    return _size(text) > LONG


def joined(pieces: Sequence[Piece]) -> str:
    return normalise("".join(piece.text for piece in pieces))


def sentences_of(pieces: Sequence[Piece]) -> list[str]:
    """Join each lead to its sentence, and cut a run without punctuation into stretches."""
    whole = [""]
    for piece in pieces:
        whole[-1] += piece.text
        if not piece.leads:
            whole.append("")
    return [part for sentence in whole if sentence for part in _stretches(sentence)]


def _stretches(sentence: str) -> Iterator[str]:
    if _size(sentence) <= _STRETCH:
        yield sentence
        return
    for clause in filter(None, _CLAUSE.findall(sentence)):
        if (size := _size(clause)) <= 2 * _STRETCH:
            yield clause
        else:
            width = _STRETCH * len(clause) // size
            yield from textwrap.wrap(clause, width, drop_whitespace=False, break_on_hyphens=False)


def _windows(sentences: Sequence[str]) -> Iterator[str]:
    window = ""
    for sentence in sentences:
        if window and _size(window + sentence) > WINDOW:
            yield normalise(window)
            window = ""
        window += sentence
    yield normalise(window)


def _size(text: str) -> int:
    return len(text.encode(errors="replace"))

"""Splits a text into the tokens of a word digraph, where order and punctuation count."""

import unicodedata
from collections.abc import Iterable
from typing import Literal

import regex

from textkin_models.text.tokens import tokenize

Units = Literal["words", "characters"]

_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]&&\p{L}]"
_PUNCTUATION = r"[[\p{P}\p{Sc}\p{Sm}]--['’]]"
_STANDS_ALONE = regex.compile(rf"({_UNSPACED}\p{{M}}*|{_PUNCTUATION})", regex.V1)
_UNSPACED_LETTER, _LETTER = regex.compile(_UNSPACED, regex.V1), regex.compile(r"\p{L}")
_CHARACTER = regex.compile(r"\X")
# One Han character says as much as several letters, so it need not be in the majority.
_UNSPACED_SHARE = 1 / 3
_CHARACTERS_LOOKED_AT = 200


def choose_units(texts: Iterable[str]) -> Units:
    """Choose characters for a corpus that is mostly written without spaces, and else words."""
    letters = unspaced = 0
    for text in texts:
        letters += len(_LETTER.findall(text[:_CHARACTERS_LOOKED_AT]))
        unspaced += len(_UNSPACED_LETTER.findall(text[:_CHARACTERS_LOOKED_AT]))
    return "characters" if unspaced > _UNSPACED_SHARE * letters else "words"


def walk_tokens(text: str, units: Units) -> list[str]:
    """Return the case-folded tokens in order. A script with no spaces always gives characters."""
    tokens = []
    for number, piece in enumerate(_STANDS_ALONE.split(unicodedata.normalize("NFC", text))):
        if number % 2:
            tokens.append(unicodedata.normalize("NFKC", piece))
        elif units == "words":
            tokens += tokenize(piece)
        elif piece:
            tokens += _CHARACTER.findall(" ".join(tokenize(piece)))
    return [token for token in tokens if token != " "]

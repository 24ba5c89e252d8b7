"""Tells which words say nothing of a subject. They are hidden from people, not from models."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Self

import regex
from stopwordsiso import stopwords

from textkin_models.text.language import ENGLISH
from textkin_models.text.tokens import STOP_WORDS

# The library's English list has "bill", "home" and "computer", so English has a list of its own.
_EMPTY_IN_ENGLISH = """
    please pls thanks thank hi hello hey dear regards ok okay oh yeah
    get gets getting got go goes going went gone make makes made let need needs want wants know
    say says said tell told think seem seems able really actually quite rather already always
    again ago almost anyway else however instead maybe perhaps thing things way lot bit
    cannot couldn't wouldn't shouldn't weren't hadn't you've you'll you'd we've we'll we'd
    he's she's they've they'll it'll there's here's what's where's who's how's let's
    dont doesnt didnt isnt yourself himself herself ourselves themselves u ur n't
"""
_ENGLISH = STOP_WORDS.union(_EMPTY_IN_ENGLISH.split())
# The library's lists have these too, though requests are often about them.
_SUBJECTS = frozenset({"cuenta", "trabajo", "retour", "pièce", "sistema", "viagem", "деньги"})
# These are numbers, lone letters, and pairs of characters that hold a particle or an ending.
_FRAGMENT = regex.compile(r"\p{N}+|\p{LC}|\p{Katakana}|.?[\p{Hiragana}的了吗呢吧].?")


@dataclass(frozen=True)
class Fillers:
    """The stop words of some languages, with numbers and fragments. `in` tests a token."""

    listed: frozenset[str]

    @classmethod
    def of(cls, languages: Iterable[str]) -> Self:
        others = stopwords([language for language in languages if language != ENGLISH])
        return cls(_ENGLISH.union(word.casefold() for word in others) - _SUBJECTS)

    def __contains__(self, token: object) -> bool:
        # An apostrophe joins fillers, as in "j'ai" and "qu'il".
        return token in self.listed or all(
            part in self.listed or _FRAGMENT.fullmatch(part) for part in str(token).split("'")
        )

"""Judges whether two rows are one text that was edited, or two texts.

A doubt goes to two texts: that costs a spare row, whereas the other mistake misplaces a label.
"""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Literal

from textkin_schema.keys import normalise

Likeness = Literal["typo", "edit", "other"]

_NUMBER = re.compile(r"\d+")
#: A typo changes this many characters, and one more in each hundred.
_TYPO_CHARS = 2
#: An edit changes at most this share of the characters.
_EDIT_SHARE = 0.15
#: The time to compare two stretches grows with the square of their length, so longer ones are
#: compared by their words.
_LONGEST_COMPARED = 120


def likeness(old: str, new: str) -> Likeness:
    old, new = normalise(old).casefold(), normalise(new).casefold()
    shorter, longer = sorted((old, new), key=len)
    changed = len(longer) - _shared_characters(old, new)
    slight = changed <= _TYPO_CHARS + len(longer) // 100 and changed * 3 <= len(longer)
    # Texts from one template differ only in their numbers.
    if slight and _NUMBER.findall(old) == _NUMBER.findall(new):
        return "typo"
    extended = shorter in longer and len(longer) <= 2 * len(shorter)
    return "edit" if extended or changed <= _EDIT_SHARE * len(longer) else "other"


def columns_agree(old: Mapping[str, object], new: Mapping[str, object]) -> bool:
    """Say whether two rows have the same values in the further columns that both fill."""
    return all(old[name] == new[name] for name in old.keys() & new.keys())


def _shared_characters(old: str, new: str) -> int:
    start = len(commonprefix([old, new]))  # noqa: RUF071 - These are not paths.
    end = len(commonprefix([old[start:][::-1], new[start:][::-1]]))  # noqa: RUF071
    first, second = old[start : len(old) - end], new[start : len(new) - end]
    if max(len(first), len(second)) > _LONGEST_COMPARED:
        words = first.split(" ")
        blocks = SequenceMatcher(None, words, second.split(" ")).get_matching_blocks()
        return start + end + sum(len(" ".join(words[at : at + size])) for at, _, size in blocks)
    blocks = SequenceMatcher(None, first, second, autojunk=False).get_matching_blocks()
    return start + end + sum(block.size for block in blocks)

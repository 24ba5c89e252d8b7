"""Judges whether two rows are one text that was edited, or two texts.

A doubt goes to two texts: that costs a spare row, whereas the other mistake misplaces a label.
"""

import re
from collections.abc import Mapping
from difflib import SequenceMatcher
from os.path import commonprefix
from typing import Literal

from textkin_schema.keys import normalise

#: A variant looks like the text, but may mean something else.
Likeness = Literal["typo", "edit", "variant", "other"]

_NUMBER = re.compile(r"\d+")
#: Words and symbols count, and punctuation does not.
_WORD = re.compile(r'\w+|[^\w\s.,;:!?"“”…。、，-]')
_APOSTROPHE = re.compile("['’]")
_NEGATION = re.compile(
    r"\b(?:no|not|never|cannot|without|(?:ca|wo|do|does|did|is|are|was|were|ha[sd]|have|\w+ould)nt"
    r"|nicht|kein\w*|nie|pas|jamais|nunca|non|não|niet|geen|inte|ikke|не|нет)\b|[不没沒無未]|ない"
)
#: A typo changes this many characters, and one more in each hundred.
_TYPO_CHARS = 2
#: Two characters turn a shorter word into another, such as cancel into change.
_LONG_WORD = 8
#: An edit changes at most this share of the characters.
_EDIT_SHARE = 0.15
#: The time to compare two stretches grows with the square of their length, so longer ones are
#: compared by their words.
_LONGEST_COMPARED = 120


def likeness(old: str, new: str) -> Likeness:
    """A typo respells words, an edit also adds or drops some, and a variant replaces some."""
    old, new = (_APOSTROPHE.sub("", normalise(text).casefold()) for text in (old, new))
    shorter, longer = sorted((old, new), key=len)
    changed = len(longer) - _shared_characters(old, new)
    slight = changed <= _TYPO_CHARS + len(longer) // 100 and changed * 3 <= len(longer)
    extended = shorter in longer and len(longer) <= 2 * len(shorter)
    if not (slight or extended or changed <= _EDIT_SHARE * len(longer)):
        return "other"
    first, second = _WORD.findall(old), _WORD.findall(new)
    changes = [
        ("".join(first[start:end]), "".join(second[begin:stop]))
        for kind, start, end, begin, stop in SequenceMatcher(None, first, second).get_opcodes()
        if kind != "equal"
    ]
    replaced = any(was and now and not _is_respelt(was, now) for was, now in changes)
    if replaced or len(_NEGATION.findall(old)) != len(_NEGATION.findall(new)):
        return "variant"
    return "typo" if slight and all(map(all, changes)) else "edit"


def columns_agree(old: Mapping[str, object], new: Mapping[str, object]) -> bool:
    """Say whether two rows have the same values in the further columns that both fill."""
    return all(old[name] == new[name] for name in old.keys() & new.keys())


def columns_clash(old: Mapping[str, object], new: Mapping[str, object]) -> bool:
    """Say whether the further columns differ too much for one row that has been updated."""
    differs = [old[name] != new[name] for name in old.keys() & new.keys()]
    return sum(differs) >= max(2, len(differs) / 2)


def _is_respelt(old: str, new: str) -> bool:
    shorter, longer = sorted((old, new), key=len)
    changed = len(longer) - _shared_characters(old, new)
    # Texts from one template differ only in their numbers, and a prefix makes "happy" unhappy.
    if _NUMBER.findall(old) != _NUMBER.findall(new) or longer[2:].endswith(shorter):
        return False
    return len(longer) > 1 and changed <= (_TYPO_CHARS if len(longer) >= _LONG_WORD else 1)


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

"""Keeps a user's text from acting on a terminal."""

import unicodedata

# These categories are controls, halves of surrogate pairs, and line and paragraph separators.
_UNSAFE_CATEGORIES = {"Cc", "Cs", "Zl", "Zp"}
_REORDERING = set("\u202a\u202b\u202c\u202d\u202e\u2066\u2067\u2068\u2069")


def visible(text: str) -> str:
    """Spell out the characters that would act on a terminal."""
    return "".join(
        ascii(c)[1:-1] if unicodedata.category(c) in _UNSAFE_CATEGORIES or c in _REORDERING else c
        for c in text
    )

"""Mines entities from the corpus itself, as the capitalised names that recur in it."""

from collections import Counter
from collections.abc import Sequence

import regex

from textkin_models.entities.entity import Entity
from textkin_models.entities.gazetteer import Gazetteer, mention_key
from textkin_models.entities.phrases import sample_of
from textkin_models.text.tokens import STOP_WORDS

# A capital says nothing at the start of a sentence, so a name has to follow a small letter.
_NAME = regex.compile(r"(?<=\p{Ll} )\p{Lu}[\w']+(?: \p{Lu}[\w']+){0,2}")
# Nor does it in a title, which has fewer words than this in lower case.
_FEWEST_LOWER_CASE = 3
_MIN_TEXTS = 2


def mine_capitals(bodies: Sequence[str]) -> Gazetteer:
    """Find names of up to three words, whatever the texts' order and number of copies."""
    texts_with: Counter[str] = Counter()
    spelt: dict[str, str] = {}
    for text in sample_of(bodies):
        if sum(map(str.islower, text.split())) >= _FEWEST_LOWER_CASE:
            names = {mention_key(name): name.removesuffix("'s") for name in _NAME.findall(text)}
            texts_with.update(names.keys())
            spelt.update(names)
    return Gazetteer(
        Entity(f"capitals:{key}", spelt[key], (), "", "capitals")
        for key in sorted(spelt)
        if texts_with[key] >= _MIN_TEXTS and not STOP_WORDS.issuperset(key.split())
    )

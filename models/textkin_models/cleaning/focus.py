"""Finds the sentences that make a long text's point, by a naive Bayes model of their words."""

import math
import zlib
from collections.abc import Sequence
from itertools import compress

import numpy as np

from textkin_models.text.tokens import tokenize
from textkin_schema.cleaning import Focus

_STOPS = ".!?。！？"
_BESIDE, _WITHIN = 1.0, 0.0


def features(sentence: str) -> list[str]:
    """Return a sentence's distinct words, with a mark for its first word and for a question."""
    words = tokenize(sentence)
    return list(dict.fromkeys([*words, *(f"^{w}" for w in words[:1]), *"?" * ("?" in sentence)]))


def feature_key(feature: str) -> int:
    return zlib.crc32(feature.encode())


def point_of(sentences: Sequence[str], focus: Focus) -> list[str]:
    """Return the sentences to read, which are all of them unless some stand out."""
    weight, unknown = focus.words.get, focus.unknown_word
    scores = np.array(
        [sum(weight(feature_key(f), unknown) for f in features(one)) for one in sentences], float
    )
    scores[0] += focus.first
    scores[-1] += focus.last
    best, odds = scores.max(), math.log(len(sentences))
    if not focus.always and (best < odds or np.median(scores) > 0):
        return list(sentences)
    kept = scores >= min(best, max(odds, best / 2))
    # A point may go on in the next sentence, and more so past a cut that had no full stop.
    bar = np.array([_BESIDE if one.rstrip()[-1:] in _STOPS else _WITHIN for one in sentences])
    for at in range(1, len(kept)):
        kept[at] |= kept[at - 1] and scores[at] > bar[at - 1]
    for at in reversed(range(len(kept) - 1)):
        kept[at] |= kept[at + 1] and scores[at] > bar[at]
    return list(compress(sentences, kept))

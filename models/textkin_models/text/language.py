"""Choose an encoder from the language of a corpus."""

import math
from collections.abc import Sequence

import regex
from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"

#: A corpus with this share in other languages is mixed. Less is strays and misreadings.
_FOREIGN_SHARE = 0.15
#: The number of texts by which a corpus's language is judged.
SAMPLE = 400
_MAX_CHARACTERS = 300
#: How far another language must lead English in log-likelihood, per square root of a text's bytes.
#: Names and jargon give a few English texts a smaller lead; three words of French give more.
_MARGIN = 3.0
_NO_LANGUAGE = "zxx"

_NOT_PROSE = regex.compile(r"\S*(?:://|www\.|[@#])\S*|[^\p{L}\p{M}'’]+")


def default_encoder(sample: Sequence[str]) -> str:
    return ENGLISH_ENCODER if is_english(sample) else MULTILINGUAL_ENCODER


def is_english(sample: Sequence[str]) -> bool:
    """Return True unless a fair share of the texts is clearly in other languages."""
    # The texts are taken from all over, since a file may hold one language after another.
    spread = sample[:: max(1, math.ceil(len(sample) / SAMPLE))]
    texts = [prose for text in spread if (prose := _prose(text))]
    return not texts or _count_foreign(texts) < _FOREIGN_SHARE * len(texts)


def _prose(text: str) -> str:
    """Leave out links, handles, numbers and emoji, which belong to no language."""
    return " ".join(_NOT_PROSE.sub(" ", text[:_MAX_CHARACTERS]).lower().split())


def _count_foreign(texts: list[str]) -> int:
    # The library's shared identifier would stay in memory for the whole job.
    identifier = LanguageIdentifier.from_model_file(MODEL_FILE)
    foreign = 0
    for text in texts:
        # The spaces let the first and last words match as whole words.
        scores = dict(identifier.rank(f" {text} "))
        scores.pop(_NO_LANGUAGE, None)
        lead = max(scores.values()) - scores["en"]
        foreign += lead > _MARGIN * math.sqrt(len(text.encode()))
    return foreign

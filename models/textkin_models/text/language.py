"""Tells the language of a text, and chooses an encoder for the languages of a corpus."""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from functools import cache
from typing import Any

import regex

#: These two read single words and names, for PathWalk and the paper's HGAT. Texts have a choice.
ENGLISH_ENCODER = "sentence-transformers/all-MiniLM-L6-v2"
MULTILINGUAL_ENCODER = "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2"
GRANITE_MULTILINGUAL = "ibm-granite/granite-embedding-97m-multilingual-r2"

ENGLISH = "en"
_READ_BY_BOTH = """
    ar bg ca cs da de el en es et fa fi fr he hi hr hu id it ja ka ko lt lv mr ms nl no pl pt ro ru
    sk sl sq sr sv th tr uk ur vi zh
"""
#: The multilingual encoders' model cards list these languages.
LANGUAGES_OF = {
    MULTILINGUAL_ENCODER: frozenset(f"{_READ_BY_BOTH} gl gu hy ku mk mn my".split()),
    GRANITE_MULTILINGUAL: frozenset(f"{_READ_BY_BOTH} az bn is kk km sw te tl uz".split()),
}
MULTILINGUAL = frozenset[str]().union(*LANGUAGES_OF.values())

#: The number of texts by which a corpus's languages are judged.
SAMPLE = 2000
MAX_CHARACTERS = 300
#: A corpus with this share in other languages is not English, however few its texts.
_FOREIGN_SHARE = 0.15
#: A language with this share, and this many texts, is in the corpus. Fewer are strays.
_SMALL_SHARE, _FEWEST_TEXTS = 0.01, 5
#: How far another language must lead in log-likelihood, per square root of a text's bytes.
#: Names and jargon give a few English texts a smaller lead; three words of French give more.
_MARGIN = 3.0
_NO_LANGUAGE = "zxx"
#: The identifier often takes a short text in these languages for one of their close relatives.
_TAKEN_FOR = {"wuu": "zh", "yue": "zh", "nn": "no", "bs": "hr", "ary": "ar", "arz": "ar"}
#: One of these among so many words makes a text English, and spares the identifier's time.
_ONLY_ENGLISH = frozenset({"the", "and", "of", "with", "you", "this", "that", "what", "how", "it"})
_WORDS_PER_ENGLISH_WORD = 8

_NOT_PROSE = regex.compile(r"\S*(?:://|www\.|[@#])\S*|[^\p{L}\p{M}'’]+")


def default_encoder(sample: Sequence[str]) -> str:
    """Choose the multilingual encoder if even a small share of the texts needs it."""
    texts = count_languages(sample)
    served = [texts[language] for language in MULTILINGUAL - {ENGLISH}]
    # Misreadings scatter over many languages, so several together need half as many again.
    needed = max(*served, sum(served) / 1.5) >= _fewest(texts)
    return MULTILINGUAL_ENCODER if needed or not _mostly_english(texts) else ENGLISH_ENCODER


def is_english(sample: Sequence[str]) -> bool:
    """Return True unless a fair share of the texts is clearly in other languages."""
    return _mostly_english(count_languages(sample))


def languages_in(sample: Sequence[str]) -> list[str]:
    """Return the codes of a corpus's languages, without its strays. The commonest is first."""
    texts = count_languages(sample)
    fewest = min(_fewest(texts), _FOREIGN_SHARE * texts.total())
    return [language for language, count in texts.most_common() if count >= fewest] or [ENGLISH]


def count_languages(sample: Sequence[str]) -> Counter[str]:
    """Count the texts in each language. Those that differ only in their numbers count once."""
    # The texts are taken from all over, since a file may hold one language after another.
    spread = sample[:: max(1, math.ceil(len(sample) / SAMPLE))]
    return Counter(language_of(prose) for prose in dict.fromkeys(map(_prose, spread)) if prose)


def language_of(text: str, expected: Collection[str] = (ENGLISH,)) -> str:
    """Return a text's likeliest language of those `expected`, unless it is clearly in another."""
    prose = _prose(text)
    words = prose.split()
    english = sum(word in _ONLY_ENGLISH for word in words)
    if english * _WORDS_PER_ENGLISH_WORD >= len(words):
        return ENGLISH
    # The spaces let the first and last words match as whole words.
    ranked: list[tuple[str, float]] = [
        (_TAKEN_FOR.get(language, language), score)
        for language, score in language_identifier().rank(f" {prose} ")
        if language != _NO_LANGUAGE
    ]
    (best, highest), (usual, score) = ranked[0], next(r for r in ranked if r[0] in expected)
    return best if highest - score > _MARGIN * math.sqrt(len(prose.encode())) else usual


def _fewest(texts: Counter[str]) -> float:
    return max(_FEWEST_TEXTS, _SMALL_SHARE * texts.total())


def _mostly_english(texts: Counter[str]) -> bool:
    return not texts or texts.total() - texts[ENGLISH] < _FOREIGN_SHARE * texts.total()


def _prose(text: str) -> str:
    """Leave out links, handles, numbers and emoji, which belong to no language."""
    return " ".join(_NOT_PROSE.sub(" ", text[:MAX_CHARACTERS]).lower().split())


@cache
def language_identifier() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier  # type: ignore[import-untyped]

    return LanguageIdentifier.from_model_file(MODEL_FILE)

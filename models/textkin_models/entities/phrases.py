"""Mines entities from the corpus itself, as words that keep occurring together."""

import heapq
import unicodedata
from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import pairwise

import regex

from textkin_models.entities.entity import Entity
from textkin_models.entities.gazetteer import Gazetteer
from textkin_models.text.tokens import FUNCTION_WORDS, STOP_WORDS, tokenize
from textkin_schema.keys import normalise, uid

MIN_NPMI = 0.5
MAX_WORDS = 3
#: In a script without spaces a phrase is built from letters.
MAX_LETTERS = 8
MAX_TEXTS = 100_000

_MIN_TEXTS = 3
_MAX_CHARACTERS = 10_000_000
#: A word is very common if it occurs outside the phrase once in this many texts.
_TEXTS_PER_COMMON_WORD = 50
_MIN_COMMON_COUNT = 10

# These line-break classes of Unicode hold the letters of scripts that are written without spaces.
_UNSPACED = r"[[\p{lb=ID}\p{lb=CJ}\p{lb=SA}々]&&\p{L}]"
_UNSPACED_LETTER = regex.compile(rf"({_UNSPACED}\p{{M}}*)", regex.V1)
_BETWEEN_CLAUSES = regex.compile(r'\S*(?:://|www\.)\S*|[,;:!?|()\[\]"“”«»《》、。،؟।—]|[.-](?=\s)')


def mine_phrases(bodies: Sequence[str]) -> Gazetteer:
    """Find phrases of two or three words, whatever the texts' order and number of copies."""
    texts = sample_of(bodies)
    min_texts = max(_MIN_TEXTS, len(texts) // 10_000)
    clauses = [words for text in texts for words in _clauses(text)]
    word_counts = Counter(word for words in clauses for word in words)
    common = max(_MIN_COMMON_COUNT, len(texts) / _TEXTS_PER_COMMON_WORD)
    names = {
        _name(words)
        for words, count in _collocations(clauses, min_texts)
        if _is_name_like(words) and any(word_counts[word] - count < common for word in words)
    }
    found = Gazetteer(Entity(f"phrase:{name}", name, (), "", "phrases") for name in sorted(names))
    # Some phrases only ever occur inside a longer phrase, or many times in one text.
    texts_with = Counter(entity.id for text in texts for entity in found.link([text])[0])
    return Gazetteer(entity for entity in found if texts_with[entity.id] >= min_texts)


def sample_of(bodies: Sequence[str]) -> list[str]:
    """Choose distinct texts by their hashes, few enough to bound time and memory."""
    distinct = {uid(normalise(body)): body for body in bodies}
    texts, size = [], 0
    for digest in heapq.nsmallest(MAX_TEXTS, distinct):
        texts.append(normalise(distinct[digest]))
        size += len(texts[-1])
        if size > _MAX_CHARACTERS:
            break
    return texts


def _clauses(text: str) -> Iterator[list[str]]:
    """Yield the words of each clause. In a script without spaces, each letter is a word."""
    for clause in _BETWEEN_CLAUSES.split(unicodedata.normalize("NFKC", text)):
        if clause.isascii():
            yield tokenize(clause)
            continue
        words: list[str] = []
        # Splitting puts the letters at the odd places.
        for at, piece in enumerate(_UNSPACED_LETTER.split(clause)):
            words += [piece] if at % 2 else tokenize(piece)
        yield words


def _collocations(clauses: list[list[str]], min_count: int) -> Iterator[tuple[list[str], int]]:
    """Join pairs of words, then pairs of the results, and yield each phrase with its count."""
    from gensim.models.phrases import Phrases  # Classifying is spared this slow import.

    for longest in (2, 4, MAX_LETTERS):
        if longest == MAX_LETTERS:
            clauses = [words for words in clauses if any(map(_UNSPACED_LETTER.match, words))]
        model = Phrases(
            clauses, min_count=min_count, threshold=MIN_NPMI, scoring="npmi", delimiter=" "
        )
        joined = [list(model.analyze_sentence(words)) for words in clauses]
        for phrase in {word for words in joined for word, score in words if score is not None}:
            yield phrase.split(), model.vocab[phrase]
        clauses = [[word for word, _ in words] for words in joined]


def _is_name_like(words: list[str]) -> bool:
    spaced = sum(not _UNSPACED_LETTER.match(word) for word in words)
    if len(words) > (MAX_WORDS if spaced > 1 else MAX_LETTERS):
        return False
    # The "a" of N.B.A. is no article.
    is_initials = all(len(word) == 1 for word in words)
    edges = (words[0].removesuffix("'s"), words[-1].removesuffix("'s"))
    if STOP_WORDS.issuperset(words) or not (is_initials or FUNCTION_WORDS.isdisjoint(edges)):
        return False
    return len(set(words)) > 1 and any(letter.isalpha() for word in words for letter in word)


def _name(words: list[str]) -> str:
    name = words[0]
    for before, word in pairwise(words):
        is_unspaced = _UNSPACED_LETTER.match(before) and _UNSPACED_LETTER.match(word)
        name += word if is_unspaced else f" {word}"
    return name

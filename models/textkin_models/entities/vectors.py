"""Gives entities vectors, which are read from a file or trained on the corpus."""

import json
import os
import random
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from textkin_models.entities.entity import Entity
from textkin_models.entities.gazetteer import Gazetteer
from textkin_models.text.tokens import STOP_WORDS, tokenize
from textkin_schema.arrays import Floats

#: This many keys of a file are kept when the entities are not known. Common keys come first.
MAX_KEYS = 500_000

#: Training reads about this many tokens, so a small corpus gets more passes than a large one.
_TOKEN_BUDGET = 1_100_000
_MIN_EPOCHS, _MAX_EPOCHS = 2, 20
_MAX_TRAINING_TEXTS = 200_000
_MIN_COUNT = 2
#: A whitening of 0 leaves the principal axes as they are, and 0.5 gives them all one variance.
_WHITENING = 0.2


@dataclass(frozen=True, eq=False)
class NamedVectors:
    """A vector for each key. A key is a word, a name written as one word, or an entity's id."""

    keys: list[str]
    matrix: Floats  # [keys, width]

    @property
    def width(self) -> int:
        return int(self.matrix.shape[1])

    def of(self, entities: Sequence[Entity]) -> Floats:
        """Return a row of length 1 for each entity, or of zeros if nothing about it is known."""
        vectors = np.zeros((len(entities), self.width), np.float32)
        for at, entity in enumerate(entities):
            if rows := self._rows_for(entity):
                mean = self.matrix[rows].mean(axis=0, dtype=np.float64)
                vectors[at] = mean / (np.linalg.norm(mean) or 1)
        return vectors

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        keys = np.frombuffer(json.dumps(self.keys).encode(), np.uint8)
        return {"keys": keys, "matrix": self.matrix}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(json.loads(arrays["keys"].tobytes()), arrays["matrix"])

    def _rows_for(self, entity: Entity) -> list[int]:
        if rows := self._first_known(_own_keys(entity)):
            return rows
        rows = self._rows_of_words(entity.name)
        # By part of their names alone, "black bean" and "black market" would be the same thing.
        if not rows or len(rows) < len(_words(entity.name)):
            rows += self._rows_of_words(entity.description)
        return rows

    def _rows_of_words(self, text: str) -> list[int]:
        return [row for word in _words(text) for row in self._first_known(_cases(word))]

    def _first_known(self, keys: Iterable[str]) -> list[int]:
        return list(islice((self._row_of[key] for key in keys if key in self._row_of), 1))

    @cached_property
    def _row_of(self) -> dict[str, int]:
        return {key: row for row, key in enumerate(self.keys)}


def _own_keys(entity: Entity) -> Iterator[str]:
    """Yield the keys that may stand for the whole entity, the surest first."""
    yield entity.id
    for name in (entity.name, *entity.aliases):
        joined = "_".join(name.split())
        # Wikipedia2Vec spells its keys as Wikipedia does its titles.
        yield f"ENTITY/{joined[:1].upper()}{joined[1:]}"
        yield f"ENTITY/{joined.title()}"
        # The "US" of a list is not the "us" of a corpus.
        yield from (k for k in (joined, joined.lower(), joined.title()) if k not in STOP_WORDS)


def _words(text: str) -> list[str]:
    return [word for word in tokenize(text) if word not in STOP_WORDS]


def _cases(word: str) -> tuple[str, str]:
    return word, word.capitalize()


def read_word2vec(path: str | os.PathLike[str], gazetteer: Gazetteer | None) -> NamedVectors:
    """Keep the keys that could serve the gazetteer's entities, or with None the first ones."""
    from textkin_models.entities.word2vec_file import load_vectors  # gensim is slow to import.

    row_of, matrix = load_vectors(Path(path), MAX_KEYS if gazetteer is None else None)
    if gazetteer is None:
        return NamedVectors(list(row_of), matrix[: len(row_of)])
    useful = _useful_keys(gazetteer)
    keys = [key for key in row_of if key in useful]
    return NamedVectors(keys, matrix[[row_of[key] for key in keys]])


def _useful_keys(gazetteer: Gazetteer) -> set[str]:
    keys: set[str] = set()
    words: set[str] = set()
    for entity in gazetteer:
        keys.update(_own_keys(entity))
        words.update(_words(f"{entity.name} {entity.description}"))
    return keys.union(*map(_cases, words))


def train_vectors(
    token_lists: Sequence[list[str]], width: int = 100, entities: Iterable[Entity] = ()
) -> NamedVectors:
    """Train Word2Vec. The result depends on neither the process nor the order of the texts.

    Give the `entities` whose ids are among the tokens. The words that those ids replaced then keep
    a vector, which serves other entities' names and descriptions.
    """
    from gensim.models import Word2Vec  # Classifying is spared this slow import.

    texts = sorted(tokens for tokens in token_lists if len(tokens) > 1)
    random.Random(0).shuffle(texts)
    del texts[_MAX_TRAINING_TEXTS:]
    # More than one worker would make the order of the updates a matter of chance.
    model = Word2Vec(
        vector_size=width, sg=1, negative=3, alpha=0.08, min_count=_MIN_COUNT, workers=1, seed=0
    )
    model.build_vocab(texts)
    if len(model.wv) < 2:
        return NamedVectors([], np.zeros((0, width), np.float32))
    epochs = min(max(_TOKEN_BUDGET // model.corpus_total_words, _MIN_EPOCHS), _MAX_EPOCHS)
    model.train(texts, total_examples=len(texts), epochs=epochs)
    row_of: dict[str, int] = dict(model.wv.key_to_index)
    for entity in sorted({e for e in entities if e.id in row_of}, key=lambda e: row_of[e.id]):
        for words in map(tokenize, (entity.name, *entity.aliases)):
            if len(words) == 1:
                row_of.setdefault(words[0], row_of[entity.id])
    return NamedVectors(list(row_of), _spread(model.wv.get_normed_vectors())[list(row_of.values())])


def _spread(matrix: Floats) -> Floats:
    """Partly whiten Word2Vec's vectors, which crowd along a few axes and so all look related."""
    centred = matrix - matrix.mean(axis=0, dtype=np.float64)
    variances, axes = np.linalg.eigh(centred.T @ centred)
    # With fewer words than dimensions, some variances are zero.
    scales = np.maximum(variances / variances[-1], 1e-6) ** -_WHITENING
    spread = centred @ (axes * scales) @ axes.T
    return np.asarray(spread / np.linalg.norm(spread, axis=1, keepdims=True), np.float32)

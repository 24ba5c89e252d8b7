"""Knows which languages an encoder reads, and finds the texts that are in others."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from tokenizers import Tokenizer

from textkin_models.encoder.embedder import Embedder
from textkin_models.text.fillers import Fillers
from textkin_models.text.language import (
    ENGLISH,
    LANGUAGES_OF,
    MAX_CHARACTERS,
    MULTILINGUAL,
    language_of,
)
from textkin_models.text.tokens import tokenize
from textkin_schema.arrays import pack_strings, unpack_strings

#: SentencePiece and byte-pair encoding mark the start of a word with these.
WORD_STARTS = "▁Ġ"

# A tokenizer that has these words, and no more tokens than this, was made from English alone.
_ENGLISH_WORDS, _MOST_ENGLISH_TOKENS = {"although", "whether", "enough", "themselves"}, 60_000
#: A text with this share of its letters in familiar words needs no identifier.
_FAMILIAR_SHARE = 0.6
#: Fewer bytes of letters than this may be a code or slang, and show no language.
_FEWEST_BYTES = 12
_LAST_LATIN = "\u024f"


@dataclass(frozen=True)
class ReadLanguages:
    """The languages that a graph's encoder reads. There are none if that cannot be told."""

    codes: frozenset[str] = frozenset()
    familiar_words: frozenset[str] = frozenset()

    @classmethod
    def of(cls, embedder: Embedder, main_language: str, corpus_words: Sequence[str]) -> Self:
        """The corpus's main language counts as read, since the model is trained in it."""
        for name, codes in LANGUAGES_OF.items():
            # The name of a tuned copy, a joined view or a folder starts with the encoder's own.
            if embedder.ref.short_name.startswith(name.rpartition("/")[2]):
                return cls(codes | {main_language}, frozenset(corpus_words))
        for path in sorted(embedder.locate().rglob("tokenizer.json"))[:1]:
            tokens = Tokenizer.from_file(str(path)).get_vocab()
            words = frozenset(token.lstrip(WORD_STARTS).casefold() for token in tokens)
            if words >= _ENGLISH_WORDS and len(tokens) <= _MOST_ENGLISH_TOKENS:
                # Such a tokenizer also has other scripts' letters, and "ist", "mein" and "para".
                foreign = Fillers.of(MULTILINGUAL).listed - Fillers.of([ENGLISH]).listed
                english = (word for word in words - foreign if word.isascii() and word.isalpha())
                return cls(frozenset({ENGLISH, main_language}), frozenset(english))
        return cls()

    def unread(self, bodies: Sequence[str]) -> NDArray[np.bool_]:
        """Mark the texts that are clearly in another language."""
        return np.array([bool(self.codes) and self._is_unread(body) for body in bodies], bool)

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {f"read.{name}": pack_strings(sorted(held)) for name, held in vars(self).items()}

    @classmethod
    def from_arrays(cls, arrays: Mapping[str, NDArray[Any]]) -> Self:
        """An earlier release's graph has no such arrays, so its models keep their answers."""
        own = {name[5:]: held for name, held in arrays.items() if name.startswith("read.")}
        return cls(**{name: frozenset(unpack_strings(held)) for name, held in own.items()})

    def _is_unread(self, body: str) -> bool:
        tokens = tokenize(body[:MAX_CHARACTERS])
        words = [token for token in tokens if token[0].isalpha() and "'" not in token]
        familiar = sum(map(len, filter(self.familiar_words.__contains__, words)))
        letters = "".join(words)
        if familiar >= _FAMILIAR_SHARE * len(letters) or len(letters.encode()) < _FEWEST_BYTES:
            return False
        # Names make an English text look foreign, so its lower-case words must look so too.
        lower = [word for word in body[:MAX_CHARACTERS].split() if word.islower()]
        views = [body, " ".join(lower)] if len(lower) > 1 and letters[0] < _LAST_LATIN else [body]
        return all(language_of(view, self.codes) not in self.codes for view in views)

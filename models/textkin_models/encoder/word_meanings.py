"""Reads vectors for single words from an encoder's table of token embeddings."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array
from torch import nn

from textkin_models.encoder.encoder import load_model
from textkin_models.normalisation import unit_rows
from textkin_models.text.tokens import tokenize
from textkin_schema.arrays import Floats

# Tokenizers list their commonest tokens first.
_MOST_WORDS_ADDED = 30_000
# SentencePiece and byte-pair encoding mark the start of a word with these.
_WORD_STARTS = "▁Ġ"


def with_meanings(folder: Path, words: Sequence[str]) -> tuple[list[str], Floats]:
    """Return these words and then the encoder's own, with a vector of length 1 for each."""
    model = load_model(folder)
    # A static encoder has the bare tokenizer, and transformers wrap theirs.
    tokenizer = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    if not hasattr(tokenizer, "encode_batch"):
        return list(words), np.empty((len(words), 0), np.float32)
    tables = (m.weight for m in model.modules() if isinstance(m, nn.Embedding | nn.EmbeddingBag))
    table = max(tables, key=len).detach().numpy()

    numbers = tokenizer.get_vocab()
    tokens = (token.lstrip(_WORD_STARTS) for token in sorted(numbers, key=numbers.get))
    own = [token for token in tokens if token.isalpha() and tokenize(token) == [token]]
    known = list(dict.fromkeys([*words, *own[:_MOST_WORDS_ADDED]]))
    tokenizer.no_padding()
    pieces = [found.ids for found in tokenizer.encode_batch(known, add_special_tokens=False)]
    starts = np.cumsum([0, *map(len, pieces)])
    columns = np.array([piece for word in pieces for piece in word], np.int64)
    parts = csr_array(
        (np.ones(len(columns), np.float32), columns, starts), (len(known), len(table))
    )
    vectors = unit_rows(parts @ table)
    return known, unit_rows(vectors - vectors.mean(axis=0))

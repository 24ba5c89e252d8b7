"""Reads an encoder's tokenizer, and the vector that its network starts each token with."""

from pathlib import Path

import numpy as np
from tokenizers import Tokenizer

from textkin_models.encoder.assembly import tokenizer_of
from textkin_models.encoder.blueprint import BertShape, Blueprint, opened_weights
from textkin_schema.arrays import Floats


def token_table(folder: Path) -> tuple[Tokenizer, Floats] | None:
    """The table is [tokens, width]. None means that the tokenizer is written in Python."""
    if blueprint := Blueprint.of(folder, prefix=""):
        name = "word_embeddings" if isinstance(blueprint.shape, BertShape) else "tok_embeddings"
        table = opened_weights(folder).get_tensor(f"embeddings.{name}.weight")
        return tokenizer_of(folder, blueprint), np.asarray(table, np.float32)

    from torch import nn

    from textkin_models.encoder.encoder import load_model

    model = load_model(folder)
    # A static encoder has the bare tokenizer, and transformers wrap theirs.
    tokenizer = getattr(model.tokenizer, "backend_tokenizer", model.tokenizer)
    if not isinstance(tokenizer, Tokenizer):
        return None
    tokenizer.no_padding()
    tables = (m.weight for m in model.modules() if isinstance(m, nn.Embedding | nn.EmbeddingBag))
    return tokenizer, max(tables, key=len).detach().numpy()

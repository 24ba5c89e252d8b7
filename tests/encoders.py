"""A sentence encoder that loads, encodes and tunes in a moment."""

import string

import torch
from sentence_transformers import SentenceTransformer
from transformers import BertConfig, BertModel, BertTokenizer

from tests.corpus import FILLERS, SUBJECTS


def save_tiny_encoder(folder, unknown=()):
    """Each made-up word is one token, and the `unknown` ones all look alike.

    Any other word is spelt out letter by letter.
    """
    words = [*FILLERS, *SUBJECTS, *(word for words in SUBJECTS.values() for word in words)]
    letters = string.ascii_lowercase + string.digits
    special = ["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]"]
    tokens = dict.fromkeys([*special, *words, *letters, *(f"##{letter}" for letter in letters)])
    shape = BertConfig(
        vocab_size=len(tokens),
        hidden_size=32,
        num_hidden_layers=1,
        num_attention_heads=2,
        intermediate_size=64,
        max_position_embeddings=128,
    )
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        model = BertModel(shape)
        # Random vectors for the positions and the segment would drown out the words.
        model.embeddings.position_embeddings.weight.zero_()
        model.embeddings.token_type_embeddings.weight.zero_()
        model.embeddings.word_embeddings.weight[[word in unknown for word in tokens]] = 0
    model.save_pretrained(folder / "bert")
    numbers = {token: number for number, token in enumerate(tokens)}
    BertTokenizer(vocab=numbers, model_max_length=128).save_pretrained(folder / "bert")
    encoder = SentenceTransformer(str(folder / "bert"), device="cpu")
    encoder.save(str(folder / "encoder"), create_model_card=False)
    return str(folder / "encoder")

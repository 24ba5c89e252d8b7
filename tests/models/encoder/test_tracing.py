"""An encoder that has been traced to ONNX gives the vectors that it gives on torch."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Pooling, StaticEmbedding, Transformer
from tokenizers import Tokenizer
from transformers import AutoTokenizer, ModernBertConfig, ModernBertModel

from tests.corpus import QUICK, made_up
from tests.models.training import train_on
from textkin import ExportedModel, Settings
from textkin.exports.writing import write_export
from textkin_models.encoder import files
from textkin_models.encoder.embedder import Embedder
from textkin_models.encoder.encoder import Encoder
from textkin_models.encoder.joined import view_of
from textkin_models.encoder.on_onnx import OnnxEncoder
from textkin_models.encoder.tracing import trace
from textkin_models.resources import Resources
from textkin_schema.records.encoder import EncoderRef

pytestmark = pytest.mark.slow

TEXTS = [record["text"] for record in made_up(300)] + ["", "owl " * 200, "half a pair \ud83d"]


def prompt_left_out_of_pooling(tiny, folder):
    pooling = shutil.copytree(tiny, folder) / "1_Pooling/config.json"
    pooling.write_text(json.dumps(json.loads(pooling.read_text()) | {"include_prompt": False}))


def local_attention_and_first_token(tiny, folder):
    tokenizer = AutoTokenizer.from_pretrained(tiny)
    sizes = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 2}
    special = {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
    shape = ModernBertConfig(
        vocab_size=len(tokenizer), num_hidden_layers=2, local_attention=8, **sizes, **special
    )
    shape.initializer_range = 0.5
    with torch.random.fork_rng():
        torch.manual_seed(0)
        for part in (ModernBertModel(shape), tokenizer):
            part.save_pretrained(folder / "bare")
    modules = [Transformer(str(folder / "bare")), Pooling(16, "cls")]
    SentenceTransformer(modules=modules, device="cpu").save(str(folder), create_model_card=False)


def static(tiny, folder):
    table = StaticEmbedding(Tokenizer.from_file(f"{tiny}/tokenizer.json"), embedding_dim=8)
    SentenceTransformer(modules=[table], device="cpu").save(str(folder), create_model_card=False)


@pytest.mark.parametrize(
    "make", [prompt_left_out_of_pooling, local_attention_and_first_token, static]
)
def test_vectors_are_those_of_torch_in_any_batch(tiny_encoder, tmp_path, make):
    make(tiny_encoder, source := tmp_path / "source")
    trace(source, "my ", tmp_path)
    converted, expected = OnnxEncoder(tmp_path), Encoder.load(source, "cpu", "float32", "my ")
    vectors, cut = converted.encode(TEXTS)
    np.testing.assert_allclose(vectors, expected.encode(TEXTS).vectors, atol=1e-5)
    assert cut.tolist() == expected.encode(TEXTS).cut.tolist()
    alone = [converted.encode([text]).vectors[0] for text in TEXTS[-8:]]
    np.testing.assert_allclose(alone, vectors[-8:], atol=1e-6)


def test_a_joined_view_is_exported_with_both_its_encoders(half_blind, tmp_path):
    settings = Settings(cache=tmp_path / "cache", precision="float32")
    view = EncoderRef.joining([files.resolve(name) for name in half_blind], [0.6, 0.8])
    embedder = view_of(view, lambda ref: Embedder(ref, lambda: Path(ref.name), settings))
    model = train_on(made_up(), Resources(settings, embedder), **QUICK | {"encoder": None})
    write_export(tmp_path / "model", "joined", model)
    exported, texts = ExportedModel(tmp_path / "model"), TEXTS[90:120]
    expected = [[one.scores[name] for name in exported.labels] for one in model.classify(texts)]
    np.testing.assert_allclose(exported.predict_proba(texts), expected, atol=1e-4)

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
import torch
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from safetensors.torch import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import StaticEmbedding
from tokenizers import Tokenizer

from tests.corpus import made_up
from textkin_models.encoder.encoder import Encoder
from textkin_models.encoder.files import locate, pack, resolve, unpack
from textkin_schema.errors import InputError, TextkinError

TEXTS = ["reset my password", "", " Où est ma commande ? ", "card was declined", "late " * 300]


@pytest.fixture(scope="module")
def real_folder(tmp_path_factory):
    return locate(resolve("all-MiniLM-L6-v2"), tmp_path_factory.mktemp("cache"))


@pytest.fixture(scope="module")
def real(real_folder):
    return Encoder.load(real_folder, "cpu", "float32")


@pytest.fixture(scope="module")
def folder(tiny_encoder):
    return Path(tiny_encoder)


@pytest.fixture(scope="module")
def encoder(folder):
    return Encoder.load(folder, "cpu", "float32")


@pytest.fixture
def copy(folder, tmp_path):
    return shutil.copytree(folder, tmp_path / "copy")


def plain_vectors(folder):
    return SentenceTransformer(str(folder), device="cpu").encode(TEXTS, normalize_embeddings=True)


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


def limit_memory(monkeypatch, most_texts):
    forward = SentenceTransformer.forward
    sizes = []

    def limited(model, features):
        sizes.append(len(features["input_ids"]))
        if sizes[-1] > most_texts:
            raise torch.OutOfMemoryError
        return forward(model, features)

    monkeypatch.setattr(SentenceTransformer, "forward", limited)
    return sizes


def test_vectors_equal_those_of_sentence_transformers(real, real_folder):
    vectors = real.encode(TEXTS).vectors
    assert (vectors.dtype, real.width, real.max_tokens) == (np.float32, 384, 256)
    np.testing.assert_allclose(vectors, plain_vectors(real_folder), atol=1e-5)
    assert real.encode([]).vectors.shape == (0, 384)


@seed(0)
@settings(deadline=None, max_examples=10)
@given(st.lists(st.text(st.characters(), max_size=30), min_size=1, max_size=4))
def test_a_vector_does_not_depend_on_its_batch(encoder, texts):
    together = encoder.encode([*texts, *TEXTS[:4], *texts]).vectors[: len(texts)]
    alone = np.vstack([encoder.encode([text]).vectors for text in texts])
    np.testing.assert_allclose(together, alone, atol=1e-6)
    np.testing.assert_allclose(np.linalg.norm(alone, axis=1), 1, atol=1e-5)


def test_many_texts_side_by_side_get_the_vectors_that_they_get_alone(real):
    texts, threads = [record["text"] for record in made_up(150)] + TEXTS, torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        together = real.encode(texts).vectors[-8:]
        assert torch.get_num_threads() == 2
        alone = np.vstack([real.encode([text]).vectors for text in texts[-8:]])
    finally:
        torch.set_num_threads(threads)
    np.testing.assert_allclose(together, alone, atol=1e-6)


def test_cut_marks_exactly_the_texts_that_do_not_fit(real):
    texts = ["a " * 254, "a " * 255, "x" * 100_000, "half a pair \ud83d"]
    assert real.encode(texts).cut.tolist() == [False, True, True, False]


def test_a_default_prompt_is_honoured_and_left_out_of_pooling(encoder, copy):
    prompt = {"prompts": {"query": "classify this: "}, "default_prompt_name": "query"}
    edit_json(copy / "config_sentence_transformers.json", **prompt)
    edit_json(copy / "1_Pooling/config.json", include_prompt=False)
    vectors = Encoder.load(copy, "cpu", "float32").encode(TEXTS).vectors
    np.testing.assert_allclose(vectors, plain_vectors(copy), atol=1e-5)
    assert not np.allclose(vectors[0], encoder.encode(TEXTS[:1]).vectors, atol=1e-3)


def test_static_embeddings_work(folder, tmp_path):
    table = StaticEmbedding(Tokenizer.from_file(str(folder / "tokenizer.json")), embedding_dim=8)
    SentenceTransformer(modules=[table], device="cpu").save(str(tmp_path), create_model_card=False)
    vectors = Encoder.load(tmp_path, "cpu").encode(TEXTS).vectors
    np.testing.assert_allclose(vectors, plain_vectors(tmp_path), atol=1e-5)


def test_a_packed_encoder_outlives_its_folder_and_loads_quietly(encoder, copy, tmp_path, capfd):
    ref, files = resolve(str(copy)), pack(str(copy))
    shutil.rmtree(copy)
    vectors = Encoder.load(unpack(ref, files, tmp_path), "cpu", "float32").encode(TEXTS).vectors
    assert capfd.readouterr() == ("", "")
    np.testing.assert_allclose(vectors, encoder.encode(TEXTS).vectors, atol=1e-6)


def test_damaged_weights_give_a_clear_error(copy):
    (copy / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match="cannot be loaded"):
        Encoder.load(copy, "cpu")


def edit_weights(folder, rename):
    weights = load_file(folder / "model.safetensors")
    kept = {new: value.clone() for name, value in weights.items() if (new := rename(name))}
    save_file(kept, folder / "model.safetensors")


def test_an_encoder_with_weights_of_other_names_is_refused(copy):
    edit_weights(copy, lambda name: name.replace("intermediate.dense", "mlp.gated_layers"))
    with pytest.raises(InputError, match=r"lack the weights encoder.layer.0.intermediate.dense"):
        Encoder.load(copy, "cpu")


def test_an_encoder_that_was_written_for_its_own_code_is_refused(copy):
    edit_json(copy / "config.json", auto_map={"AutoModel": "modeling_own.OwnModel"})
    with pytest.raises(InputError, match="code of its own"):
        Encoder.load(copy, "cpu")


def test_an_unused_pooler_may_be_missing(encoder, copy):
    edit_weights(copy, lambda name: not name.startswith("pooler.") and name)
    vectors = Encoder.load(copy, "cpu", "float32").encode(TEXTS).vectors
    np.testing.assert_allclose(vectors, encoder.encode(TEXTS).vectors, atol=1e-6)


def test_a_batch_is_halved_until_it_fits(encoder, folder, monkeypatch):
    texts = [f"order {number:02}" for number in range(16)]
    expected = encoder.encode(texts).vectors
    sizes = limit_memory(monkeypatch, most_texts=5)
    np.testing.assert_allclose(
        Encoder.load(folder, "cpu", "float32").encode(texts).vectors, expected, atol=1e-6
    )
    assert sizes == [16, 8, 4, 4, 4, 4]


def test_no_room_for_one_text_is_an_error(folder, monkeypatch):
    limit_memory(monkeypatch, most_texts=0)
    with pytest.raises(TextkinError, match="out of memory"):
        Encoder.load(folder, "cpu", "float32").encode(TEXTS)

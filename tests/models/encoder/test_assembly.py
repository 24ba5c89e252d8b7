"""An encoder that is assembled from its files gives torch's vectors, in float32 or near to them."""

import json
import shutil
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
import torch
from safetensors.numpy import load_file, save_file
from sentence_transformers import SentenceTransformer
from sentence_transformers.sentence_transformer.modules import Dense, Pooling, Transformer
from transformers import AutoConfig, AutoModel, AutoTokenizer

from tests.corpus import made_up
from textkin_models.encoder import assembly, files, on_onnx, onnx_graph
from textkin_models.encoder.conversion import assembled, converted
from textkin_models.encoder.embedder import Embedder
from textkin_models.encoder.encoder import Encoder
from textkin_models.encoder.on_onnx import OnnxEncoder
from textkin_models.encoder.token_table import token_table
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.settings import Settings
from textkin_workers.runner.lanes import in_lanes

# The longer ones end inside a block of local attention, at its edge, and past the last token.
TEXTS = [record["text"] for record in made_up(60)] + ["", " Où est MA [UNK] plum? 包裹 \ud83d"]
TEXTS += ["plum owl pear " * count for count in (3, 4, 7, 40, 70)]
MODERN = {"local_attention": 8, "global_attn_every_n_layers": 2}
MODERN |= {f"{name}_token_id": 0 for name in ("pad", "bos", "eos", "cls", "sep")}
KINDS = {
    "bert": ("bert", "mean", {}),
    "mpnet": ("mpnet", "mean", {}),
    "modernbert": ("modernbert", "cls", MODERN),
    "modernbert with silu": ("modernbert", "mean", MODERN | {"hidden_activation": "silu"}),
}


@pytest.fixture(scope="module", params=KINDS)
def source(request, tiny_encoder, tmp_path_factory):
    """Every weight is random, even the biases and norms, so that none can be left out unseen."""
    (kind, pooling, own), folder = KINDS[request.param], tmp_path_factory.mktemp("source")
    tokenizer = AutoTokenizer.from_pretrained(tiny_encoder, model_max_length=160)
    sizes = {"hidden_size": 32, "intermediate_size": 48, "num_attention_heads": 2}
    shape = AutoConfig.for_model(
        kind, vocab_size=len(tokenizer), num_hidden_layers=2, **sizes, **own
    )
    with torch.random.fork_rng(), torch.no_grad():
        torch.manual_seed(0)
        for weights in (model := AutoModel.from_config(shape)).parameters():
            weights += 0.15 * torch.randn_like(weights)
    for part in (model, tokenizer):
        part.save_pretrained(folder / "bare")
    modules = [Transformer(str(folder / "bare")), Pooling(32, pooling)]
    encoder = SentenceTransformer(modules=modules, device="cpu")
    encoder.save(str(folder / "whole"), create_model_card=False)
    return folder / "whole"


@pytest.fixture
def copy(tiny_encoder, tmp_path):
    return shutil.copytree(tiny_encoder, tmp_path / "copy")


def ref_of(folder, **changes):
    return files.resolve(str(folder)).model_copy(update=changes)


def embedder_of(folder, cache, **changes):
    return Embedder(ref_of(folder, **changes), lambda: folder, Settings(cache=cache, device="cpu"))


def edit_json(path, changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize(("precision", "within"), [("float32", 1e-5), ("int8", 0.05)])
def test_vectors_are_those_of_torch_in_any_batch(source, tmp_path, precision, within):
    ref = ref_of(source, prefix="my ", precision=precision)
    encoder = assembled(ref, source, tmp_path)
    found, expected = encoder.encode(TEXTS), Encoder.load(source, "cpu", prefix="my ").encode(TEXTS)
    distance = np.linalg.norm(found.vectors - expected.vectors, axis=1).max()
    assert distance < within and (distance > 1e-4) == (precision == "int8")
    assert found.cut.tolist() == expected.cut.tolist() and found.cut.sum() == 1
    alone = np.vstack([encoder.encode([text]).vectors for text in TEXTS])
    np.testing.assert_allclose(alone, found.vectors, atol=1e-6)


def test_the_token_table_is_the_one_that_the_network_reads(source):
    model, (tokenizer, table) = SentenceTransformer(str(source), device="cpu"), token_table(source)
    assert np.array_equal(table, model.transformers_model.get_input_embeddings().weight.detach())
    assert tokenizer.encode("A plum").ids == model.tokenizer("A plum").input_ids


@pytest.mark.parametrize(
    ("file", "changes", "is_assembled"),
    [
        ("tokenizer_config.json", {"do_lower_case": False}, True),
        ("sentence_bert_config.json", {"max_seq_length": 9}, True),
        ("config_sentence_transformers.json", {"default_prompt_name": "query"}, True),
        ("config_sentence_transformers.json", {"truncate_dim": 8}, False),
        ("tokenizer_config.json", {"truncation_side": "left"}, False),
        ("config.json", {"hidden_act": "relu"}, False),
        ("1_Pooling/config.json", {"pooling_mode": "max"}, False),
    ],
)
def test_a_setting_is_honoured_or_left_to_torch(copy, tmp_path, file, changes, is_assembled):
    edit_json(copy / "config_sentence_transformers.json", {"prompts": {"query": "an owl "}})
    edit_json(copy / file, changes)
    found = embedder_of(copy, tmp_path).unit_vectors(TEXTS)
    np.testing.assert_allclose(found, Encoder.load(copy, "cpu").encode(TEXTS).vectors, atol=1e-5)
    assert bool(assembled(ref_of(copy), copy, tmp_path)) == is_assembled


def test_a_further_layer_is_left_to_torch(tiny_encoder, tmp_path):
    model = SentenceTransformer(tiny_encoder, device="cpu").append(Dense(32, 8))
    model.save(str(folder := tmp_path / "dense"), create_model_card=False)
    assert embedder_of(folder, tmp_path).unit_vectors(TEXTS).shape == (len(TEXTS), 8)


@pytest.mark.parametrize("precision", ["float32", "int8"])
@pytest.mark.parametrize("fault", ["cut short", "a weight is missing", "a weight is misshapen"])
def test_damaged_weights_give_a_clear_error(copy, tmp_path, capfd, precision, fault):
    weights, name = load_file(copy / "model.safetensors"), "encoder.layer.0.output.dense.weight"
    lost = weights.pop(name)
    save_file(
        weights | {name: lost[:3]} if "missh" in fault else weights, copy / "model.safetensors"
    )
    if fault == "cut short":
        (copy / "model.safetensors").write_bytes(b"cut short")
    with pytest.raises(InputError, match=r"cannot be (loaded|used)"):
        embedder_of(copy, tmp_path, precision=precision).load()
    assert capfd.readouterr() == ("", "")


@pytest.fixture
def weights_apart(monkeypatch):
    """Even the tiny encoder's weights go into a file of their own."""
    monkeypatch.setattr(onnx_graph, "_MOST_INLINE", 100)


@pytest.mark.parametrize("precision", ["float32", "int8"])
def test_a_cache_that_cannot_be_written_to_changes_no_vector(
    copy, tmp_path, weights_apart, precision
):
    (unusable := tmp_path / "a file").touch()
    found, expected = (
        embedder_of(copy, cache, precision=precision).unit_vectors(TEXTS)
        for cache in (unusable, tmp_path)
    )
    assert np.array_equal(found, expected)


def test_a_damaged_conversion_is_made_again_and_other_users_can_read_it(
    copy, tmp_path, weights_apart
):
    asked = ref_of(copy, precision="int8"), copy, tmp_path
    whole = {file: file.read_bytes() for file in converted(*asked).iterdir()}
    assert len(whole) == 4 and len({file.stat().st_mode for file in whole}) == 1
    for file, content in whole.items():
        for damage in (file.unlink, lambda: file.write_bytes(content[: len(content) // 2])):  # noqa: B023
            damage()
            assert {one: one.read_bytes() for one in converted(*asked).iterdir()} == whole


def test_float32_never_stands_in_for_int8(copy, tmp_path, monkeypatch):
    def exhausted(*_):
        raise MemoryError

    monkeypatch.setattr(assembly, "assemble", exhausted)
    with pytest.raises(TextkinError, match="to int8 failed"):
        embedder_of(copy, tmp_path, precision="int8").load()


def test_an_interruption_ends_the_encoding_in_every_lane(copy, tmp_path, monkeypatch):
    (embedder := embedder_of(copy, tmp_path)).load()
    run, lanes, batches, left = OnnxEncoder._encode_batch, set(), [], threading.Event()

    def held_up(*arguments):
        batches.append(arguments)
        left.wait(60)
        return run(*arguments)

    def encode_part():
        lanes.add(threading.current_thread())
        return embedder.encode(TEXTS)

    def look():
        while len(lanes) < 2 or not batches:
            time.sleep(0.01)
        raise KeyboardInterrupt

    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    monkeypatch.setattr(OnnxEncoder, "_encode_batch", held_up)
    with pytest.raises(KeyboardInterrupt):
        in_lanes(encode_part, look)
    left.set()
    for lane in lanes:
        lane.join()
    assert len(batches) <= len(lanes)


def test_forgetting_an_encoder_leaves_none_of_its_weights(copy, tmp_path):
    embedder_of(copy, cache := tmp_path / "cache").load()
    assert list(cache.rglob("*.onnx")) and files.locate(ref_of(copy), cache) is None
    files.forget(ref_of(copy), cache)
    assert not list(cache.rglob("*.*"))


@pytest.mark.parametrize("threads", [1, 2])
def test_threads_share_one_encoder_and_the_cores(copy, tmp_path, monkeypatch, threads):
    run, running, seen = OnnxEncoder._encode_batch, [], []

    def watched(encoder, *arguments):
        running.append(encoder)
        seen.append((encoder, len(running)))
        try:
            return run(encoder, *arguments)
        finally:
            running.pop()

    monkeypatch.setenv("OMP_NUM_THREADS", str(threads))
    assembled(ref_of(copy, precision="int8"), copy, tmp_path)
    monkeypatch.setattr(OnnxEncoder, "_encode_batch", watched)
    embedders = [embedder_of(copy, tmp_path, precision="int8") for _ in range(4)]
    with ThreadPoolExecutor(4) as pool:
        first, *others = pool.map(lambda one: one.unit_vectors(TEXTS * 3), embedders)
    assert all(np.array_equal(first, other) for other in others)
    encoders, at_once = zip(*seen, strict=True)
    assert len(set(encoders)) == 1 and max(at_once) <= threads


def test_the_products_for_a_cpu_that_saturates_give_the_same_vectors(copy, tmp_path, monkeypatch):
    folder = assembled(ref_of(copy, precision="int8"), copy, tmp_path).folder
    expected = OnnxEncoder(folder).encode(TEXTS).vectors
    monkeypatch.setattr(on_onnx, "saturates", lambda: True)
    np.testing.assert_allclose(OnnxEncoder(folder).encode(TEXTS).vectors, expected, atol=1e-6)


def test_a_real_encoder_stays_near_in_int8(settings):
    ref = files.resolve("all-MiniLM-L6-v2")
    folder, texts = files.locate(ref, settings.cache), ["Où est ma commande ?", *TEXTS[:20]]
    exact, rounded = (
        Embedder(ref.in_precision(precision), lambda: folder, settings).unit_vectors(texts)
        for precision in ("float32", "int8")
    )
    np.testing.assert_allclose(exact, Encoder.load(folder, "cpu").encode(texts).vectors, atol=1e-5)
    assert 0.998 < (exact * rounded).sum(axis=1).min() < 0.99999


@pytest.mark.slow
def test_the_first_vector_needs_no_torch(tiny_encoder, tmp_path):
    code = """
import sys
from pathlib import Path
from textkin_models.encoder import files
from textkin_models.encoder.embedder import Embedder
from textkin_schema.settings import Settings
folder, cache = map(Path, sys.argv[1:])
Embedder(files.resolve(str(folder)), lambda: folder, Settings(cache=cache, device="cpu")).load()
assert not {"torch", "transformers", "sentence_transformers"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code, Path(tiny_encoder), tmp_path], check=True)

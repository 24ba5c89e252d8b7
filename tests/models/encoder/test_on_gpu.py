"""A GPU's way of encoding runs on the CPU here, and on a GPU too where there is one."""

import threading
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

from tests.corpus import made_up
from textkin_models.encoder import files
from textkin_models.encoder.encoder import Encoder
from textkin_models.encoder.on_gpu import GpuEncoder
from textkin_models.encoder.precision import with_precision
from textkin_models.encoder.runtimes import loaded
from textkin_schema.settings import Settings

ON_GPU = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no GPU")]
CUDA = pytest.param("cuda", marks=ON_GPU)
TEXTS = ["", "owl " * 200, *(one["text"] + " owl" * (n % 23) for n, one in enumerate(made_up(600)))]
TEXTS += ["plum pear " * 40]


@pytest.fixture(scope="module")
def folder(tiny_encoder):
    return Path(tiny_encoder)


@pytest.fixture(scope="module")
def expected(folder):
    return Encoder.load(folder, "cpu").encode(TEXTS)


@pytest.mark.parametrize("device", ["cpu", CUDA])
@pytest.mark.parametrize(("precision", "within"), [("float32", 1e-5), ("float16", 2e-3)])
def test_padding_and_halving_change_a_vector_only_by_rounding(
    folder, expected, device, precision, within
):
    encoder = GpuEncoder.load(folder, device, precision)
    vectors, cut = encoder.encode(TEXTS)
    np.testing.assert_allclose(vectors, expected.vectors, atol=within)
    assert (np.abs(vectors - expected.vectors).max() > 1e-6) == (precision == "float16")
    assert vectors.dtype == np.float32 and cut.tolist() == expected.cut.tolist()
    alone = np.vstack([encoder.encode([text]).vectors for text in TEXTS[:5]])
    np.testing.assert_allclose(alone, vectors[:5], atol=within)


def test_batches_are_filled_by_tokens_and_halved_when_memory_runs_out(
    folder, expected, monkeypatch
):
    forward, masks = SentenceTransformer.forward, []

    def limited(model, features):
        if features["attention_mask"].numel() > 2000:
            raise torch.OutOfMemoryError
        masks.append(features["attention_mask"])
        return forward(model, features)

    monkeypatch.setattr(SentenceTransformer, "forward", limited)
    vectors = GpuEncoder.load(folder, "cpu").encode(TEXTS).vectors
    np.testing.assert_allclose(vectors, expected.vectors, atol=1e-5)
    assert max(mask.numel() for mask in masks) > 1000
    assert 0.5 <= min(mask.float().mean() for mask in masks) < 1


def test_the_next_texts_are_tokenised_while_the_last_are_encoded(folder, monkeypatch):
    encoder, meeting = GpuEncoder.load(folder, "cpu"), threading.Barrier(2, timeout=60)
    preprocess, forward, met = encoder.preprocess, SentenceTransformer.forward, []

    def tokenise(texts):
        if texts[-1] == TEXTS[-1]:
            meeting.wait()
        return preprocess(texts)

    def encode(model, features):
        met.append(met or meeting.wait())
        return forward(model, features)

    monkeypatch.setattr(encoder, "preprocess", tokenise)
    monkeypatch.setattr(SentenceTransformer, "forward", encode)
    assert len(encoder.encode(TEXTS).vectors) == len(TEXTS) and not meeting.broken


@pytest.mark.parametrize("device", ["cpu", CUDA])
def test_a_text_that_overflows_half_precision_is_encoded_in_float32(folder, device):
    halved, whole = (GpuEncoder.load(folder, device, one) for one in ("float16", "float32"))
    for encoder in (halved, whole):
        layer = encoder.model.transformers_model.encoder.layer[0]
        layer.intermediate.dense.weight.data *= 1e7
    found, expected = (encoder.encode(TEXTS[:9]).vectors for encoder in (halved, whole))
    assert np.isfinite(found).all()
    np.testing.assert_allclose(found, expected, atol=1e-5)


@pytest.mark.parametrize("device", [CUDA])
def test_a_real_encoder_takes_float16_on_a_gpu_and_an_int8_model_stays_as_it_is(device):
    gpu, cpu = Settings(device=device), Settings(device="cpu")
    ref = with_precision(files.resolve("all-MiniLM-L6-v2"), gpu)
    folder = files.locate(ref, gpu.cache)
    assert ref.precision == "float16" and isinstance(loaded(ref, folder, gpu), GpuEncoder)
    there, here = (loaded(ref, folder, one).encode(TEXTS[:50]).vectors for one in (gpu, cpu))
    assert (there * here).sum(axis=1).min() > 0.9999
    int8 = ref.in_precision("int8")
    assert loaded(int8, folder, gpu) is loaded(int8, folder, cpu)

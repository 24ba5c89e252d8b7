"""CUDA against the CPU. With --noconftest, this file needs only pytest, torch and numpy."""

import os

import numpy as np
import pytest
import torch

from tests.models.pathwalk.walks import fetch_from, ordered_corpus, plain_recipe
from textkin_models.backends.on_torch import TorchBackend
from textkin_models.pathwalk.paths import Paths
from textkin_models.pathwalk.sampling import Sampler
from textkin_models.pathwalk.scoring import scorer_of
from textkin_models.pathwalk.training import LabelledPaths, Lexicon, WalkTrainer

CPU, GPU = torch.device("cpu"), torch.device(os.environ.get("GPU_UNDER_TEST", "cuda"))
pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(GPU.type == "cuda" and not torch.cuda.is_available(), reason="no CUDA"),
]


@pytest.mark.parametrize(("pooling", "multi_label"), [("last", False), ("max", True)])
def test_a_training_moves_from_cpu_to_gpu_and_its_model_answers_alike_on_both(pooling, multi_label):
    texts, classes = ordered_corpus()
    paths, sampler = Paths.of(texts), Sampler(fetch_from(texts), (1, 2, 3, 4))
    labelled, recipe = LabelledPaths(paths, classes), plain_recipe(pooling=pooling, epochs=8)
    lexicon = Lexicon(12, np.unique(paths.edges()))
    first, second = (
        WalkTrainer(lexicon, sampler, labelled, recipe, 0, d, multi_label) for d in (CPU, GPU)
    )
    first.run_epoch(None, "Training")
    second.restore(first.state())
    while not second.finished:
        second.run_epoch(None, "Training")
    on_cpu, on_gpu = (
        scorer_of(second.best, recipe.network, sampler, TorchBackend(device)).logits(paths)
        for device in (CPU, GPU)
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-4)
    assert (on_gpu.argmax(axis=1) == classes.argmax(axis=1)).mean() > 0.9

"""CUDA against the CPU. With --noconftest, this file needs only pytest, torch and numpy."""

import copy
import os
from types import SimpleNamespace

import numpy as np
import pytest
import torch

from textkin_models.backends.on_torch import TorchBackend
from textkin_models.hgat.equations import LoadedHgat
from textkin_models.hgat.network import Hgat
from textkin_models.hgat.scoring import Scorer
from textkin_models.hgat.training import Trainer
from textkin_models.search.exact import ExactSearch
from textkin_schema.arrays import Labelled, NodeType

CPU, GPU = torch.device("cpu"), torch.device(os.environ.get("GPU_UNDER_TEST", "cuda"))
pytestmark = [
    pytest.mark.gpu,
    pytest.mark.skipif(GPU.type == "cuda" and not torch.cuda.is_available(), reason="no CUDA"),
]

TEXTS, WORDS = np.arange(300), 9
CLASSES = TEXTS % 3
NETWORK = {
    "variant": "hgat",
    "form": "printed",
    "layers": 2,
    "later_fusion": None,
    "shared_output": False,
    "hidden": 32,
    "dropout": 0.5,
    "fusion": 0.4,
    "orphans": True,
    "input_scale": 4,
}
FIT = {
    "learning_rate": 0.01,
    "weight_decay": None,
    "steps": 40,
    "self_training_steps": 10,
    "smoothing": None,
}


def sparse(dense):
    rows, columns = dense.nonzero()
    starts = np.searchsorted(rows, np.arange(len(dense) + 1))
    return SimpleNamespace(
        indptr=starts, indices=columns, data=dense[rows, columns], shape=dense.shape
    )


class DenseHin:
    """Texts with dense features and words with sparse ones, linked mostly within their class."""

    def __init__(self):
        random, size = np.random.default_rng(0), len(TEXTS) + WORDS
        self.node_types = [NodeType("Text", 16), NodeType("Word", 16)]
        self.type_of = np.repeat([0, 1], [len(TEXTS), WORDS])
        classes = np.arange(size) % 3
        self._features = np.eye(3, 16, dtype="f4")[classes] / 2
        self._features[TEXTS] += random.normal(0, 0.25, (len(TEXTS), 16))
        linked = random.random((size, size)) < np.where(classes == classes[:, None], 0.08, 0.004)
        self._adjacency = np.maximum(linked / 10, np.eye(size)).astype("f4")

    def expand(self, nodes, hops):
        pass

    def edges(self, nodes):
        return sparse(self._adjacency[nodes])

    def features(self, node_type, nodes):
        return sparse(self._features[nodes]) if node_type else self._features[nodes]


def network_options(default):
    return SimpleNamespace(
        **NETWORK, shared_projection=default, weigh_types=default, edge_attention=default
    )


@pytest.mark.parametrize("default", [True, False])
def test_inference_agrees(default):
    graph, generator = DenseHin(), torch.Generator().manual_seed(0)
    network = Hgat(graph.node_types, 3, network_options(default), generator)
    for parameter in network.parameters():
        parameter.data = torch.randn(parameter.shape, generator=generator) / 4
    on_cpu, on_gpu = (
        Scorer(copy.deepcopy(network).to(device), graph, 0.4).stored(TEXTS) for device in (CPU, GPU)
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-5)


@pytest.mark.parametrize("batch_size", [None, 16])
def test_training_agrees_and_its_model_loads_on_a_cpu(batch_size):
    graph, labelled = DenseHin(), Labelled(TEXTS[:15], np.eye(3, dtype=bool)[CLASSES[:15]])
    fit = SimpleNamespace(**FIT, self_training_rounds=2, balance=True, batch_size=batch_size)
    recipe = SimpleNamespace(network=network_options(True), fit=fit)
    networks = [
        Trainer(graph, labelled, recipe, 0, device).fit(TEXTS[15:]) for device in (CPU, GPU)
    ]
    on_cpu, on_gpu = (Scorer(network, graph, 0.4).stored(TEXTS) for network in networks)
    assert (on_gpu.argmax(1) == on_cpu.argmax(1)).mean() > 0.97
    assert (on_gpu.argmax(1) == CLASSES).mean() > 0.9

    loaded = LoadedHgat(networks[1].to_arrays(), 3, recipe.network, TorchBackend(CPU))
    np.testing.assert_allclose(Scorer(loaded, graph, 0.4).stored(TEXTS), on_gpu, atol=1e-5)


def test_the_nearest_texts_are_the_same():
    vectors = np.random.default_rng(0).normal(size=(2000, 64)).astype("f4")
    on_cpu, on_gpu = (
        np.sort(ExactSearch(vectors, TorchBackend(d))(vectors, 15), axis=1) for d in (CPU, GPU)
    )
    assert (on_cpu == on_gpu).mean() > 0.999

"""CUDA against the CPU. These need no store, no encoder and no download."""

import copy

import numpy as np
import pytest
import torch

from tests.graphs import clustered_graph, mixed_graph
from textkin.analysis.neighbours import ExactSearch, nearest
from textkin.models.hgat import Hgat
from textkin.models.scoring import Scorer
from textkin.models.training import Trainer
from textkin.schema.options import NetworkOptions, Recipe

pytestmark = [pytest.mark.gpu, pytest.mark.skipif(not torch.cuda.is_available(), reason="no CUDA")]
CPU, CUDA = torch.device("cpu"), torch.device("cuda")


def test_sparse_and_dense_features_score_alike():
    graph = mixed_graph(0)
    options = NetworkOptions(shared_projection=False, weigh_types=False)
    network = Hgat(graph.node_types, 3, options, torch.Generator().manual_seed(0))
    on_cpu, on_gpu = (
        Scorer(copy.deepcopy(network).to(device), graph, 0.4).stored(np.arange(7))
        for device in (CPU, CUDA)
    )
    np.testing.assert_allclose(on_gpu, on_cpu, atol=1e-5)


def test_training_agrees_and_its_model_loads_on_a_cpu():
    graph, labelled, classes = clustered_graph()
    texts = np.arange(len(classes))
    networks = [
        Trainer(graph, labelled, Recipe(), 0, d).fit(texts[len(labelled) :]) for d in (CPU, CUDA)
    ]
    on_cpu, on_gpu = (Scorer(network, graph, 0.4).stored(texts) for network in networks)
    assert (on_cpu.argmax(1) == on_gpu.argmax(1)).mean() > 0.98

    loaded = Hgat(graph.node_types, 3, Recipe().network, torch.Generator())
    loaded.load_arrays(networks[1].to_arrays())
    np.testing.assert_allclose(Scorer(loaded, graph, 0.4).stored(texts), on_gpu, atol=1e-5)


def test_the_nearest_texts_are_the_same():
    vectors = np.random.default_rng(0).normal(size=(2000, 64)).astype("f4")
    vectors /= np.linalg.norm(vectors, axis=1, keepdims=True)
    on_cpu, on_gpu = (
        nearest(ExactSearch(vectors, device), vectors, vectors, 15, np.arange(2000))
        for device in (CPU, CUDA)
    )
    assert (on_cpu != on_gpu).nnz == 0

import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch

from tests.graphs import clustered_graph
from textkin_models.device import choose_device
from textkin_models.hgat.network import Hgat
from textkin_models.hgat.scoring import Scorer
from textkin_models.hgat.training import Trainer, averaged
from textkin_schema.arrays import in_batches
from textkin_schema.errors import InputError
from textkin_schema.options.hgat import HgatRecipe

CPU = torch.device("cpu")
SHORT = HgatRecipe().changed({"steps": 30, "self_training_steps": 5})


def train(graph, labelled, recipe=SHORT, seed=0):
    unlabelled = np.arange(len(labelled), graph.features_by_type[0].shape[0])
    return Trainer(graph, labelled, recipe, seed, CPU).fit(unlabelled)


def test_the_graph_beats_the_features_alone():
    graph, labelled, classes = clustered_graph()
    scores = Scorer(train(graph, labelled), graph, 0.4).stored(np.arange(len(classes)))
    best_without_edges = (graph.features_by_type[0][:, :3].argmax(1) == classes).mean()
    assert (scores.argmax(1) == classes).mean() > 0.95 > best_without_edges


def test_both_attentions_are_trained_in_both_layers():
    # Adam moves a weight by about the learning rate in a step, so this takes several that agree.
    network, least = train(*clustered_graph()[:2]), 3 * SHORT.fit.learning_rate
    for layer in (network.attend1, network.attend2):
        assert layer.mu.abs().max() > least
        assert layer.nu.abs().max() > 1e-4


def test_a_model_depends_on_its_seed_and_on_no_earlier_training():
    graph, labelled, _ = clustered_graph()
    before = torch.get_rng_state()
    first, other, again = (train(graph, labelled, seed=seed).state_dict() for seed in (0, 1, 0))
    torch.testing.assert_close(first, again, atol=0, rtol=0)
    assert not torch.equal(first["bias1"], other["bias1"])
    assert torch.equal(before, torch.get_rng_state())


def test_the_mean_of_several_runs_is_a_network_that_classifies_well():
    graph, labelled, classes = clustered_graph()
    unlabelled = np.arange(len(labelled), len(classes))
    runs = [Trainer(graph, labelled, SHORT, 0, CPU, run=run).fit(unlabelled) for run in range(2)]
    first, second = (run.bias1.detach().clone() for run in runs)
    network = averaged(runs)
    assert not torch.equal(first, second)
    torch.testing.assert_close(network.bias1.detach(), (first + second) / 2)
    scores = Scorer(network, graph, 0.4).stored(np.arange(len(classes)))
    assert (scores.argmax(1) == classes).mean() > 0.95


def test_a_loss_that_is_not_a_number_stops_training():
    graph, labelled, _ = clustered_graph()
    graph.features_by_type[0][0, 0] = np.nan
    with pytest.raises(InputError, match="not a number"):
        train(graph, labelled)


def test_a_batch_that_runs_out_of_memory_is_halved():
    done = []

    def work(batch):
        if len(batch) > 3:
            raise torch.OutOfMemoryError
        done.append(batch.tolist())

    in_batches(np.arange(7), 100, work, torch.OutOfMemoryError)
    assert done == [[0, 1, 2], [3, 4, 5], [6]]


def test_a_device_that_is_not_there_is_refused():
    with pytest.raises(InputError, match="TEXTKIN_DEVICE"):
        choose_device("cuda:99")


def test_training_halves_its_batch_when_memory_runs_out(monkeypatch):
    graph, labelled, classes = clustered_graph()
    sizes, forward = [], Hgat.forward

    def cramped(*arguments):
        if len(logits := forward(*arguments)) > 20:
            raise torch.OutOfMemoryError
        sizes.append(len(logits))
        return logits

    monkeypatch.setattr(Hgat, "forward", cramped)
    scores = Scorer(train(graph, labelled), graph, 0.4).stored(np.arange(len(classes)))
    assert sizes[0] == 12 < sizes[-1] <= 20
    assert (scores.argmax(1) == classes).mean() > 0.9


@pytest.mark.slow
def test_the_gpu_tests_run_with_only_torch_and_numpy():
    script = """
import sys, pytest
sys.modules.update(dict.fromkeys(["scipy", "pydantic", "sklearn", "neo4j", "hypothesis"]))
flags = ["--noconftest", "--disable-plugin-autoload"]
sys.exit(pytest.main([*flags, "tests/models/hgat/test_gpu.py"]))
"""
    environment, root = os.environ | {"GPU_UNDER_TEST": "cpu"}, Path(__file__).parents[3]
    ended = subprocess.run(
        [sys.executable, "-c", script], env=environment, cwd=root, capture_output=True
    )
    assert b"5 passed" in ended.stdout, ended.stdout

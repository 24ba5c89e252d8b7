"""Sampling, and the expanded graphs against dense matrices."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import chisquare

from tests.graphs import mixed_graph
from textkin_models.hin.subgraphs import ApartHin, JointHin, sample_rows

WEIGHTS = np.arange(11, dtype="f4")
#: Node 0, with its self-loop and ten neighbours.
STAR, CENTRE = csr_array(np.where(WEIGHTS, WEIGHTS, 99)[None]), np.array([0])


def draws(how, size):
    return sum(sample_rows(STAR, CENTRE, how, size, seed).toarray()[0] for seed in range(1100))


def test_random_samples_are_uniform():
    counts = draws("random", 3)
    assert (counts[0], counts.sum()) == (0, 3300)
    assert chisquare(counts[1:]).pvalue > 0.01


def test_weighted_samples_follow_the_weights():
    assert chisquare(draws("weighted", 1)[1:], 20 * WEIGHTS[1:]).pvalue > 0.01


def test_top_k_takes_the_heaviest():
    assert sample_rows(STAR, CENTRE, "top-k", 3, 0).indices.tolist() == [8, 9, 10]


@pytest.mark.parametrize("how", ["random", "top-k", "weighted"])
def test_a_nodes_sample_does_not_depend_on_the_nodes_beside_it(how):
    graph, nodes = mixed_graph(0), np.arange(15)
    together = sample_rows(graph.edges(nodes), nodes, how, 2, 7).toarray()
    alone = [sample_rows(graph.edges(n), n, how, 2, 7).toarray()[0] for n in nodes[:, None]]
    np.testing.assert_array_equal(together, alone)
    neighbours = np.diff(graph.adjacency.indptr) - 1
    np.testing.assert_array_equal(together.sum(axis=1), np.minimum(neighbours, 2))


@pytest.mark.parametrize("seed", range(8))
def test_each_subgraph_has_the_edges_among_its_nodes_and_keeps_each_types_weight(seed):
    graph = mixed_graph(seed)
    # Small subgraphs are read from their own side, and large ones from the edges'.
    members = np.random.default_rng(seed).random((4, 15)) < np.array([[0.1], [0.3], [0.7], [1]])
    members[:, 3] = True
    apart = ApartHin(graph, csr_array(members))
    actual, whole = apart.edges(np.arange(members.sum())).toarray(), graph.adjacency.toarray()
    expected, start = np.zeros_like(actual), 0
    for nodes in map(np.flatnonzero, members):
        for place, node in enumerate(nodes, start):
            kinds = np.where(np.arange(15) == node, -1, graph.type_of)
            for kind in set(kinds[nodes]):
                kept = whole[node, nodes] * (kinds[nodes] == kind)
                scale = whole[node, kinds == kind].sum() / (kept.sum() or 1)
                expected[place, start : start + len(nodes)] += kept * scale
        start += len(nodes)
    np.testing.assert_allclose(actual, expected, atol=1e-6)
    own = apart.features(0, apart.place_of(np.full(4, 3)))
    np.testing.assert_array_equal(own, graph.features(0, np.full(4, 3)))


def test_a_joint_graph_is_normalised_by_its_own_degrees():
    sources, targets = np.array([[1, 1, 8, 4, 4], [8, 13, 1, 13, 4]])
    joint = JointHin(mixed_graph(0), np.array([1, 4, 8, 13]), sources, targets)
    linked = np.array([[1, 0, 1, 1], [0, 1, 0, 1], [1, 0, 1, 0], [1, 1, 0, 1]])
    scale = linked.sum(axis=1) ** -0.5
    expected = scale[:, None] * linked * scale
    np.testing.assert_allclose(joint.edges(np.arange(4)).toarray(), expected, atol=1e-6)

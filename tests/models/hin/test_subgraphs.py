"""The expanded graphs against dense matrices."""

from dataclasses import replace

import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.graphs import mixed_graph
from textkin_models.hin.adjacency import normalise_symmetric
from textkin_models.hin.subgraphs import ApartHin, JointHin, type_totals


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


def test_with_the_totals_a_subgraph_needs_only_its_own_edges():
    graph, members = mixed_graph(1), np.arange(15) % 3 > 0
    links = csr_array((graph.adjacency + graph.adjacency.T).toarray() * (1 - np.eye(15)))
    whole = normalise_symmetric(links, np.arange(15), 1 + np.diff(links.indptr), 2)
    cut, totals = csr_array(whole.toarray() * members), type_totals(links, [7, 5, 0, 3], 2)
    expected, actual = (
        ApartHin(replace(graph, adjacency=rows), csr_array(members[None]), *known)
        .edges(np.arange(10))
        .toarray()
        for rows, *known in ((whole,), (cut, totals))
    )
    np.testing.assert_allclose(actual, expected, atol=1e-6)


def test_a_joint_graph_is_normalised_by_its_own_degrees():
    sources, targets = np.array([[1, 1, 8, 4, 4], [8, 13, 1, 13, 4]])
    joint = JointHin(mixed_graph(0), np.array([1, 4, 8, 13]), sources, targets, 1)
    linked = np.array([[1, 0, 1, 1], [0, 1, 0, 1], [1, 0, 1, 0], [1, 1, 0, 1]])
    scale = linked.sum(axis=1) ** -0.5
    expected = scale[:, None] * linked * scale
    np.testing.assert_allclose(joint.edges(np.arange(4)).toarray(), expected, atol=1e-6)

"""Algorithm 1 in arrays: against the plain Python one, and against the laws of its draws."""

import numpy as np
import pytest
from scipy.sparse import csr_array
from scipy.stats import chisquare

from tests.algorithm_1 import SAMPLINGS, involved, random_walk
from textkin_models.hin.sampling import ArraySampler, rank
from textkin_schema.arrays import ArrayHin, NodeType
from textkin_schema.walk import PRIME, Walk

TEXTS = 5500
#: Node 0 has ten neighbours, which weigh their numbers.
STAR = np.pad(np.arange(11, dtype="f4")[None], ((0, 10), (0, 0)))


def sampler_of(weights):
    ranked = rank(csr_array(weights))
    graph = ArrayHin([NodeType("Text", 1)], [np.zeros((len(weights), 1))], ranked)
    return ArraySampler(graph, graph.edges)


def reached(weights, how, size, hops=1):
    """Many texts start at node 0. Return [texts, nodes]."""
    seeds = np.random.default_rng(0).integers(0, PRIME, TEXTS)
    walk = Walk(np.arange(TEXTS), np.zeros(TEXTS, int), seeds, hops, how, size, 1)
    texts, nodes, _ = sampler_of(weights).sample(walk)
    return csr_array((np.ones(len(nodes)), (texts, nodes)), (TEXTS, len(weights))).toarray()


def test_random_samples_are_uniform_and_so_are_their_pairs():
    drawn = reached(STAR, "random", 3)[:, 1:]
    assert set(drawn.sum(axis=1)) == {3}
    assert chisquare(drawn.sum(axis=0)).pvalue > 0.01
    assert chisquare((drawn.T @ drawn)[np.triu_indices(10, 1)]).pvalue > 0.01


def test_weighted_samples_follow_the_weights():
    assert chisquare(reached(STAR, "weighted", 1).sum(axis=0)[1:], 100 * STAR[0, 1:]).pvalue > 0.01


def test_top_k_takes_the_heaviest():
    assert np.flatnonzero(reached(STAR, "top-k", 3).any(axis=0)).tolist() == [0, 8, 9, 10]


def test_nodes_with_rows_of_one_length_draw_independently():
    tree = np.zeros((11, 11), "f4")
    tree[0, 1:3] = tree[1, 3:7] = tree[2, 7:] = 1
    drawn = reached(tree, "random", 2, hops=2)
    assert chisquare((drawn[:, 3:7].T @ drawn[:, 7:]).ravel()).pvalue > 0.01


@pytest.mark.parametrize("how", SAMPLINGS)
@pytest.mark.parametrize("seed", range(10))
def test_each_text_of_a_batch_reaches_what_it_does_alone_in_plain_python(how, seed):
    random = np.random.default_rng(seed)
    weights = random.choice(np.array([1e-9, 0.1, 0.7, 1], "f4"), (40, 40))
    weights *= random.random((40, 40)) < random.random((40, 1)) ** 2
    rows = [
        sorted(((n, w) for n, w in enumerate(row) if w), key=lambda edge: -edge[1])
        for row in weights.tolist()
    ]
    walk = random_walk(random, 40, seed % 5, how)
    texts, nodes, _ = sampler_of(weights).sample(walk)
    for text in range(4):
        assert set(nodes[texts == text]) == involved(rows, walk, text)

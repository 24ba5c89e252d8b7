"""Algorithm 1 in Cypher against the plain Python one."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.algorithm_1 import SAMPLINGS, edges_read, random_walk
from tests.corpus import made_up, new_project
from textkin_graphstore.corpus import texts
from textkin_graphstore.graph import graphs, hin, sampling
from textkin_schema.keys import uid
from textkin_schema.options.hgat import RELATED_TO, RELATIONSHIPS

#: The number of each type's nodes, and the chance that a text links to one.
TYPES = {"Text": (None, 0.05), "Topic": (3, 0.6), "Entity": (12, 0.12)}


@pytest.fixture(scope="module")
def two_graphs(store):
    """They share their texts, of which five are copies."""
    records = made_up(40)
    project = new_project([*records, *(one | {"id": f"copy {one['id']}"} for one in records[:5])])
    listing = texts.list_texts(store, project.name)
    return [random_graph(store, project, listing, seed) for seed in range(2)]


def random_graph(store, project, listing, seed):
    """Return the graph's id, and for either direction each node's ranked (uid, weight)."""
    random, graph = np.random.default_rng(seed), graphs.begin_graph(store, project.name, "no job")
    edges, nodes = {}, []

    def write(relationship, sources, targets, weights):
        hin.write_edges(store, graph, relationship, sources, targets, csr_array(weights))
        for row, column in zip(*weights.nonzero(), strict=True):
            edges[int(sources[row]), int(targets[column])] = float(weights[row, column])

    def some_weights(shape, chance):
        # There are many ties, and some edges are too light ever to be drawn.
        weights = random.choice(np.array([1e-9, 0.1, 0.7, 1], "f4"), shape)
        return weights * (random.random(shape) < chance)

    for label, (count, chance) in TYPES.items():
        uids = np.array([uid(graph, label, n) for n in range(count)]) if count else listing.uids
        weights = some_weights((len(listing.uids), len(uids)), chance)
        if count:
            hin.write_nodes(store, graph, label, [{"uid": one} for one in uids.tolist()])
        write(RELATIONSHIPS[label], listing.uids, uids, weights if count else np.triu(weights, 1))
        nodes += uids.tolist()
    related = np.triu(some_weights((len(uids),) * 2, 0.3), 1)
    write(RELATED_TO, uids, uids, related + related.T)

    digests = dict(zip(listing.uids.tolist(), listing.digests.tolist(), strict=True))

    def rows(links):
        ranked = sorted(links, key=lambda e: (-links[e], digests.get(e[1], 2**63), e[1]))
        return {node: [(b, links[a, b]) for a, b in ranked if a == node] for node in nodes}

    return graph, {False: rows(edges), True: rows(edges | {e[::-1]: w for e, w in edges.items()})}


def listed(edges):
    return list(zip(edges.sources, edges.targets, edges.weights.tolist(), strict=True))


@pytest.mark.parametrize("how", SAMPLINGS)
@pytest.mark.parametrize(("both_ways", "hops"), [(True, 2), (True, 3), (False, 2), (False, 0)])
def test_only_each_texts_sampled_edges_leave_the_server(store, two_graphs, both_ways, hops, how):
    sizes = []
    for seed in range(6):
        graph, rows = two_graphs[seed % 2][0], two_graphs[seed % 2][1][both_ways]
        walk = random_walk(np.random.default_rng(seed), list(rows), hops, how)
        owners, edges = sampling.sampled_edges(store, graph, walk, both_ways)
        for text in range(4):
            found = [edge for edge, own in zip(listed(edges), owners == text, strict=True) if own]
            expected = edges_read(rows, walk, text)
            assert len(set(found)) == len(found)
            if both_ways:
                found, expected = (
                    {(frozenset(edge[:2]), edge[2]) for edge in some} for some in (found, expected)
                )
            assert set(found) == expected
            sizes.append(len(expected))
    assert max(sizes) > 5 * hops


@pytest.mark.parametrize("both_ways", [False, True])
def test_an_export_is_given_the_ranking_that_draws_count_in(store, two_graphs, both_ways):
    graph, rows = two_graphs[0][0], two_graphs[0][1][both_ways]
    found = sampling.ranked_edges(store, graph, np.array(list(rows)), both_ways)
    assert listed(found) == [(node, *edge) for node, row in rows.items() for edge in row]

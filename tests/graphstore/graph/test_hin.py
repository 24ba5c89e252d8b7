"""Each Cypher walk against a plain Python one."""

import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.corpus import made_up, new_project
from textkin_graphstore.corpus import texts
from textkin_graphstore.graph import graphs, hin
from textkin_schema.keys import uid
from textkin_schema.options.hgat import RELATIONSHIPS


@pytest.fixture(scope="module")
def project():
    return new_project(made_up(30))


def random_graph(store, project, seed):
    """Returns the graph's id, its texts, and its edges as {(source, target): weight}."""
    random = np.random.default_rng(seed)
    graph = graphs.begin_graph(store, project.name, "no job")
    uids = {"Text": texts.list_texts(store, project.name).uids}
    for node_type in ("Word", "Topic"):
        uids[node_type] = np.array([uid(graph, node_type, n) for n in range(4)])
        hin.write_nodes(store, graph, node_type, [{"uid": u} for u in uids[node_type].tolist()])
    edges = {}
    for node_type, targets in uids.items():
        shape = len(uids["Text"]), len(targets)
        links = csr_array(random.random(shape).astype("f4") * (random.random(shape) < 0.12))
        for _ in range(2):  # A repeated write must add nothing.
            hin.write_edges(store, graph, RELATIONSHIPS[node_type], uids["Text"], targets, links)
        for row, column in zip(*links.nonzero(), strict=True):
            edges[uids["Text"][row], targets[column]] = links[row, column]
    return graph, uids["Text"], edges


@pytest.mark.parametrize("seed", range(3))
def test_walks_equal_plain_python(store, project, seed):
    # The graphs of earlier seeds share these texts, and must not show.
    graph, nodes, edges = random_graph(store, project, seed)
    seeds = nodes[[0, 7, 19]]
    reached = set(seeds)
    for hops in range(5):
        assert hin.reach(store, graph, seeds, hops).tolist() == sorted(reached)
        found = hin.edges_from(store, graph, np.array(sorted(reached)))
        expected = sorted((s, t, w) for (s, t), w in edges.items() if s in reached)
        assert sorted(zip(found.sources, found.targets, found.weights, strict=True)) == expected
        reached |= {target for source, target in edges if source in reached}
    assert len(reached) > 10


@pytest.mark.parametrize("seed", range(3, 5))
def test_algorithm_1_equals_plain_python(store, project, seed):
    graph, _, edges = random_graph(store, project, seed)
    seeds = np.array([uid(graph, "Topic", 0), uid(graph, "Word", 1)])
    reached, both_ways = set(seeds), {*edges, *((t, s) for s, t in edges)}
    for hops in range(4):
        found = hin.reach(store, graph, seeds, hops, both_ways=True)
        assert found.tolist() == sorted(reached)
        among = hin.edges_among(store, graph, found)
        expected = sorted(edge for edge in edges if set(edge) <= reached)
        assert sorted(zip(among.sources, among.targets, strict=True)) == expected
        touching = hin.edges_from(store, graph, found, both_ways=True)
        expected = {edge for edge in both_ways if edge[0] in reached}
        assert set(zip(touching.sources, touching.targets, strict=True)) == expected
        reached |= {target for _, target in expected}
    assert len(reached) > 20


def test_deleting_a_graph_leaves_the_others_whole(store, project):
    doomed, nodes, _ = random_graph(store, project, 10)
    kept, _, edges = random_graph(store, project, 11)
    graphs.delete_graph(store, project.name, doomed)
    assert len(hin.edges_from(store, kept, nodes).sources) == len(edges)
    assert not len(hin.edges_from(store, doomed, nodes).sources)
    assert not store.read("MATCH (n) WHERE n.graph = $id OR n.id = $id RETURN n", id=doomed)

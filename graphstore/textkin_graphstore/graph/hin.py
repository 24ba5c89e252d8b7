"""The nodes and edges of a heterogeneous graph, and the k-hop expansion over them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial
from itertools import chain
from typing import Any

import numpy as np
from neo4j import ManagedTransaction
from scipy.sparse import csr_array

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import PAGE
from textkin_graphstore.members import in_pages
from textkin_schema.arrays import Floats, Ints, slices
from textkin_schema.options.hgat import RELATED_TO, RELATIONSHIPS

_ALL = [*RELATIONSHIPS.values(), RELATED_TO]
_LINK = f"-[r:{'|'.join(_ALL)} {{graph: $graph}}]-"

# Labels and types cannot be parameters before Neo4j 5.26, so they are filled in from the above.
_CREATE_NODES = """
UNWIND $nodes AS node
MERGE (n:Textkin {{uid: node.uid}})
SET n:{label}, n += node, n.graph = $graph
"""
# This check makes a repeat harmless, and costs far less than a MERGE of every edge.
_WRITTEN = """
UNWIND $uids AS uid
MATCH (n:Textkin {{uid: uid}}) WHERE EXISTS {{ (n)-[:{type} {{graph: $graph}}]->() }}
RETURN collect(uid)
"""
# A node is looked up once, however many of the edges it has.
_CREATE_EDGES = """
WITH COLLECT {{
    UNWIND range(0, size($uids) - 1) AS place
    OPTIONAL MATCH (n:Textkin {{uid: $uids[place]}})
    RETURN n ORDER BY place
}} AS nodes
UNWIND range(0, size($weights) - 1) AS edge
WITH nodes[$sources[edge]] AS source, nodes[$targets[edge]] AS target, edge
WHERE source IS NOT NULL AND target IS NOT NULL
CREATE (source)-[:{type} {{graph: $graph, weight: $weights[edge]}}]->(target)
"""
# A larger transaction outlives the JVM's young generation, and collecting it doubles the cost.
_EDGES_PER_WRITE = 6000
_CREATE_NODES_BY_TYPE = {kind: _CREATE_NODES.format(label=kind) for kind in RELATIONSHIPS}

# Each round of the reduce adds one hop to a set of distinct nodes. A variable-length pattern
# would visit every path instead, and their number grows with the power of the hops.
_REACH = """
UNWIND $seeds AS uid
MATCH (seed:Textkin {uid: uid})
WITH collect(seed) AS seeds
UNWIND reduce(reached = seeds, hop IN range(1, $hops) | COLLECT {
    UNWIND reached AS node
    UNWIND [node] + [(node)-LINK-(next) | next] AS found
    RETURN DISTINCT found
}) AS node
RETURN collect(node.uid)
"""
_EDGES = """
UNWIND $uids AS uid
MATCH (:Textkin {uid: uid})-LINK-(next)
RETURN collect(uid), collect(next.uid), collect(r.weight)
"""
# Edges are read from the end that they leave, which is never a hub.
_EDGES_AMONG = """
UNWIND $uids AS uid
MATCH (:Textkin {uid: uid})-LINK-(next)
WHERE next.uid IN $members
RETURN collect(uid), collect(next.uid), collect(r.weight)
"""
_CLOSE_TEXTS = """
UNWIND $uids AS uid
MATCH (:Textkin {uid: uid})-[r:SIMILAR_TO {graph: $graph}]->(next)
WHERE r.weight >= $least
RETURN collect(uid), collect(next.uid), collect(r.weight)
"""
_LINKED_ONLY_BY = """
UNWIND $uids AS uid
MATCH (:Textkin {uid: uid})-->(next:Textkin {graph: $graph})
WITH DISTINCT next
WHERE NOT EXISTS { (next)<--(other:Text|RetiredText) WHERE NOT other.uid IN $uids }
RETURN collect(next.uid)
"""


@dataclass(frozen=True)
class Edges:
    """Parallel arrays. A source receives messages from its targets."""

    sources: Ints
    targets: Ints
    weights: Floats


def write_nodes(store: Store, graph: str, label: str, nodes: Sequence[dict[str, Any]]) -> None:
    """Create nodes from their properties, one of which is `uid`."""
    for page in slices(len(nodes), PAGE):
        store.write(_CREATE_NODES_BY_TYPE[label], graph=graph, nodes=nodes[page])


def write_edges(
    store: Store, graph: str, relationship: str, sources: Ints, targets: Ints, links: csr_array
) -> None:
    """Write a matrix whose rows are `sources` and whose columns are `targets`."""
    written, create = (query.format(type=relationship) for query in (_WRITTEN, _CREATE_EDGES))

    def write(tx: ManagedTransaction, rows: Ints) -> None:
        done = tx.run(written, graph=graph, uids=sources[rows].tolist()).value()[0]
        rows = rows[~np.isin(sources[rows], np.array(done, np.int64))]
        edges = links[rows].tocoo()
        ends = np.concatenate([sources[rows[edges.row]], targets[edges.col]])
        uids, places = np.unique(ends, return_inverse=True)
        columns = dict(zip(("sources", "targets"), places.reshape(2, -1).tolist(), strict=True))
        columns |= {"uids": uids.tolist(), "weights": edges.data.tolist()}
        tx.run(create, columns, graph=graph).consume()

    linked = np.flatnonzero(np.diff(links.indptr))
    pages = links.indptr[linked] // _EDGES_PER_WRITE
    for rows in np.split(linked, np.unique(pages, return_index=True)[1])[1:]:
        store.transact(partial(write, rows=rows))


def reach(store: Store, graph: str, seeds: Ints, hops: int, both_ways: bool = False) -> Ints:
    """Return the uids of all nodes within `hops` steps of the seeds, in rising order."""
    query, pages = _directed(_REACH, both_ways), in_pages(seeds, PAGE)
    found = (store.read(query, graph=graph, seeds=page, hops=hops)[0][0] for page in pages)
    return np.unique(np.concatenate([seeds[:0], *(np.array(uids, np.int64) for uids in found)]))


def edges_from(store: Store, graph: str, uids: Ints, both_ways: bool = False) -> Edges:
    """Return the edges that leave one page of nodes, or with `both_ways` those that touch it."""
    return _edges(store.read(_directed(_EDGES, both_ways), graph=graph, uids=uids.tolist()))


def edges_among(store: Store, graph: str, uids: Ints) -> Edges:
    """Return all edges with both ends among these nodes."""
    query, members = _directed(_EDGES_AMONG, both_ways=False), uids.tolist()
    pages = in_pages(uids, PAGE)
    return _edges([store.read(query, graph=graph, uids=p, members=members)[0] for p in pages])


def close_texts(store: Store, graph: str, uids: Ints, least: float) -> Edges:
    """Return the SIMILAR_TO edges of these texts that have at least this cosine."""
    pages = in_pages(uids, PAGE)
    return _edges([store.read(_CLOSE_TEXTS, graph=graph, uids=p, least=least)[0] for p in pages])


def linked_only_by(store: Store, graph: str, texts: Ints) -> Ints:
    """Return the words, topics, entities and attributes that only these texts link to."""
    return np.array(store.read(_LINKED_ONLY_BY, graph=graph, uids=texts.tolist())[0][0], np.int64)


def _directed(query: str, both_ways: bool) -> str:
    return query.replace("-LINK-", _LINK if both_ways else f"{_LINK}>")


def _edges(pages: Sequence[Sequence[list[Any]]]) -> Edges:
    sources, targets, weights = (list(chain(*(page[n] for page in pages))) for n in range(3))
    return Edges(
        np.array(sources, np.int64), np.array(targets, np.int64), np.array(weights, np.float32)
    )

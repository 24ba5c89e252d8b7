"""The nodes and edges of a heterogeneous graph, and the k-hop expansion over them."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textkin.graphstore.connection import Store
from textkin.graphstore.texts import PAGE
from textkin.schema.arrays import Floats, Ints

#: The relationship that leads from a text to each node type.
RELATIONSHIPS = {"Text": "SIMILAR_TO", "Word": "USES", "Topic": "ABOUT"}

_ANY_RELATIONSHIP = "|".join(RELATIONSHIPS.values())

_EDGES_PER_WRITE = 30_000

# Labels and types cannot be parameters before Neo4j 5.26, so they are filled in from the above.
_CREATE_NODES = """
UNWIND $nodes AS node
MERGE (n:Textkin {{uid: node.uid}})
SET n:{label}, n += node, n.graph = $graph
"""
# The check makes a repeat harmless, and costs far less than a MERGE of every edge.
_CREATE_EDGES = """
UNWIND $rows AS row
MATCH (t:Textkin {{uid: row[0]}})
WHERE NOT EXISTS {{ (t)-[:{type} {{graph: $graph}}]->() }}
UNWIND range(0, size(row[1]) - 1) AS i
MATCH (n:Textkin {{uid: row[1][i]}})
CREATE (t)-[:{type} {{graph: $graph, weight: row[2][i]}}]->(n)
"""
_CREATE_NODES_BY_TYPE = {kind: _CREATE_NODES.format(label=kind) for kind in RELATIONSHIPS}
_CREATE_EDGES_BY_TYPE = {kind: _CREATE_EDGES.format(type=t) for kind, t in RELATIONSHIPS.items()}

# Each round of the reduce adds one hop to a set of distinct nodes. A variable-length pattern
# would visit every path instead, and their number grows with the power of the hops.
_REACH = """
UNWIND $seeds AS uid
MATCH (seed:Textkin {uid: uid})
WITH collect(seed) AS seeds
UNWIND reduce(reached = seeds, hop IN range(1, $hops) | COLLECT {
    UNWIND reached AS node
    UNWIND [node] + [(node)-[:RELATIONSHIPS {graph: $graph}]->(next) | next] AS found
    RETURN DISTINCT found
}) AS node
RETURN collect(node.uid)
""".replace("RELATIONSHIPS", _ANY_RELATIONSHIP)
_EDGES = """
UNWIND $uids AS uid
MATCH (:Textkin {uid: uid})-[r:RELATIONSHIPS {graph: $graph}]->(next)
RETURN collect(uid), collect(next.uid), collect(r.weight)
""".replace("RELATIONSHIPS", _ANY_RELATIONSHIP)


@dataclass(frozen=True)
class Edges:
    """Parallel arrays. A source receives messages from its targets."""

    sources: Ints
    targets: Ints
    weights: Floats


def write_nodes(store: Store, graph: str, node_type: str, nodes: Sequence[dict[str, Any]]) -> None:
    """Create nodes from their properties, one of which is `uid`."""
    for start in range(0, len(nodes), PAGE):
        store.write(
            _CREATE_NODES_BY_TYPE[node_type], graph=graph, nodes=nodes[start : start + PAGE]
        )


def write_edges(
    store: Store, graph: str, target_type: str, sources: Ints, targets: Ints, links: csr_array
) -> Iterator[int]:
    """Write a matrix whose rows are `sources` and whose columns are `targets`.

    Yields the number of edges in each transaction, as it is committed.
    """
    rows: list[tuple[int, list[int], list[float]]] = []
    written = 0
    ends = links.indptr.tolist()
    for source, start, end in zip(sources.tolist(), ends, ends[1:], strict=False):
        if start < end:
            linked = targets[links.indices[start:end]]
            rows.append((source, linked.tolist(), links.data[start:end].tolist()))
        if rows and (end - written >= _EDGES_PER_WRITE or end == links.nnz):
            store.write(_CREATE_EDGES_BY_TYPE[target_type], graph=graph, rows=rows)
            yield end - written
            rows, written = [], end


def reach(store: Store, graph: str, seeds: Ints, hops: int) -> Ints:
    """The uids of all nodes within `hops` steps of the seeds, in rising order."""
    pages = (seeds[start : start + PAGE].tolist() for start in range(0, len(seeds), PAGE))
    found = (store.read(_REACH, graph=graph, seeds=page, hops=hops)[0][0] for page in pages)
    return np.unique(np.concatenate([seeds[:0], *(np.array(uids, np.int64) for uids in found)]))


def edges_from(store: Store, graph: str, uids: Ints) -> Edges:
    """All edges that leave these nodes. A page of them should be asked for at a time."""
    sources, targets, weights = store.read(_EDGES, graph=graph, uids=uids.tolist())[0]
    return Edges(
        np.array(sources, np.int64), np.array(targets, np.int64), np.array(weights, np.float32)
    )

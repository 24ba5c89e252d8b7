"""Runs the HGAT paper's Algorithm 1 in the server, so that only the sampled edges leave it."""

import re
from typing import Any

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.graph.hin import Edges
from textkin_schema.arrays import Ints
from textkin_schema.options.hgat import RELATED_TO, RELATIONSHIPS
from textkin_schema.walk import (
    ATTEMPTS_PER_EDGE,
    INCREMENT,
    MULTIPLIER,
    PRIME,
    ROUNDS,
    STRIDE,
    Walk,
)

_LINK = f"[r:{'|'.join([*RELATIONSHIPS.values(), RELATED_TO])} {{graph: $graph}}]"

# A text's uid depends on its project, so ties go by its digest first. Related entities are linked
# in both directions, and count once.
_RANKED = f"""COLLECT {{
    MATCH (node)-{_LINK}ARROW(other)
    WHERE NOT (r:{RELATED_TO} AND endNode(r) = node)
    RETURN [other, r.weight] ORDER BY r.weight DESC, other.digest, other.uid
}}"""
_START = """\
UNWIND $starts AS given
MATCH (node:Textkin {uid: given[1]})
WITH given[0] AS text, node, 0 AS hop, given[2] AS seed
"""
# These are lines 5 to 16, and a hub is ranked once however many texts visit it. The clauses are
# repeated for each hop, since in a `reduce` every sorted edge would be charged for all visits.
_HOP = f"""\
WITH node, collect([text, hop, seed]) AS visits, max(hop) AS latest
WITH node, visits, CASE WHEN latest < TAKEN THEN [] ELSE {_RANKED} END AS ranked
UNWIND visits AS visit
WITH node, ranked, size(ranked) AS n, visit[0] AS text, visit[1] AS hop, visit[2] AS seed
WITH node, ranked, text, hop, seed, CASE
    WHEN hop < TAKEN THEN []
    WHEN $sampling = 'top-k' OR n <= $size THEN range(0, n - 1)[..$size]
    ELSE COLLECT {{
        UNWIND range(1, {ATTEMPTS_PER_EDGE} * n) AS attempt
        WITH reduce(x = seed + attempt, i IN range(1, {ROUNDS}) |
                    (x * x + {INCREMENT}) % {PRIME}) AS roll
        WHERE $sampling = 'random'
           OR roll * {MULTIPLIER} % {PRIME} * ranked[0][1] < {PRIME} * ranked[roll % n][1]
        RETURN DISTINCT roll % n LIMIT $size
    }} END AS places
UNWIND [[node, hop, seed]] + [place IN places |
    [ranked[place][0], hop + 1, (seed * {MULTIPLIER} + place * {STRIDE}) % {PRIME}]] AS found
WITH text, found[0] AS node, min(found[1..]) AS earliest
WITH text, node, earliest[0] AS hop, earliest[1] AS seed
"""
# This is line 17, less the edges that lie too far out for the network to read. Edges are found
# from the end that they leave, which is never a hub.
_AMONG = f"""\
WITH text, collect(node) AS members, collect(CASE hop WHEN 0 THEN node END) AS shared
UNWIND reduce(links = [], layer IN range(1, $depth) | COLLECT {{
    WITH shared + [one IN links | startNode(one)] + [one IN links | endNode(one)] AS near
    UNWIND members AS member
    WITH member, near WHERE $both_ways OR member IN near
    MATCH (member)-{_LINK}->(other)
    WHERE (member IN near AND other IN members) OR ($both_ways AND other IN near)
    RETURN r
}}) AS link
WITH text, startNode(link) AS source, link, endNode(link) AS target
"""
_AS_LISTS = "RETURN collect(text), collect(source.uid), collect(target.uid), collect(link.weight)"
_AS_GRAPH = "RETURN source, link, target"
_RANKINGS = f"""
UNWIND $uids AS uid
MATCH (node:Textkin {{uid: uid}})
WITH uid, {_RANKED} AS ranked
RETURN uid, [edge IN ranked | edge[0].uid], [edge IN ranked | edge[1]]
"""


def sampled_edges(store: Store, graph: str, walk: Walk, both_ways: bool) -> tuple[Ints, Edges]:
    """Return the edges of each text's subgraph, and whose they are. The walk's nodes are uids."""
    query = _walk_query(walk.hops, both_ways) + _AS_LISTS
    texts, *edges = store.read(query, **_parameters(graph, walk, both_ways))[0]
    return np.array(texts, np.int64), _edges(*edges)


def shown_query(graph: str, walk: Walk, both_ways: bool) -> str:
    """Return the query of `sampled_edges` with its parameters filled in, for a person to run."""
    assert graph.isalnum()
    values, query = _parameters(graph, walk, both_ways), _walk_query(walk.hops, both_ways)
    # Python's numbers, lists, plain strings and Booleans are all valid Cypher.
    return re.sub(r"\$(\w+)", lambda name: repr(values[name[1]]), query + _AS_GRAPH)


def ranked_edges(store: Store, graph: str, uids: Ints, both_ways: bool) -> Edges:
    """Return the edges of one page of nodes, each node's in the order that a draw counts in."""
    found = store.read(_directed(_RANKINGS, both_ways), graph=graph, uids=uids.tolist())
    return _edges(
        [uid for uid, targets, _ in found for _ in targets],
        [target for _, targets, _ in found for target in targets],
        [weight for _, _, weights in found for weight in weights],
    )


def _walk_query(hops: int, both_ways: bool) -> str:
    steps = (_HOP.replace("TAKEN", str(taken)) for taken in range(hops))
    return _directed("".join([_START, *steps, _AMONG]), both_ways)


def _directed(query: str, both_ways: bool) -> str:
    return query.replace("ARROW", "-" if both_ways else "->")


def _parameters(graph: str, walk: Walk, both_ways: bool) -> dict[str, Any]:
    return {
        "starts": np.column_stack([walk.texts, walk.nodes, walk.seeds]).tolist(),
        "graph": graph,
        "sampling": walk.sampling,
        "size": walk.size,
        "depth": walk.depth,
        "both_ways": both_ways,
    }


def _edges(sources: list[int], targets: list[int], weights: list[float]) -> Edges:
    return Edges(
        np.array(sources, np.int64), np.array(targets, np.int64), np.array(weights, np.float32)
    )

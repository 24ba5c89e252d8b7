"""Fetches small parts of a graph as py2neo objects, for notebooks. Nothing else uses py2neo.

py2neo is no longer maintained. Paths and relationships make it send further queries of its own, so
the queries here return only nodes and plain values. The result is a copy, bound to no database.
"""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Any

import py2neo

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import text_key
from textkin_graphstore.server import launcher
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.records.explanation import Explanation

if TYPE_CHECKING:
    import networkx
    import pandas

MOST_HOPS = 3

_TEXT = "MATCH (t:Textkin {key: $key}) RETURN t.uid"
_NEXT_HOP = """
UNWIND $uids AS uid
MATCH (:Textkin {uid: uid})-[{graph: $graph}]->(next:Textkin)
RETURN DISTINCT next.uid
"""
_NODES = """
UNWIND $uids AS uid
MATCH (n:Textkin {uid: uid})
UNWIND [n] + [(n)-[:LABELED]->(label) | label] AS node
RETURN DISTINCT node
"""
_EDGES = """
UNWIND $uids AS uid
MATCH (:Textkin {uid: uid})-[r]->(next:Textkin)
WHERE next.uid IN $uids AND (r.graph = $graph OR r:LABELED|NEXT)
RETURN uid, type(r), next.uid, properties(r)
"""
_FAULTS = (OSError, py2neo.ConnectionUnavailable, py2neo.ConnectionBroken, py2neo.Neo4jError)
_EDGE_COLUMNS = ["source", "source_kind", "type", "target", "target_kind"]


class Subgraph(py2neo.Subgraph):  # type: ignore[misc]
    """This py2neo Subgraph can also be converted to pandas and NetworkX."""

    def to_data_frame(self) -> "pandas.DataFrame":
        """Return a row for each relationship, with its ends' names and kinds and its properties."""
        try:
            import pandas
        except ImportError:
            raise TextkinError("A data frame needs pandas. Run `pip install pandas`.") from None
        rows = [
            dict(zip(_EDGE_COLUMNS, _ends(link), strict=True))
            # A LABELED edge has a `source` of its own.
            | {f"edge_{key}" if key in _EDGE_COLUMNS else key: link[key] for key in link}
            for link in self.relationships
        ]
        frame = pandas.DataFrame(rows, columns=None if rows else _EDGE_COLUMNS)
        return frame.sort_values(_EDGE_COLUMNS, ignore_index=True)

    def to_networkx(self) -> "networkx.MultiDiGraph[Any]":
        """Return a graph with nodes keyed by uid and edges keyed by their type."""
        import networkx

        graph: networkx.MultiDiGraph[Any] = networkx.MultiDiGraph()
        for node in self.nodes:
            # An Attribute's own `kind` is its column, which its caption has too.
            own = {**node, "kind": _kind(node), "caption": _caption(node)}
            graph.add_nodes_from([(node["uid"], own)])
        for link in self.relationships:
            graph.add_edge(
                link.start_node["uid"], link.end_node["uid"], type(link).__name__, **link
            )
        return graph


def around(store: Store, project: str, text_id: str, graph: str, hops: int) -> Subgraph | None:
    """Return the nodes within `hops` of a text, with their labels and all edges among them.

    The result is None if the text has no edges in this graph.
    """
    if not isinstance(hops, int) or not 0 <= hops <= MOST_HOPS:
        raise InputError(f"A subgraph reaches 0 to {MOST_HOPS} hops, not {hops!r}.")
    with _reading(store) as database:
        uids = {row[0] for row in database.query(_TEXT, {"key": text_key(project, text_id)})}
        if not _next_hop(database, uids, graph):
            return None
        for _ in range(hops):
            uids |= _next_hop(database, uids, graph)
        nodes, links = _among(database, uids, graph)
    return Subgraph(nodes.values(), links)


def of_evidence(store: Store, explanation: Explanation, graph: str) -> Subgraph:
    """Return the evidence and its edges, around a Prediction node that is not in the store."""
    answer = explanation.prediction
    centre = py2neo.Node("Prediction", uid=0, body=answer.text, label=explanation.label)
    stored = [(int(piece.node), piece) for piece in explanation.evidence if piece.node]
    with _reading(store) as database:
        nodes, links = _among(database, (uid for uid, _ in stored), graph)
    # A word can come twice, and py2neo keeps one edge of a type between two nodes.
    strongest = dict(sorted(stored, key=lambda pair: abs(pair[1].effect)))
    links += [
        py2neo.Relationship(centre, "EVIDENCE", nodes[uid], effect=e.effect, attention=e.attention)
        for uid, e in strongest.items()
        if uid in nodes
    ]
    return Subgraph([centre, *nodes.values()], links)


def _next_hop(database: Any, uids: set[int], graph: str) -> set[int]:
    return {row[0] for row in database.query(_NEXT_HOP, {"uids": list(uids), "graph": graph})}


def _among(database: Any, uids: Iterable[int], graph: str) -> tuple[dict[int, Any], list[Any]]:
    nodes = {}
    for (node,) in database.query(_NODES, {"uids": list(uids)}):
        nodes[node["uid"]] = py2neo.Node(*(set(node.labels) - {"Textkin"}))
        # A column may have any name, so the properties cannot be keyword arguments.
        nodes[node["uid"]].update(dict(node))
    edges = database.query(_EDGES, {"uids": list(nodes), "graph": graph})
    return nodes, [
        py2neo.Relationship(nodes[a], kind, nodes[b], **own) for a, kind, b, own in edges
    ]


@contextmanager
def _reading(store: Store) -> Iterator[Any]:
    """Open a py2neo connection, whose `query` method runs in read mode."""
    given = launcher.credentials(store.settings)
    password = given.password.get_secret_value() if given.password else ""
    # py2neo's routing predates Neo4j 5, and any member of a cluster can read.
    uri = given.uri.replace("neo4j", "bolt", 1) if given.uri.startswith("neo4j") else given.uri
    try:
        database = py2neo.Graph(uri, name=given.database, auth=(given.user, password))
        try:
            yield database
        finally:
            database.service.connector.close()
    except _FAULTS as error:
        raise TextkinError(f"py2neo could not read from Neo4j: {error}") from error


def _ends(link: Any) -> list[str]:
    start, end = link.start_node, link.end_node
    return [_caption(start), _kind(start), type(link).__name__, _caption(end), _kind(end)]


def _kind(node: Any) -> str:
    return ":".join(sorted(node.labels))


def _caption(node: Any) -> str:
    return str(node["body"] or node["name"] or node["word"] or f"{node['kind']}: {node['value']}")

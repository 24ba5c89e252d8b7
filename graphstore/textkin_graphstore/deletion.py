"""Deletes nodes of any kind in small transactions, however many edges or chunks they have."""

from textkin_graphstore.connection import Store
from textkin_graphstore.members import Uids, in_pages
from textkin_schema.progress import report_progress

NODES_PER_WRITE = 2000
EDGES_PER_WRITE = 20_000
_ATTACHED_PER_WRITE = 8

_DELETE_ATTACHED = """
UNWIND $uids AS uid
MATCH (:Textkin {uid: uid})-[:STORED_IN|HAS_PART]->(attached:Textkin)
WITH attached LIMIT $limit
DETACH DELETE attached
RETURN count(*)
"""
_DELETE_EDGES = """
UNWIND $uids AS uid
MATCH (:Textkin {uid: uid})-[r]-()
WITH DISTINCT r LIMIT $limit
DELETE r
RETURN count(*)
"""
_DELETE_NODES = "UNWIND $uids AS uid MATCH (n:Textkin {uid: uid}) DETACH DELETE n"
_DELETE_COUNTED = """
UNWIND $uids AS uid
MATCH (n:Textkin {uid: uid})
WITH n, CASE WHEN n:Text THEN n.project END AS project
DETACH DELETE n
WITH project, count(*) AS deleted
MATCH (p:Project:Textkin {name: project})
SET p.texts = p.texts - deleted
"""


def delete_nodes(store: Store, uids: Uids, stage: str | None = None) -> None:
    """Delete nodes after their chunks and edges, so that an interrupted call can be repeated."""
    for number, page in enumerate(in_pages(uids, NODES_PER_WRITE)):
        if stage:
            report_progress(stage, number * NODES_PER_WRITE, len(uids))
        _detach(store, page)
        store.write(_DELETE_NODES, uids=page)


def delete_together(store: Store, uids: Uids) -> None:
    """Detach nodes, then delete them all and lower their project's text count in one write."""
    for page in in_pages(uids, NODES_PER_WRITE):
        _detach(store, page)
    store.write(_DELETE_COUNTED, uids=[int(node) for node in uids])


def _detach(store: Store, uids: list[int]) -> None:
    store.write_in_rounds(_DELETE_ATTACHED, _ATTACHED_PER_WRITE, uids=uids)
    store.write_in_rounds(_DELETE_EDGES, EDGES_PER_WRITE, uids=uids)

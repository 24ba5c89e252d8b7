"""Finds a project's nodes, whatever their kind, and deletes them in small transactions.

Each of our nodes has a `project`, or a `graph` of that project, or hangs on such a node as a Chunk
or a Part. The Project node itself is not counted as a member.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from textkin_graphstore.connection import Store
from textkin_schema.arrays import Ints
from textkin_schema.progress import report_progress

Uids = Ints | Sequence[int]

UIDS_PER_READ = 200_000

# No index leads from a project to all of its nodes, so this is one pass along the uids.
_OF_PROJECT = """
MATCH (n:Textkin)
USING INDEX SEEK n:Textkin(uid)
WHERE n.uid >= $start AND n.project = $project AND none(l IN labels(n) WHERE l IN $without)
WITH n.uid AS uid ORDER BY uid LIMIT $limit
RETURN collect(uid)
"""
_OF_GRAPHS = "UNWIND $graphs AS graph MATCH (n:Textkin {graph: graph}) RETURN collect(n.uid)"
_PRESENT = "UNWIND $uids AS uid MATCH (:Textkin {uid: uid}) RETURN collect(uid)"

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


def of_project(store: Store, project: str, without: Sequence[str]) -> Ints:
    """Return the sorted uids of the project's nodes that have none of the labels `without`."""
    pages, start = [], -(2**63)
    while True:
        asked = {"project": project, "without": without, "start": start, "limit": UIDS_PER_READ}
        found = store.read(_OF_PROJECT, **asked)[0][0]
        pages.append(np.array(found, np.int64))
        if len(found) < UIDS_PER_READ:
            return np.concatenate(pages)
        start = found[-1] + 1


def of_graphs(store: Store, graphs: Sequence[str]) -> Ints:
    """Return the sorted uids of the nodes that belong to one of these graphs."""
    return np.sort(np.array(store.read(_OF_GRAPHS, graphs=graphs)[0][0], np.int64))


def present(store: Store, uids: Uids) -> Ints:
    """Return the uids, among these, that belong to a stored node."""
    pages = (store.read(_PRESENT, uids=page)[0][0] for page in in_pages(uids, 20_000))
    return np.array([node for page in pages for node in page], np.int64)


def in_pages(uids: Uids, size: int) -> Iterator[list[int]]:
    """Split 64-bit keys into lists of plain integers, which a query takes as a parameter."""
    return (np.asarray(uids[start : start + size]).tolist() for start in range(0, len(uids), size))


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

"""Finds a project's nodes, whatever their kind.

Each of our nodes has a `project`, or a `graph` of that project, or hangs on such a node as a Chunk
or a Part. The Project node itself is not counted as a member.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from textkin_graphstore.connection import Store
from textkin_schema.arrays import Ints

Uids = Ints | Sequence[int]

UIDS_PER_READ = 200_000

# No index leads from a project to all of its nodes, so this is one pass along the uids.
_OF_PROJECT = """
MATCH (n:Textkin)
USING INDEX n:Textkin(uid)
WHERE n.uid >= $start AND n.project = $project AND none(l IN labels(n) WHERE l IN $without)
WITH n.uid AS uid ORDER BY uid LIMIT $limit
RETURN collect(uid)
"""
_OF_GRAPHS = "UNWIND $graphs AS graph MATCH (n:Textkin {graph: graph}) RETURN collect(n.uid)"
_PRESENT = "UNWIND $uids AS uid MATCH (:Textkin {uid: uid}) RETURN collect(uid)"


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

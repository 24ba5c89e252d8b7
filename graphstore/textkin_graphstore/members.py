"""Finds a project's nodes, whatever their kind.

Each of our nodes has a `project`, or a `graph` of that project, or hangs on such a node as a Chunk
or a Part. The Project node itself is apart from them all.
"""

from collections.abc import Iterator, Sequence

import numpy as np

from textkin_graphstore.connection import Store
from textkin_schema.arrays import Ints

_UIDS_PER_READ = 200_000

# No index leads from a project to all of its nodes, so this is one pass along the uids.
_OF_PROJECT = """
MATCH (n:Textkin)
USING INDEX n:Textkin(uid)
WHERE n.uid >= $start AND n.project = $project AND none(l IN labels(n) WHERE l IN $without)
WITH n.uid AS uid ORDER BY uid LIMIT $limit
RETURN collect(uid)
"""
_OF_GRAPH = "MATCH (n:Textkin {graph: $graph}) RETURN collect(n.uid)"
_PRESENT = "UNWIND $uids AS uid MATCH (:Textkin {uid: uid}) RETURN collect(uid)"


def of_project(store: Store, project: str, without: Sequence[str]) -> Ints:
    """The rising uids of the nodes that carry this `project` and none of the labels `without`."""
    pages, start = [], -(2**63)
    while True:
        asked = {"project": project, "without": without, "start": start, "limit": _UIDS_PER_READ}
        found = store.read(_OF_PROJECT, **asked)[0][0]
        pages.append(np.array(found, np.int64))
        if len(found) < _UIDS_PER_READ:
            return np.concatenate(pages)
        start = found[-1] + 1


def of_graphs(store: Store, graphs: Sequence[str]) -> Ints:
    """The rising uids of the nodes that carry one of these as their `graph`."""
    found = (store.read(_OF_GRAPH, graph=graph)[0][0] for graph in graphs)
    return np.sort(np.concatenate([np.empty(0, np.int64), *(np.array(f, np.int64) for f in found)]))


def present(store: Store, uids: Ints) -> Ints:
    """Those of the uids that some node has."""
    found = (store.read(_PRESENT, uids=page)[0][0] for page in in_pages(uids, 20_000))
    return np.concatenate([uids[:0], *(np.array(page, np.int64) for page in found)])


def in_pages(uids: Ints, size: int) -> Iterator[list[int]]:
    return (uids[start : start + size].tolist() for start in range(0, len(uids), size))

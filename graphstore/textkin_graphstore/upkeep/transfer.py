"""Reads a project out as pages and writes pages back in, whatever kinds of node it has."""

import logging
import math
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from neo4j import ManagedTransaction

from textkin_graphstore import members, projects
from textkin_graphstore.connection import Store
from textkin_graphstore.graph import graphs
from textkin_graphstore.model import trained
from textkin_graphstore.server.faults import require_room
from textkin_schema.arrays import Ints
from textkin_schema.errors import TextkinError
from textkin_schema.progress import report_progress
from textkin_schema.records.backup import NAME, Edges, Nodes, Page, Properties

logger = logging.getLogger("textkin.graphstore")

#: Nodes with these labels are work in progress, which means nothing in another store.
PASSING = ("Job", "Part", "DraftModel", "Checkpoint", "Hold")

NODES_PER_READ = 2000
EDGES_PER_READ = 20_000
BYTES_PER_PAGE = 8 << 20

_NODES = """
UNWIND $uids AS uid
MATCH (n:Textkin {uid: uid})
RETURN labels(n), properties(n), COUNT { (n)-->() },
       COLLECT { MATCH (n)-[:STORED_IN]->(c:Textkin) RETURN c.uid }
"""
_EDGES = """
UNWIND $uids AS uid
MATCH (:Textkin {uid: uid})-[r]->(target:Textkin)
WHERE abs(target.uid % $slices) = $slice AND type(r) <> 'STORED_IN'
  AND (r.graph IS NULL OR r.graph IN $graphs)
  AND (type(r) <> 'PREDICTED' OR r.model IN $models)
RETURN type(r), collect(uid), collect(target.uid), collect(properties(r))
"""
# Labels and types cannot be parameters, so they are formatted in. `Page` admits only plain names.
_CREATE_NODES = "UNWIND $rows AS row CREATE (n:Textkin{labels}) SET n = row"
_CREATE_CHUNKS = """
MATCH (owner:Textkin {{uid: $owner}})
UNWIND $rows AS row
CREATE (owner)-[:STORED_IN]->(n:Textkin{labels})
SET n = row
"""
_CREATE_EDGES = """
UNWIND range(0, size($sources) - 1) AS i
MATCH (source:Textkin {{uid: $sources[i]}})
MATCH (target:Textkin {{uid: $targets[i]}})
CREATE (source)-[r:`{type}`]->(target)
SET r = $rows[i]
"""
_BEGIN = """
CREATE (p:Textkin:Project)
SET p = $properties, p.unfinished = 'restore', p.backup = $backup, p.pages_restored = 1
"""
_RESTORED = "MATCH (p:Textkin {uid: $uid, backup: $backup}) RETURN p.pages_restored"
_COUNT_PAGE = """
MATCH (p:Textkin {uid: $uid, pages_restored: $number})
SET p.pages_restored = $number + 1
RETURN p.uid
"""
_END = "MATCH (p:Textkin {uid: $uid}) REMOVE p.unfinished, p.backup, p.pages_restored"


def read_pages(store: Store, project: str) -> Iterator[Page]:
    """Yield the Project node first, each other node after its owner, and the edges last."""
    found = graphs.list_graphs(store, project)
    published = [graph.id for graph in found if graph.published]
    drafts = [graph.id for graph in found if not graph.published]
    skipped = [*map(graphs.graph_uid, drafts), *members.of_graphs(store, drafts).tolist()]
    of_graphs = members.of_graphs(store, published)
    own = np.setdiff1d(members.of_project(store, project, PASSING), of_graphs)
    own = np.setdiff1d(own, np.array(skipped, np.int64))
    groups = np.array([projects.project_uid(project)], np.int64), own, of_graphs
    models = trained.all_numbers(store, project)
    return _Reading(store, published, models).pages(groups)


@dataclass
class _Reading:
    store: Store
    graphs: list[str]
    models: list[int]

    def pages(self, groups: tuple[Ints, ...]) -> Iterator[Page]:
        uids = np.concatenate(groups)
        degrees, done = np.empty(len(uids), np.int64), 0
        for group in groups:
            for page in members.in_pages(group, NODES_PER_READ):
                report_progress("Copying nodes", done, len(uids))
                found = self._read(page)
                degrees[done : done + len(page)] = [found[uid][2] for uid in page]
                done += len(page)
                yield from _node_pages(found)
                for owner, (_, _, _, chunks) in found.items():
                    for chunk in chunks:
                        yield from _node_pages(self._read([chunk]), owner)
        yield from self._edge_pages(uids[degrees > 0], degrees[degrees > 0], np.sort(uids))

    def _read(self, uids: list[int]) -> dict[int, Any]:
        found = {record[1].get("uid"): record for record in self.store.read(_NODES, uids=uids)}
        if found.keys() != set(uids):
            raise TextkinError("The project changed while it was copied. Repeat the command.")
        return found

    def _edge_pages(self, sources: Ints, degrees: Ints, kept: Ints) -> Iterator[Edges]:
        ends, start = degrees.cumsum(), 0
        while start < len(sources):
            before = int(ends[start] - degrees[start])
            report_progress("Copying edges", before, int(ends[-1]))
            stop = max(start + 1, int(np.searchsorted(ends, before + EDGES_PER_READ, "right")))
            # A hub with more edges than one read takes is alone, and is read in slices.
            slices = math.ceil((ends[stop - 1] - before) / EDGES_PER_READ)
            for piece in range(slices):
                asked = {"uids": sources[start:stop].tolist(), "slices": slices, "slice": piece}
                for found in self.store.read(
                    _EDGES, graphs=self.graphs, models=self.models, **asked
                ):
                    if _is_plain(found[0]):
                        yield _within(kept, *found)
            start = stop


def _within(
    kept: Ints, kind: str, sources: list[int], targets: list[int], properties: list[Properties]
) -> Edges:
    wanted = np.array(targets, np.int64)
    rows = np.flatnonzero(kept[np.searchsorted(kept, wanted) % len(kept)] == wanted).tolist()
    return Edges(
        type=kind,
        sources=[sources[row] for row in rows],
        targets=[targets[row] for row in rows],
        properties=[properties[row] for row in rows],
    )


def _node_pages(found: dict[int, Any], owner: int | None = None) -> Iterator[Nodes]:
    by_labels = defaultdict(list)
    for labels, properties, *_ in found.values():
        by_labels[tuple(sorted(labels))].append(properties)
    for labels, nodes in by_labels.items():
        names = [label for label in labels if label != "Textkin" and _is_plain(label)]
        start = size = 0
        for end, node in enumerate(nodes, 1):
            size += sum(len(v) for v in node.values() if isinstance(v, str | bytes | list))
            if size > BYTES_PER_PAGE or end == len(nodes):
                yield Nodes(labels=names, owner=owner, properties=nodes[start:end])
                start, size = end, 0


def _is_plain(name: str) -> bool:
    if not (plain := NAME.fullmatch(name)):
        logger.warning("%r is no label or type of textkin's, and is left out.", name)
    return bool(plain)


def pages_restored(store: Store, project: str, backup: str) -> int:
    """Count the pages that an interrupted restore of the backup with this checksum wrote."""
    found = store.read(_RESTORED, uid=projects.project_uid(project), backup=backup)
    return int(found[0][0]) if found else 0


def write_page(store: Store, project: str, backup: str, number: int, page: Page) -> None:
    """Write a page and count it in one transaction, so that it is never written twice."""

    def write(tx: ManagedTransaction) -> None:
        if not number:
            tx.run(_BEGIN, properties=page.properties[0], backup=backup).consume()
            return
        if not tx.run(_COUNT_PAGE, uid=projects.project_uid(project), number=number).value():
            raise TextkinError(f"Another command has changed project {project!r}. Restore again.")
        if isinstance(page, Edges):
            query = _CREATE_EDGES.format(type=page.type)
            ends: dict[str, Any] = {"sources": page.sources, "targets": page.targets}
        else:
            query = _CREATE_NODES if page.owner is None else _CREATE_CHUNKS
            query = query.format(labels="".join(f":`{label}`" for label in page.labels))
            ends = {"owner": page.owner}
        tx.run(query, ends, rows=page.properties).consume()

    require_room(store.settings)
    store.transact(write)


def end_restore(store: Store, project: str) -> None:
    store.write(_END, uid=projects.project_uid(project))

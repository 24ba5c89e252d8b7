"""Writes a project to one file as it was at one moment, and checks and restores such a file."""

import json
import logging
from array import array
from collections.abc import Callable
from datetime import UTC, datetime
from importlib.metadata import version
from pathlib import Path

import numpy as np

from textkin.files import destination
from textkin.upkeep import archive
from textkin.upkeep.archive import Archive
from textkin.upkeep.deletion import wipe_project
from textkin_graphstore import layout, members, projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.graph import graphs
from textkin_graphstore.model import trained
from textkin_graphstore.server.faults import require_room
from textkin_graphstore.upkeep import transfer
from textkin_schema.arrays import Ints
from textkin_schema.errors import InputError
from textkin_schema.progress import report_progress
from textkin_schema.records.backup import Edges, Nodes, Properties
from textkin_schema.records.reports import ModelInfo
from textkin_schema.records.upkeep import BackupInfo
from textkin_workers.runner.holding import ALL_JOBS, WRITING_JOBS, holding

logger = logging.getLogger(__name__)

#: This is told what the backup holds, and says whether it may replace the project of that name.
ConfirmReplace = Callable[[BackupInfo], bool]

_NEVER_RESTORED = {*transfer.PASSING, "StoreFormat", "Project"}


def back_up(store: Store, project: str, out: Path, force: bool) -> BackupInfo:
    if str(out) == "-":
        raise InputError("A backup cannot go to standard output. Give --out the name of a file.")
    try:
        # Unlike predictions, an earlier backup cannot be made again.
        if out.is_file() and not force:
            raise InputError(f"{out} exists. Choose another --out, or replace it with --force.")
        with (
            destination.replacing(
                out, force=force, ledger=store.settings.ledger, private=True
            ) as file,
            archive.writing(file) as writer,
            holding(store, project, "a backup", WRITING_JOBS, patient=True),
        ):
            for page in transfer.read_pages(store, project):
                writer.add(page)
            info = _describe(store, project, writer.pages)
            writer.describe(info)
    except OSError as error:
        raise destination.cannot_write(out, error) from error
    return info


def _describe(store: Store, project: str, pages: int) -> BackupInfo:
    count, labelled = texts.count_texts(store, project)
    return BackupInfo(
        format=archive.FORMAT_VERSION,
        store_format=layout.format_version(),
        release=version("textkin"),
        created=datetime.now(UTC),
        project=project,
        texts=count,
        labelled=labelled,
        models=trained.all_numbers(store, project),
        pages=pages,
    )


def check(archive: Archive) -> "Contents":
    """Read every page, and make sure that together they are one project and nothing else."""
    contents = Contents(archive.info)
    with archive.checking():
        for number in range(archive.info.pages):
            report_progress("Checking the backup", number, archive.info.pages)
            page = archive.page(number)
            if isinstance(page, Edges):
                contents.add_edges(page)
            else:
                contents.add_nodes(page)
        contents.close()
    return contents


def restore(
    store: Store, archive: Archive, contents: "Contents", replace: bool | ConfirmReplace
) -> None:
    info, name = archive.info, archive.info.project
    if callable(replace):
        # The question comes before the hold is taken, so that nobody waits for the answer.
        ask, replace = replace, name in projects.project_names(store)
        if replace and not ask(info):
            raise InputError("The restore was declined, so nothing was changed.")
    with holding(store, name, "a restore", ALL_JOBS, unfinished=True):
        if name in projects.project_names(store) and not replace:
            raise InputError(
                f"There is a project {name!r} already, so nothing was changed. Pass --replace to "
                "put the backup in its place, or restore into another TEXTKIN_HOME."
            )
        if first := transfer.pages_restored(store, name, archive.checksum):
            logger.info("Going on with a restore that was interrupted.")
        else:
            _refuse_overlap(store, name, contents)
            require_room(store.settings)
            wipe_project(store, name)
        for number in range(first, info.pages):
            report_progress("Restoring", number, info.pages)
            transfer.write_page(store, name, archive.checksum, number, archive.page(number))
        layout.migrate_project(store, name, info.store_format)
        transfer.end_restore(store, name)


def _refuse_overlap(store: Store, project: str, contents: "Contents") -> None:
    own = [graph.id for graph in graphs.list_graphs(store, project)]
    taken = np.setdiff1d(members.present(store, contents.owners), [projects.project_uid(project)])
    if len(taken):
        ours = np.union1d(members.of_project(store, project, ()), members.of_graphs(store, own))
        if len(np.setdiff1d(taken, ours)):
            raise InputError(
                "The backup has nodes that belong to another project in this store. "
                "Nothing was changed. Restore it into another TEXTKIN_HOME."
            )


class Contents:
    """The nodes of a backup that have been checked, at 8 bytes each. A fault raises ValueError."""

    def __init__(self, info: BackupInfo) -> None:
        self._info = info
        self._graphs: set[str] = set()
        self._owners, self._chunks = array("q"), array("q")
        self._closed = False
        #: The rising uids of all nodes but chunks, once the last node has been added.
        self.owners: Ints = np.empty(0, np.int64)

    def add_nodes(self, page: Nodes) -> None:
        uids = [node.get("uid") for node in page.properties]
        if self._closed or any(type(uid) is not int for uid in uids):
            raise ValueError("a node is out of place or has no uid")
        if not self._owners:
            self._check_first(page)
        elif _NEVER_RESTORED & set(page.labels):
            raise ValueError(f"it has {':'.join(page.labels)} nodes")
        elif page.owner is None:
            for node in page.properties:
                self._check_member(page.labels, node)
        elif page.labels != ["Chunk"] or page.owner not in np.frombuffer(self._owners, np.int64):
            raise ValueError("a chunk belongs to none of its nodes")
        elif any("project" in chunk or "graph" in chunk for chunk in page.properties):
            raise ValueError("a chunk claims a project or a graph")
        (self._owners if page.owner is None else self._chunks).extend(np.array(uids).tolist())

    def add_edges(self, page: Edges) -> None:
        self.close()
        if not len(page.sources) == len(page.targets) == len(page.properties):
            raise ValueError("a page of edges has lists of different lengths")
        ends = np.array(page.sources + page.targets, np.int64)
        known = self.owners[np.searchsorted(self.owners, ends) % len(self.owners)] == ends
        if not known.all() or page.type in ("STORED_IN", "HAS_PART"):
            raise ValueError("an edge leads out of the project")

    def close(self) -> None:
        if not self._closed:
            self._closed, self.owners = True, np.unique(np.array(self._owners, np.int64))
            distinct = len(np.union1d(self.owners, np.array(self._chunks, np.int64)))
            if not distinct or distinct < len(self._owners) + len(self._chunks):
                raise ValueError("its nodes are missing or share a uid")

    def _check_first(self, page: Nodes) -> None:
        name = self._info.project
        found = [(node["uid"], node.get("name")) for node in page.properties]
        if (
            found != [(projects.project_uid(name), name)]
            or "Project" not in page.labels
            or page.owner is not None
            or page.properties[0].keys() & {"project", "graph"}
        ):
            raise ValueError("it does not begin with its project")

    def _check_member(self, labels: list[str], node: Properties) -> None:
        project, graph = node.get("project"), node.get("graph")
        if (
            (project, graph) == (None, None)
            or project not in (None, self._info.project)
            or (graph is not None and graph not in self._graphs)
        ):
            raise ValueError("a node belongs to another project")
        if "Graph" in labels:
            if node["uid"] != graphs.graph_uid(node["id"]):
                raise ValueError("a graph has the wrong uid")
            self._graphs.add(node["id"])
        # An earlier format's descriptions make sense only after the migration.
        if "Model" in labels and self._info.store_format == layout.format_version():
            ModelInfo.model_validate({**json.loads(node["info"]), "number": node["number"]})

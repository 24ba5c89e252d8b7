"""The part of `Project` that runs no job: its name, and what the store holds under that name."""

from collections.abc import Mapping
from pathlib import Path

from textkin.client import delivery
from textkin.client.sources import StrPath
from textkin.files import output
from textkin.labels import Labels
from textkin.texts import Texts
from textkin.upkeep.backup import back_up
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.explore.console import run_readonly
from textkin_graphstore.layout import open_store
from textkin_graphstore.model import staleness, trained
from textkin_schema.errors import InputError
from textkin_schema.records.console import QueryResult
from textkin_schema.records.neighbors import Neighborhood
from textkin_schema.records.status import ProjectStatus
from textkin_schema.records.upkeep import BackupInfo
from textkin_schema.settings import Settings, load_settings

_MAX_NAME = 200


def checked_project_name(name: str) -> str:
    if not (name.strip() and name.isprintable() and len(name) <= _MAX_NAME):
        raise InputError(f"A project's name must have 1 to {_MAX_NAME} printable characters.")
    return name


class StoredProject:
    def __init__(self, name: str | None = None, *, settings: Settings | None = None) -> None:
        self._settings = settings or load_settings()
        self._name = self._settings.project if name is None else name
        if self._name is not None:
            checked_project_name(self._name)

    def __repr__(self) -> str:
        return f"Project({self._name!r})"

    @property
    def name(self) -> str:
        """The name of the project, which must exist."""
        if self._name is not None and self._name in projects.project_names(self._store):
            return self._name
        names = projects.own_project_names(self._store)
        if self._name is None and len(names) == 1:
            self._name = names[0]
            return self._name
        if self._name is not None:
            projects.require_usable(self._store, self._name)
        if not names:
            raise InputError("There is no project yet. `textkin run FILE` or `ingest` makes one.")
        fault = (
            f"There is no project {self._name!r}" if self._name else "There are several projects"
        )
        raise InputError(f"{fault}. Choose with --project: {', '.join(names)}.")

    @property
    def labels(self) -> Labels:
        return Labels(self._store, self.name)

    @property
    def texts(self) -> Texts:
        return Texts(self._store, self.name)

    def cypher(
        self,
        query: str,
        parameters: Mapping[str, object] | None = None,
        *,
        timeout: float = 30,
        limit: int = 1000,
        max_bytes: int | None = None,
    ) -> QueryResult:
        """Run a read-only query, with `$project` and the newest `$model` and its `$graph` bound."""
        bound: dict[str, object] = {"project": self.name, "model": None, "graph": None}
        for newest in trained.list_models(self._store, self.name)[-1:]:
            bound |= {"model": newest.number, "graph": newest.graph.id}
        given = bound | dict(parameters or {})
        return run_readonly(
            self._store, query, given, timeout_seconds=timeout, max_rows=limit, max_bytes=max_bytes
        )

    def neighbors(self, text: str, *, model: int | None = None) -> Neighborhood:
        """The simplices that a PathWalk model finds for a text, and the query that finds them."""
        from textkin_workers.pathwalk.neighbors import neighbors

        return neighbors(self._store, self.name, text, model)

    def status(self) -> ProjectStatus:
        store, name = self._store, self.name
        now = staleness.tally_now(store, name)
        return ProjectStatus(
            name=name,
            texts=now.texts,
            labelled=now.labelled,
            labels={label: n for label, n in projects.label_counts(store, name).items() if n},
            models=staleness.kept_models(store, name, now),
        )

    def export(self, out: StrPath, *, force: bool = False) -> int:
        """Write the texts with the labels that people gave them. Returns how many there were."""
        delivery.check(self._settings, out, None, force)
        rows = texts.stored_texts(self._store, self.name)
        columns = projects.extra_columns(self._store, self.name)
        return output.write_texts(out, rows, columns, force=force, ledger=self._settings.ledger)

    def backup(self, out: StrPath, *, force: bool = False) -> BackupInfo:
        """Write the texts, labels, graphs and models to one file, which `Projects` restores."""
        return back_up(self._store, self.name, Path(out), force)

    @property
    def _store(self) -> Store:
        return open_store(self._settings)

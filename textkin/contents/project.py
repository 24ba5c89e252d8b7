"""Names a project, and offers what can be done with it without starting a job."""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING

from textkin.client import answering, delivery, naming
from textkin.client.arguments import (
    StrPath,
)
from textkin.client.targets import exported
from textkin.contents.labels import ProjectLabels
from textkin.contents.sources import ProjectSources
from textkin.contents.texts import ProjectTexts
from textkin.files import output
from textkin.upkeep.backup import back_up
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import sources, texts
from textkin_graphstore.explore.console import run_readonly
from textkin_graphstore.graph import graphs
from textkin_graphstore.layout import open_store
from textkin_graphstore.model import service, staleness, trained
from textkin_schema.errors import InputError
from textkin_schema.records.explanation import Explanation
from textkin_schema.records.queries import Neighborhood, QueryResult
from textkin_schema.records.reports import GraphInfo
from textkin_schema.records.upkeep import BackupInfo, ProjectStatus
from textkin_schema.scope import MAIN, address_of, scope
from textkin_schema.settings import Settings, load_settings

if TYPE_CHECKING:
    from textkin_graphstore.explore.notebook import Subgraph


class StoredProject:
    """A stored project can be looked at, corrected and copied. `Project` adds the jobs."""

    def __init__(self, name: str | None = None, *, settings: Settings | None = None) -> None:
        self._settings = settings or load_settings()
        self._name = self._settings.project if name is None else name
        if self._name is not None:
            naming.checked_name(self._name)

    def __repr__(self) -> str:
        return f"Project({self._name!r})"

    @property
    def name(self) -> str:
        """The name of the project, which must exist."""
        self._name = naming.existing_name(self._store, self._name)
        return self._name

    @property
    def labels(self) -> ProjectLabels:
        return ProjectLabels(self._store, self.name)

    @property
    def texts(self) -> ProjectTexts:
        return ProjectTexts(self._store, self.name)

    @property
    def sources(self) -> ProjectSources:
        return ProjectSources(self._store, self.name)

    def explain(
        self,
        text: str | None = None,
        *,
        id: str | None = None,
        columns: Mapping[str, object] | None = None,
        label: str | None = None,
        model: int | None = None,
        options: Mapping[str, object] | None = None,
    ) -> Explanation:
        """Say why a text, or the stored one with this `id`, gets its label, or why not `label`.

        `columns` holds a new text's values in the columns that the model links. `options` has
        settings that need no training, as for `classify`.
        """
        if (text is None) == (id is None):
            raise InputError("Give either a text to explain, or the id of a stored one.")
        subject = text if id is None else self.texts.get(id)
        cells = columns or {}
        return answering.explain(self._store, self.name, subject, cells, label, model, options)

    def subgraph(
        self, of: str | Explanation, *, hops: int = 1, model: int | None = None
    ) -> "Subgraph":
        """Return a py2neo Subgraph of what lies within `hops` of a stored text, or of evidence."""
        subject = of if isinstance(of, Explanation) else self.texts.get(of)
        return answering.subgraph(self._store, self.name, subject, hops, model)

    def cypher(
        self,
        query: str,
        parameters: Mapping[str, object] | None = None,
        *,
        timeout: float = 30,
        limit: int = 1000,
        max_bytes: int | None = None,
    ) -> QueryResult:
        """Run a read-only query, with `$project`, the default `$model` and its `$graph` bound."""
        bound: dict[str, object] = projects.scoped(self.name) | {"model": None, "graph": None}
        if number := service.serving(self._store, self.name).model:
            graph = trained.find_model(self._store, self.name, number).graph
            bound |= {"model": number, "graph": graph.id}
        elif "graph" not in (parameters or {}) and (newest := self._graph_without_model(query)):
            bound["graph"] = newest.id
        given = bound | dict(parameters or {})
        return run_readonly(
            self._store, query, given, timeout_seconds=timeout, max_rows=limit, max_bytes=max_bytes
        )

    def neighbors(self, text: str, *, model: int | None = None) -> Neighborhood:
        """Return the simplices that a PathWalk model finds for a text, with their query."""
        from textkin_workers.neighbors import neighbors

        return neighbors(self._store, self.name, text, model)

    def status(self) -> ProjectStatus:
        store, name = self._store, self.name
        now = staleness.tally_now(store, name)
        return ProjectStatus(
            name=address_of(name),
            texts=now.texts,
            labelled=now.labelled,
            labels={label: n for label, n in projects.label_counts(store, name).items() if n},
            models=staleness.kept_models(store, name, now),
            sources=sources.list_sources(store, name),
            targets=[address_of(scope(name, one)) for one in projects.targets(store, name)],
        )

    def export(self, out: StrPath, *, force: bool = False) -> int:
        """Write the texts with the labels that people gave them, and return their number."""
        delivery.check(self._settings, out, None, force)
        whole = exported(self._store, self.name, texts.stored_texts(self._store, self.name))
        return output.write_texts(out, *whole, force=force, ledger=self._settings.ledger)

    def backup(self, out: StrPath, *, force: bool = False) -> BackupInfo:
        """Write the texts, labels, graphs and models to one file, which `Projects` restores."""
        return back_up(self._store, scope(self.name, MAIN), Path(out), force)

    def _graph_without_model(self, query: str) -> GraphInfo | None:
        """Return the newest graph. `Project` first builds one, if the query needs it."""
        return graphs.newest_graph(self._store, self.name)

    @property
    def _store(self) -> Store:
        return open_store(self._settings)

"""Reads projects as the web app shows them, with the predictions that the store has recorded."""

from pathlib import Path

from textkin.client.report import write_report
from textkin.files import output
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.explore import examples, paging
from textkin_graphstore.layout import open_store
from textkin_graphstore.model import maps, overview, trained
from textkin_schema.options.training import PRESETS
from textkin_schema.records.overview import (
    ListedText,
    Overview,
    ProjectSize,
    TextFilter,
    TextMap,
    TextPage,
)
from textkin_schema.records.reports import ModelInfo
from textkin_schema.settings import Settings


class Views:
    """The reads that a server makes of any project. Only `export` reads all of its texts."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings

    def sizes(self) -> list[ProjectSize]:
        return overview.project_sizes(self._store)

    def exists(self, project: str) -> bool:
        """Say whether a project is there, even if it is half deleted or half restored."""
        return project in projects.project_states(self._store)

    def is_usable(self, project: str) -> bool:
        """Say whether a project is there, and refuse one that is half deleted or half restored."""
        if not (usable := overview.is_usable(self._store, project)):
            projects.require_usable(self._store, project)
        return usable

    def overview(self, project: str) -> Overview:
        return overview.overview(self._store, project)

    def models(self, project: str) -> list[ModelInfo]:
        return trained.list_models(self._store, project)

    def model(self, project: str, number: int | None) -> ModelInfo:
        return trained.find_model(self._store, project, number)

    def map(self, project: str, model: ModelInfo) -> TextMap | None:
        return maps.read_map(self._store, project, model)

    def page(self, project: str, asked: TextFilter) -> TextPage:
        store = self._store
        return paging.find_page(store, project, trained.newest_number(store, project), asked)

    def report(self, project: str, model: ModelInfo, path: Path, ledger: Path) -> None:
        write_report(self._store, project, model, path, False, ledger)

    def export(self, project: str, path: Path, ledger: Path) -> None:
        store = self._store
        texts = paging.all_texts(store, project, trained.newest_number(store, project))
        columns = projects.extra_columns(store, project)
        output.write_texts(
            path, texts, columns, force=False, ledger=ledger, answer_of=ListedText.prediction
        )

    @property
    def _store(self) -> Store:
        return open_store(self._settings)


def example_queries() -> dict[str, object]:
    """Return the queries that the Explore page offers, for each family of graph."""
    families = ["none", *(recipe.family for recipe in PRESETS.values())]
    by_family = {family: examples.examples(family) for family in families}
    return {"examples": by_family, "expand": examples.EXPAND}

"""`project.models` lists, promotes, compares, exports, pins and deletes models."""

from collections.abc import Callable, Iterable, Sequence
from pathlib import Path
from typing import Any, Unpack

from textkin.client.arguments import ReadArgs, Source, StrPath, read_options
from textkin.client.remembering import for_labels, reading_for
from textkin.client.sources import open_source
from textkin.files.table import Table
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.model import service, staleness, trained
from textkin_graphstore.model.uploads import prune_uploads
from textkin_graphstore.work import jobs
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.examples import attributes_in
from textkin_schema.options.training import NO_ENCODER
from textkin_schema.records.overview import Serving
from textkin_schema.records.reports import ModelInfo
from textkin_schema.records.upkeep import Comparison, KeptModel
from textkin_schema.rows import Prediction, Row
from textkin_workers import comparison
from textkin_workers.pruning import delete_unused
from textkin_workers.runner.holding import holding
from textkin_workers.runner.ownership import release_abandoned

_JOBS_LOOKED_AT = 1000


class ProjectModels:
    """A project's models, by number. The last three stay, and any pinned or ever in service."""

    def __init__(
        self, store: Store, project: str, classify: Callable[..., list[Prediction]]
    ) -> None:
        self._store, self._project, self._classify = store, project, classify

    def list(self) -> list[KeptModel]:
        """List the models, the oldest first."""
        now = staleness.tally_now(self._store, self._project)
        return staleness.kept_models(self._store, self._project, now)

    def serving(self) -> Serving:
        """Say which model answers by default."""
        return service.serving(self._store, self._project)

    def promote(self, number: int) -> Serving:
        """Let a model answer by default, whatever is trained later. Servers follow at once."""
        found = trained.find_model(self._store, self._project, number)
        return service.promote(self._store, self._project, found.number)

    def rollback(self, number: int | None = None) -> Serving:
        """Put back the model that answered before. With a `number`, refuse unless that one goes."""
        return service.roll_back(self._store, self._project, number)

    def demote(self) -> Serving:
        """Let the newest model answer by default, as it does before any is promoted."""
        trained.find_model(self._store, self._project, None)
        return service.demote(self._store, self._project)

    def compare(
        self, first: int, second: int, source: Source | None = None, **reading: Unpack[ReadArgs]
    ) -> Comparison:
        """Compare two models' settings and answers, on `source` or a sample of stored texts."""
        if source is None:
            return self._compare(first, second, comparison.sample(self._store, self._project))
        how = reading_for(self._store, self._project, second, read_options(reading))
        with open_source(source, for_labels(self._store, self._project, how)) as table:
            return self.compare_on(first, second, table)

    def compare_on(self, first: int, second: int, table: Table) -> Comparison:
        """Compare two models on a source that is open already, such as an upload."""
        table = table.knowing(projects.label_counts(self._store, self._project))
        table.labelling.review()
        return self._compare(first, second, table.rows())

    def export(self, folder: StrPath, *, model: int | None = None, force: bool = False) -> int:
        """Write a model as a folder for `ExportedModel` to read, and return its number."""
        from textkin.exports.writing import write_export
        from textkin_workers.classifier import read_classifier

        number = trained.find_model(self._store, self._project, model).number
        # Freezing fills a model's caches, which must not happen to one that is answering.
        classifier = read_classifier(self._store, self._project, number)
        write_export(Path(folder), self._project, classifier, force)
        return number

    def pin(self, number: int) -> None:
        """Keep a model, and its graph, however many are trained after it."""
        self._pin(number, True)

    def unpin(self, number: int) -> None:
        """Let the next training prune a model, unless it is one of the last three."""
        self._pin(number, False)

    def delete(self, *numbers: int) -> None:
        """Delete models with their PREDICTED edges, and the graphs that only they needed."""
        store, project = self._store, self._project
        with holding(store, project, "a deletion of models"):
            self._require_deletable(set(numbers) - set(trained.half_deleted(store, project)))
            service.release(store, project, numbers)
            trained.withdraw_models(store, project, numbers)
            prune_uploads(store, project)
            delete_unused(store, project)
            if left := set(numbers) & {m.number for m in trained.list_models(store, project)}:
                raise TextkinError(f"A job has just begun to use model {min(left)}, so it stays.")

    def _compare(self, first: int, second: int, rows: Iterable[Row]) -> Comparison:
        store, project = self._store, self._project
        one, other = (
            comparison.Side.load(
                store, project, trained.find_model(store, project, n), self._answer
            )
            for n in (first, second)
        )
        kept, theirs = {model.number: model for model in self.list()}, _settings(other.model)
        shared = {name: (v, theirs.get(name, v)) for name, v in _settings(one.model).items()}
        agreement, disagreements = comparison.Pair(store, project, (one, other)).compare(rows)
        return Comparison(
            **dict(agreement),
            models=(kept[first], kept[second]),
            settings={name: pair for name, pair in shared.items() if pair[0] != pair[1]},
            disagreements=disagreements,
        )

    def _answer(self, model: ModelInfo, rows: Sequence[Row]) -> Sequence[Prediction]:
        columns = model.recipe.linked_columns
        records = [{"text": row.text or ""} | _linked_cells(row, columns) for row in rows]
        return self._classify(records, model=model.number, text_column="text", no_labels=True)

    def _pin(self, number: int, pinned: bool) -> None:
        found = trained.find_model(self._store, self._project, number)
        trained.pin_model(self._store, self._project, found.number, pinned)

    def _require_deletable(self, numbers: set[int]) -> None:
        store, project = self._store, self._project
        for number in sorted(numbers):
            trained.find_model(store, project, number)
        for model in self.list():
            if model.pinned and model.number in numbers:
                raise InputError(
                    f"Model {model.number} is pinned, so nothing was deleted. "
                    f"Run `textkin models unpin {model.number}` first."
                )
        release_abandoned(store)
        for job in jobs.list_jobs(store, project, _JOBS_LOOKED_AT):
            if not job.ended and job.model in numbers:
                raise TextkinError(
                    f"Job {job.id} is using model {job.model}, so nothing was deleted. "
                    f"Let it end, or run `textkin jobs cancel {job.id}`."
                )


def _linked_cells(row: Row, columns: Sequence[str]) -> dict[str, Any]:
    found = attributes_in(row.extra, columns)
    return {column: [value for name, value in found if name == column] for column in columns}


def _settings(model: ModelInfo) -> dict[str, Any]:
    return {
        "method": model.method,
        "encoder": model.graph.encoder.name if model.graph.encoder else NO_ENCODER,
        "seed": model.seed,
        **model.recipe.settings(),
    }

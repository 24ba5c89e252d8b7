"""`project.models` lists, compares, exports, pins and deletes models."""

from pathlib import Path
from typing import Unpack

from textkin.client.arguments import ReadArgs, Source, StrPath, read_options
from textkin.client.sources import open_labelled
from textkin.upkeep import comparison
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.model import staleness, trained
from textkin_graphstore.model.uploads import prune_uploads
from textkin_graphstore.work import jobs
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.records.upkeep import Comparison, KeptModel
from textkin_workers.pruning import delete_unused
from textkin_workers.runner.holding import holding
from textkin_workers.runner.ownership import release_abandoned

_JOBS_LOOKED_AT = 1000


class ProjectModels:
    """A project's models, by number. The store keeps the pinned ones and the last three."""

    def __init__(self, store: Store, project: str, classify: comparison.Classify) -> None:
        self._store, self._project, self._classify = store, project, classify

    def list(self) -> list[KeptModel]:
        """List the models, the oldest first."""
        now = staleness.tally_now(self._store, self._project)
        return staleness.kept_models(self._store, self._project, now)

    def compare(
        self, first: int, second: int, source: Source | None = None, **reading: Unpack[ReadArgs]
    ) -> Comparison:
        """Compare two models' settings and answers, on `source` or a sample of stored texts."""
        store, project, kept = self._store, self._project, {m.number: m for m in self.list()}
        for number in (first, second):
            trained.find_model(store, project, number)
        models = kept[first], kept[second]
        if source is None:
            rows = comparison.sample(store, project)
            return comparison.compare(store, project, models, rows, self._classify)
        how = read_options(reading).preferring(models[1].text_columns)
        with open_labelled(source, how, projects.label_counts(store, project)) as table:
            return comparison.compare(store, project, models, table.rows(), self._classify)

    def export(self, folder: StrPath, *, model: int | None = None, force: bool = False) -> int:
        """Write a model of `method="fast"` for `FastModel` to read, and return its number."""
        from textkin.upkeep.export_folder import write_export

        info = trained.find_model(self._store, self._project, model)
        if not info.recipe.exportable:
            raise InputError(
                f"Model {info.number} ({info.method}) needs its graph, so it cannot be exported. "
                "Train one with --method fast, or move the project with `textkin backup`."
            )
        arrays = trained.model_arrays(self._store, self._project, info.number)
        write_export(Path(folder), self._project, info, arrays, force)
        return info.number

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
            trained.withdraw_models(store, project, numbers)
            prune_uploads(store, project)
            delete_unused(store, project)
            if left := set(numbers) & {m.number for m in trained.list_models(store, project)}:
                raise TextkinError(f"A job has just begun to use model {min(left)}, so it stays.")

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

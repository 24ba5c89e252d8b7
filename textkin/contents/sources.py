"""Lists a project's sources for the pages, classifies one's kept file, and removes one."""

from collections.abc import Iterator
from contextlib import contextmanager

from textkin.client.originals import open_original
from textkin.client.verbs import Verbs
from textkin.contents.labels import new_cause
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import sources, withdrawal
from textkin_graphstore.corpus.sources import Known
from textkin_graphstore.model.uploads import whole_originals
from textkin_graphstore.work import jobs
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job
from textkin_schema.records.sources import ListedSource, Removal
from textkin_workers.runner.holding import WRITING_JOBS, holding
from textkin_workers.submission import OpenJob

_JOBS_LOOKED_AT = 50


class ProjectSources:
    """A project's sources, by number."""

    def __init__(self, store: Store, project: str) -> None:
        self._store, self._project = store, project

    def list(self) -> list[ListedSource]:
        store, project = self._store, self._project
        whole = whole_originals(store, project)
        kept = {
            one.number
            for one in sources.known_sources(store, project)
            if (original := one.provenance.original) and original.upload in whole
        }
        found = sources.list_sources(store, project)
        return [ListedSource(**dict(one), kept=one.number in kept) for one in found]

    def answered(self, number: int) -> Job | None:
        """Find a job that has the default model's answers for a source, or soon will."""
        wanted = Verbs(self._store, self._project).source_options(
            number, self._get(number).provenance.original
        )
        found = jobs.list_jobs(self._store, self._project, _JOBS_LOOKED_AT, ["classify-source"])
        useful = (job for job in found if job.state == "done" or not job.ended)
        return next((job for job in useful if job.has_predictions and job.options == wanted), None)

    @contextmanager
    def classify(self, number: int) -> Iterator[OpenJob]:
        original = self._get(number).provenance.original
        with (
            open_original(self._store, self._project, original) as table,
            Verbs(self._store, self._project).classify_source(number, original, table) as job,
        ):
            yield job

    def removal(self, number: int) -> Removal:
        return withdrawal.foresee_removal(self._store, self._project, self._get(number).number)

    def remove(self, number: int) -> None:
        with holding(self._store, self._project, "a removal of a source", WRITING_JOBS):
            cause = new_cause("remove", self._get(number).provenance.name)
            withdrawal.remove_source(self._store, self._project, number, cause)

    def _get(self, number: int) -> Known:
        for source in sources.known_sources(self._store, self._project):
            if source.number == number:
                return source
        raise InputError(f"Project {self._project!r} has no source {number}.")

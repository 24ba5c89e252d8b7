"""Lists a project's sources for the pages, hands one back with answers, and removes one."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from textkin.client.originals import open_original
from textkin.client.targets import trained_targets
from textkin.client.verbs import Verbs
from textkin.contents.labels import new_cause
from textkin.files.output import write_labelled
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import sources, withdrawal
from textkin_graphstore.corpus.sources import Known
from textkin_graphstore.model.uploads import whole_originals
from textkin_graphstore.work import jobs
from textkin_schema.errors import BusyError, InputError
from textkin_schema.jobs import Job, Kind
from textkin_schema.records.sources import ListedSource, Removal
from textkin_schema.scope import scope, target_of
from textkin_workers.runner.holding import WRITING_JOBS, holding
from textkin_workers.submission import OpenJob

_JOBS_LOOKED_AT = 50
_KINDS: list[Kind] = ["classify-source"]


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

    def columns(self) -> Sequence[str]:
        """Name the label columns whose answers a source's table gets, each as a project."""
        further = trained_targets(self._store, self._project)
        return [self._project, *(scope(self._project, target) for target in further)]

    def answered(self, number: int, column: str) -> Job | None:
        """Find a job that has the answers of a column's model for a source, or soon will."""
        store, original = self._store, self._get(number).provenance.original
        wanted = Verbs(store, column).source_options(number, original)
        found = jobs.list_jobs(store, column, _JOBS_LOOKED_AT, _KINDS, target_of(column))
        useful = (job for job in found if job.state == "done" or not job.ended)
        return next((job for job in useful if job.has_predictions and job.options == wanted), None)

    @contextmanager
    def classify(self, number: int, column: str) -> Iterator[OpenJob]:
        original = self._get(number).provenance.original
        with (
            open_original(self._store, self._project, original) as table,
            Verbs(self._store, column).classify_source(number, original, table) as job,
        ):
            yield job

    def name(self, number: int) -> str:
        return self._get(number).provenance.name

    def write(self, number: int, path: Path, ledger: Path) -> None:
        """Write a source's table as `run` does, with the answers that `classify` has found."""
        store, done = self._store, []
        for column in self.columns():
            if (job := self.answered(number, column)) is None or not job.ended:
                raise BusyError("The model has not yet answered for that file. Classify it first.")
            done.append(job)
        first = done[0]
        answers = {target_of(j.project): OpenJob(store, j.id, False).answers() for j in done}
        own = answers.pop(target := target_of(first.project))
        how: dict[str, Any] = {"abstain": first.options.caution, "target": target}
        with open_original(store, self._project, first.options.original) as table:
            write_labelled(path, table, own, force=False, ledger=ledger, further=answers, **how)

    def removal(self, number: int) -> Removal:
        return withdrawal.foresee_removal(self._store, self._project, self._get(number).number)

    def remove(self, number: int) -> None:
        with holding(self._store, self._project, "a removal of a source", WRITING_JOBS):
            cause = new_cause("remove", self.name(number))
            withdrawal.remove_source(self._store, self._project, number, cause)

    def _get(self, number: int) -> Known:
        for source in sources.known_sources(self._store, self._project):
            if source.number == number:
                return source
        raise InputError(f"Project {self._project!r} has no source {number}.")

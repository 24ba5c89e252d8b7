"""The Python interface to jobs. docs/workers.md shows it in use."""

from collections.abc import Sequence

from textkin.client import delivery
from textkin.client.arguments import StrPath
from textkin.client.sources import open_optional
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.layout import open_store
from textkin_graphstore.work import jobs, parts
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job, Kind
from textkin_schema.records.reports import RunReport
from textkin_schema.scope import target_of
from textkin_schema.settings import Settings, load_settings
from textkin_workers.runner.ownership import release_abandoned
from textkin_workers.submission import OpenJob, reopened_job


class Jobs:
    """The jobs of all projects in the store."""

    def __init__(self, *, settings: Settings | None = None) -> None:
        self._settings = settings or load_settings()

    def list(
        self,
        project: str | None = None,
        *,
        kind: Kind | Sequence[Kind] | None = None,
        limit: int = 20,
    ) -> list[Job]:
        """List the jobs, or those of one kind or of several, the newest first."""
        kinds = [kind] if isinstance(kind, str) else kind or []
        store = self._tidied_store()
        name = project and projects.resolve(store, project)
        return jobs.list_jobs(store, name, limit, kinds, name and target_of(name))

    def get(self, job: str) -> Job:
        return jobs.get_job(self._tidied_store(), job)

    def wait(self, job: str) -> RunReport:
        """Wait for a job to end, and raise if it fails or is cancelled."""
        return OpenJob(self._tidied_store(), job, runs_here=False).wait()

    def cancel(self, job: str) -> Job:
        """Stop a job. What its finished parts have stored stays."""
        found = self.get(job)
        if not jobs.cancel_job(open_store(self._settings), job):
            raise InputError(
                f"Job {job} cannot be cancelled, since it has ended: it is {found.state}."
            )
        return self.get(job)

    def retry(self, job: str) -> Job:
        """Go on with a failed or cancelled job: on the workers, or with no broker here and now."""
        with reopened_job(self._tidied_store(), self.get(job)) as opened:
            if self._settings.broker_url is None:
                opened.wait()
            else:
                opened.detach()
        return self.get(job)

    def result(
        self, job: str, out: StrPath, *, source: StrPath | None = None, force: bool = False
    ) -> RunReport:
        """Write a job's predictions as they come. They can be fetched until the job expires.

        With `source`, the file that the job was given, they are added to its rows and columns.
        """
        store, found = self._tidied_store(), self.get(job)
        if not found.hands_out_predictions:
            raise InputError(
                f"Job {job} is of kind {found.kind}, which makes no predictions to fetch."
            )
        delivery.check(self._settings, out, source, force)
        opened = OpenJob(store, job, runs_here=False)
        with open_optional(source, found.options.reading) as table:
            delivery.write_predictions(self._settings, opened, table, out, force, reopened=True)
        return opened.collect(out, keep=True)

    def _tidied_store(self) -> Store:
        """Fail the jobs of dead processes first, since there may be no worker to notice them."""
        store = open_store(self._settings)
        release_abandoned(store)
        parts.release_expired(store)
        return store

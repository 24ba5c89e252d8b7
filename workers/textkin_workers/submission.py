"""Creates a job, sends its input, sees it through and collects its results."""

import logging
import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from contextvars import copy_context
from functools import partial
from itertools import count
from typing import Literal, TypeVar

from textkin_graphstore.connection import Store
from textkin_graphstore.work import jobs, parts
from textkin_schema.answers import AnswerStream, one_by_one
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.jobs import (
    STEP_TRAITS,
    STEPS,
    TEXTS_PER_PART,
    Job,
    JobOptions,
    Kind,
    PartName,
    Step,
)
from textkin_schema.payloads import QUESTIONS, Question, answers_in
from textkin_schema.progress import Progress, report_progress
from textkin_schema.records.ingest import IngestReport
from textkin_schema.records.reports import RunReport
from textkin_schema.rows import Prediction
from textkin_workers.hgat.handover import release_hin
from textkin_workers.runner.execution import run_part, run_step, run_watched
from textkin_workers.runner.lanes import in_lanes
from textkin_workers.runner.ownership import await_hold, owning, release_abandoned, this_process

logger = logging.getLogger("textkin.workers")

T = TypeVar("T")
Verb = Literal["ingest", "train", "classify"]

_LAST_STEPS: dict[Verb, Step] = {"ingest": "remove", "train": "fit", "classify": "classify"}
_TITLES: dict[Step | None, str] = {
    "write": "Storing texts",
    "encode": "Encoding texts",
    "link": "Linking texts",
    "classify": "Classifying",
}
_POLL_SECONDS = 0.3
# A classification of this many rows runs a round of parts side by side, and then hands them out.
_ROWS_FOR_ROUNDS, _PARTS_PER_ROUND = 4000, 10


@contextmanager
def new_job(store: Store, project: str, kind: Kind, options: JobOptions) -> Iterator["OpenJob"]:
    """Create a job, or take over an interrupted classification.

    With a broker, workers carry on after the `with` block ends. Without one, the caller runs the
    job inside the block.
    """
    local = store.settings.broker_url is None
    if not local:
        # Celery is imported only by those who use it.
        from textkin_workers.queue import broker

        broker.check(store.settings)
    release_abandoned(store)
    owner = this_process()
    # Other kinds resume by themselves, since texts and vectors are stored part by part.
    resumes = local and kind == "classify" and options.resumable
    resumed = resumes and jobs.adopt_job(store, project, kind, options, owner)
    job = resumed or jobs.create_job(store, project, kind, options, local, owner)
    with owning(store, job, owner):
        yield OpenJob(store, job, runs_here=local)


@contextmanager
def reopened_job(store: Store, found: Job) -> Iterator["OpenJob"]:
    """Open a failed or cancelled job so that it goes on, as `new_job` opens a new one."""
    local, owner = store.settings.broker_url is None, this_process()
    if found.state not in ("failed", "cancelled"):
        raise InputError(
            f"Job {found.id} is {found.state}. Only a failed or cancelled job is retried."
        )
    # Workers would take its parts up at once.
    await_hold(store, found.project, found.kind)
    if not parts.retry_job(store, found.id, local, owner):
        raise InputError(f"Job {found.id} has no input left to go on with. Repeat its command.")
    with owning(store, found.id, owner):
        opened = OpenJob(store, found.id, runs_here=local)
        opened.dispatch(parts.waiting_parts(store, found.id))
        yield opened


def progress_in(job: Job) -> Progress | None:
    """Measure a job by its finished parts, or else by what its one running part last reported."""
    if job.step in _TITLES:
        return Progress(_TITLES[job.step], job.parts_done, job.parts)
    return Progress(*job.progress) if job.progress else None


def no_worker_for(queues: Iterable[str], job: str) -> str:
    return (
        f"No worker is listening for {' or '.join(sorted(queues))} work, so {job} waits. "
        "Start one with `textkin worker`."
    )


def required(part: T | None) -> T:
    assert part is not None, "A job reports on each verb that it has carried out."
    return part


class OpenJob:
    """A caller's handle on a stored job.

    `complete`, `wait` and `predictions` run the job's parts in this process if `runs_here`, and
    otherwise wait for the workers to run them. An `expendable` process ends if a part hangs in it.
    """

    def __init__(
        self, store: Store, job: str, runs_here: bool, *, expendable: bool = False
    ) -> None:
        self._run = run_watched if expendable else run_step
        self._store, self.id, self._runs_here = store, job, runs_here
        self._sent: Counter[Step] = Counter()
        self._rows_asked = self._notices_shown = 0
        self._last_sweep = time.monotonic()
        self._warned: set[str] = set()

    def send(self, step: Step, payloads: Iterable[bytes]) -> None:
        """Store a step's input. Nothing runs before `start`, so a late fault changes no text."""
        # Each part is written while the next is read.
        with ThreadPoolExecutor(1, "textkin-send") as writer:
            writing = None
            for payload in payloads:
                report_progress("Reading")
                if writing:
                    writing.result()
                part, run = PartName(self.id, step, self._sent[step]), copy_context().run
                writing = writer.submit(run, parts.add_part, self._store, part, payload)
                self._sent[step] += 1
            if writing:
                writing.result()

    def ask(self, batches: Iterable[list[Question]]) -> None:
        """Send the texts to classify, each batch as a part."""

        def payloads() -> Iterator[bytes]:
            for batch in batches:
                self._rows_asked += len(batch)
                yield QUESTIONS.dump(batch)

        self.send("classify", payloads())

    def start(self, read: IngestReport | None = None) -> None:
        counts, rows = dict(self._sent), self._rows_asked or None
        self.dispatch(parts.seal_job(self._store, self.id, counts, read, rows))

    def dispatch(self, ready: list[PartName]) -> None:
        if not self._runs_here:
            from textkin_workers.queue import broker

            broker.send(self._store.settings, ready)
            logger.info("Job %s is with the workers. It goes on if this command ends.", self.id)

    def stored(self) -> Job:
        return jobs.get_job(self._store, self.id)

    def detach(self) -> Job:
        job = self.stored()
        self._warn_of_missing_workers(STEPS[job.kind])
        return job

    def complete(self, verb: Verb) -> None:
        """See the job through to the end of one of its verbs."""
        while (job := self._look()).result is None:
            steps = STEPS[job.kind]
            if job.step and steps.index(job.step) > steps.index(_LAST_STEPS[verb]):
                return
            self._advance(job)

    def wait(self) -> RunReport:
        while (result := (job := self._look()).result) is None:
            self._advance(job)
        return result

    def take_turn(self) -> bool:
        """Go on to the job's end and return True, or stop after one part of a classification."""
        while (job := self._look()).result is None:
            if job.step == "classify" and job.parts - job.parts_done > 1 and self._run_next():
                return False
            self._advance(job)
        return True

    def predictions(self) -> Iterator[Prediction]:
        return one_by_one(self.answers())

    def answers(self) -> AnswerStream:
        """Yield the answers in the order of the input, each part's as soon as it is classified."""
        for number in count():
            part = PartName(self.id, "classify", number)
            while True:
                # The job is read first: a part that is missing after its step began never comes.
                job = self._look()
                exists, output = parts.part_output(self._store, part)
                if output is not None:
                    yield from answers_in(output)
                    break
                if not exists and jobs.get_job(self._store, self.id).collected:
                    raise InputError(
                        f"The store no longer has the predictions of job {job.id}: its command "
                        "delivered them itself, or they were deleted. Repeat that command."
                    )
                if not exists and job.step in ("classify", "drift", "finish"):
                    return
                self._advance(job)

    def collect(
        self, out: str | os.PathLike[str] | None = None, *, keep: bool = False
    ) -> RunReport:
        """End a job whose predictions the caller now has. They go, unless it says `keep`."""
        report = self.wait()
        (jobs.mark_fetched if keep else jobs.mark_collected)(self._store, self.id)
        if report.classify and out is not None:
            report.classify.output = os.fspath(out)
        return report

    def _look(self) -> Job:
        job = jobs.get_job(self._store, self.id)
        if not self._runs_here:
            for level, message in job.notices[self._notices_shown :]:
                logger.log(level, "%s", message)
            self._notices_shown = len(job.notices)
        if job.state == "cancelled":
            raise TextkinError(f"Job {job.id} was cancelled.")
        if job.state == "failed":
            raise (InputError if job.error_is_input else TextkinError)(job.error)
        if (at := progress_in(job)) and (job.step in _TITLES or not self._runs_here):
            report_progress(*at)
        return job

    def _advance(self, job: Job) -> None:
        is_large = (job.rows or job.parts * TEXTS_PER_PART) >= _ROWS_FOR_ROUNDS and job.parts > 1
        if self._runs_here and job.step == "classify" and is_large:
            if not self._run_round():
                self._pause(job)
        elif not (self._runs_here and self._run_next()):
            self._pause(job)
        elif job.step and STEP_TRAITS[job.step].side_by_side and job.parts - job.parts_done > 2:
            # The first part has loaded what they all need.
            in_lanes(partial(self._run_next, job.step), self._look)

    def _run_round(self) -> bool:
        """Classify some parts side by side, and return whether there were any."""
        tries, ran = count(), list[bool]()

        def run_next() -> bool:
            ran.append(found := next(tries) < _PARTS_PER_ROUND and self._run_next("classify"))
            return found

        in_lanes(run_next, self._look)
        # A lane has taken over any graph that this thread had kept.
        release_hin()
        return any(ran)

    def _run_next(self, step: Step | None = None) -> bool:
        """Run a waiting part, of this step or of any, and return whether there was one."""
        if claim := parts.claim_next(self._store, self.id, None if step is None else [step]):
            run_part(self._store, claim, self._run)
        return claim is not None

    def _pause(self, job: Job) -> None:
        time.sleep(_POLL_SECONDS)
        if job.local:
            release_abandoned(self._store)
        else:
            self._look_after(job)

    def _look_after(self, job: Job) -> None:
        from textkin_workers.queue import sweeper

        if time.monotonic() - self._last_sweep > sweeper.pause_seconds(self._store):
            try:
                sweeper.sweep(self._store)
                if job.step and not parts.is_being_worked_on(self._store, job.id):
                    self._warn_of_missing_workers([job.step])
            except TextkinError as error:
                self._warn_once(str(error))
            self._last_sweep = time.monotonic()

    def _warn_of_missing_workers(self, steps: list[Step]) -> None:
        from textkin_workers.queue import broker

        needed = {STEP_TRAITS[step].queue for step in steps}
        if missing := needed - broker.listening(self._store.settings):
            self._warn_once(no_worker_for(missing, f"job {self.id}"))

    def _warn_once(self, message: str) -> None:
        if message not in self._warned:
            self._warned.add(message)
            logger.warning("%s", message)

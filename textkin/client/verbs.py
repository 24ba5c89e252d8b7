"""Turns each verb into a stored job, and sends the job its input."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from dataclasses import dataclass
from itertools import islice
from typing import Any, Literal

from textkin.client.feeding import IngestFeed, identified, question_parts
from textkin.client.requests import TrainRequest
from textkin.files.table import Table
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import ingestion, texts
from textkin_graphstore.model import trained
from textkin_schema.errors import InputError
from textkin_schema.jobs import JobOptions, Kind
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.options.training import NO_ENCODER, TrainOptions, answering
from textkin_schema.records.findings import SurveyOptions
from textkin_schema.rows import ReadOptions, Row
from textkin_workers.submission import OpenJob, new_job

_ROWS_COMPARED = 500

#: This is told how many texts would go and how many labels be cleared, and says whether to go on.
Confirm = Callable[[int, int], bool]
#: Entering this creates a job and sends its input. The caller then runs it, or waits for it.
Opening = AbstractContextManager[OpenJob]


@dataclass(frozen=True)
class Removals:
    """The texts and labels that a sync would take out of a project."""

    #: The ids of texts that the file does not have.
    texts: list[str]
    #: The ids of labelled texts whose label cell is blank in the file.
    labels: list[str]

    @property
    def counts(self) -> tuple[int, int]:
        return len(self.texts), len(self.labels)

    def apply(self, store: Store, project: str) -> None:
        ingestion.clear_labels(store, project, self.labels)
        ingestion.retire_texts(store, project, self.texts)


def _find_removals(store: Store, project: str, rows: Iterable[Row], has_labels: bool) -> Removals:
    """A refused row still stands for its text, and changes nothing about it."""
    labelled = {text.id: bool(text.labels) for text in texts.stored_texts(store, project)}
    blank = []
    for row, text_id, earlier in identified(rows):
        trusted = row.fault is None and earlier is None and (row.text or "").strip()
        if labelled.pop(text_id, False) and has_labels and trusted and not row.labels:
            blank.append(text_id)
    return Removals(list(labelled), blank)


class Verbs:
    """The jobs that can be started on one project. Python, the CLI and HTTP all start them here."""

    def __init__(self, store: Store, project: str) -> None:
        self._store, self._project = store, project

    def run(
        self, table: Table, training: TrainRequest, abstain: AbstainOptions, sync: bool | Confirm
    ) -> Opening:
        """Open one job that ingests the table, trains, and classifies the table's rows."""
        options = training.job_options(self._store, self._project)
        options = options.model_copy(update={"reading": training.reading, "caution": abstain})
        if abstain.target_precision is not None and not options.train.evaluate:
            raise InputError("--target-precision needs cross-validation. Leave out --no-evaluate.")
        return self._filling("run", table, options, sync, training)

    def ingest(self, table: Table, reading: ReadOptions, sync: bool | Confirm = False) -> Opening:
        return self._filling("ingest", table, JobOptions(reading=reading), sync)

    @contextmanager
    def train(self, training: TrainRequest) -> Iterator[OpenJob]:
        options = training.job_options(self._store, self._project)
        with new_job(self._store, self._project, "train", options) as job:
            training.store(self._store, self._project)
            job.start()
            yield job

    def retrain(self, changes: Mapping[str, Any], then_classify: bool = False) -> Opening:
        """Train as the newest model was trained, or as a named method is, apart from `changes`.

        With `then_classify`, the job goes on to record a prediction for each stored text.
        """
        if "method" in changes:
            like = JobOptions(train=TrainOptions.of(changes["method"]))
        else:
            like = _like_model(self._store, self._project, None)
        asked = TrainRequest.of(changes, like.train).job_options(self._store, self._project)
        return self._without_input("run-stored" if then_classify else "train", asked)

    @contextmanager
    def classify(
        self,
        rows: Iterable[Row] | None,
        reading: ReadOptions,
        model: int | None,
        settings: Mapping[str, object] | None = None,
        abstain: AbstainOptions = NO_ABSTAINING,
        resumable: bool = True,
        labelled_too: bool = False,
    ) -> Iterator[OpenJob]:
        """Classify the rows, or with none the unlabelled texts, or with `labelled_too` all."""
        info = trained.find_model(self._store, self._project, model)
        options = JobOptions(
            model=info.number,
            answer=answering(info.recipe, settings or {}).model_dump(),
            caution=abstain,
            reading=reading,
            resumable=resumable,
            labelled_too=labelled_too,
        )
        kind: Kind = "classify-stored" if rows is None else "classify"
        with new_job(self._store, self._project, kind, options) as job:
            job.send("classify", question_parts(rows or [], info.recipe.linked_columns))
            job.start()
            yield job

    def cross_validate(
        self, model: int | None = None, abstain: AbstainOptions = NO_ABSTAINING
    ) -> Opening:
        options = _like_model(self._store, self._project, model)
        return self._without_input("evaluate", options.model_copy(update={"caution": abstain}))

    def survey(
        self,
        kind: Literal["suggest", "audit"],
        count: int = 20,
        model: int | None = None,
        encoder: str | None = None,
    ) -> Opening:
        store, project = self._store, self._project
        asked, options = SurveyOptions.checked({"count": count}), _like_model(store, project, model)
        if options.train.recipe.tunes:
            # Advice is not worth a tuning in each fold.
            plain = {"recipe": options.train.recipe.changed({"effort": "normal"})}
            options = options.model_copy(update={"train": options.train.model_copy(update=plain)})
        if encoder is not None and encoder != options.train.encoder:
            if options.model is not None:
                raise InputError(
                    f"This uses the encoder of model {options.model}. Leave out --encoder, "
                    "or train with it first."
                )
            options = TrainRequest.of({"encoder": encoder}).job_options(store, project)
        return self._without_input(kind, options.model_copy(update={"asked": asked}))

    def draw_map(self, model: int | None) -> Opening:
        number = trained.find_model(self._store, self._project, model).number
        return self._without_input("map", JobOptions(model=number))

    @contextmanager
    def _without_input(self, kind: Kind, options: JobOptions) -> Iterator[OpenJob]:
        with new_job(self._store, self._project, kind, options) as job:
            job.start()
            yield job

    @contextmanager
    def _filling(
        self,
        kind: Kind,
        table: Table,
        options: JobOptions,
        sync: bool | Confirm,
        training: TrainRequest | None = None,
    ) -> Iterator[OpenJob]:
        store, project = self._store, self._project
        if options.reading.text_column is None:
            _refuse_notes_as_texts(store, project, table)
        feed = IngestFeed(table.layout, projects.label_counts(store, project))
        removals = _agreed_removals(store, project, table, sync) if sync else Removals([], [])
        feed.report.texts_removed, feed.report.labels_cleared = removals.counts
        with new_job(store, project, kind, options) as job:
            job.send("write", feed.parts(table.rows(), texts.next_position(store, project)))
            # The project is made only now, so that a file that cannot be read leaves none behind.
            projects.create_project(store, project)
            projects.add_columns(store, project, feed.columns(), table.layout.text_column)
            projects.create_labels(store, project, feed.report.labels)
            if training:
                linked = options.train.recipe.linked_columns
                job.send("classify", question_parts(table.rows(), linked))
                training.store(store, project)
            removals.apply(store, project)
            job.start(feed.report)
            yield job


def _like_model(store: Store, project: str, model: int | None) -> JobOptions:
    """Return a model's settings and encoder, or the defaults if there is no model yet."""
    if model is None and not trained.list_models(store, project):
        return JobOptions()
    like = trained.find_model(store, project, model)
    encoder = like.encoder
    settings = like.model_dump(include={"method", "seed", "recipe", "dev"})
    # PathWalk may be told to start from an encoder later, and must then be free to choose one.
    unnamed = NO_ENCODER if like.recipe.uses_encoder else None
    asked = TrainOptions(**settings, encoder=encoder.name if encoder else unnamed)
    return JobOptions(train=asked, encoder=encoder, model=like.number)


def _refuse_notes_as_texts(store: Store, project: str, table: Table) -> None:
    """In a file of ids, labels and comments, the comments would replace the stored texts."""
    column = table.layout.text_column
    if not (column and table.layout.id_column) or column in projects.text_columns(store, project):
        return
    sample = {
        row.id: row.text for row in islice(table.rows(), _ROWS_COMPARED) if row.id and row.text
    }
    bodies = texts.bodies_by_id(store, project, list(sample))
    if 2 * sum(body != sample[text_id] for text_id, body in bodies.items()) > len(bodies):
        raise InputError(
            f"The column {column!r} would replace the texts that project {project!r} has under the "
            f"same ids, so nothing was changed. If that is meant, pass --text-column {column!r}. "
            "To label those texts, leave the column out of the file."
        )


def _agreed_removals(store: Store, project: str, table: Table, sync: bool | Confirm) -> Removals:
    if table.layout.text_column is None:
        raise InputError("--sync makes the project mirror a file, so that file needs its texts.")
    removals = _find_removals(store, project, table.rows(), table.layout.label_column is not None)
    if any(removals.counts) and callable(sync) and not sync(*removals.counts):
        raise InputError("The sync was declined, so nothing was changed.")
    return removals

"""Each verb, put together from a job's input, its steps and its results."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from itertools import islice
from typing import Any, Literal

from textkin.client.feeding import IngestFeed, question_parts
from textkin.client.requests import TrainRequest
from textkin.client.sync import Removals, find_removals
from textkin.files.table import Table
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.model import trained
from textkin_schema.errors import InputError
from textkin_schema.jobs import JobOptions, Kind, Step
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.options.training import NO_ENCODER, TrainOptions, answering
from textkin_schema.records.findings import SurveyOptions
from textkin_schema.rows import ReadOptions, Row
from textkin_workers.submission import OpenJob, new_job

_ROWS_COMPARED = 500

#: Given how many texts would be removed and how many labels cleared: whether to go on.
Confirm = Callable[[int, int], bool]


@contextmanager
def ingest(
    store: Store,
    project: str,
    table: Table,
    reading: ReadOptions,
    sync: bool | Confirm,
    then_train: TrainRequest | None = None,
    caution: AbstainOptions = NO_ABSTAINING,
) -> Iterator[OpenJob]:
    """With `then_train`, the job goes on to train and to classify the table's rows."""
    kind: Kind = "run" if then_train else "ingest"
    options = then_train.job_options(store, project) if then_train else JobOptions()
    options = options.model_copy(update={"reading": reading, "caution": caution})
    if caution.target_precision is not None and not options.train.evaluate:
        raise InputError("--target-precision needs cross-validation. Leave out --no-evaluate.")
    if reading.text_column is None:
        _refuse_notes_as_texts(store, project, table)
    feed = IngestFeed(store, project, table.layout)
    removals = _agreed_removals(store, project, table, sync) if sync else Removals([], [])
    feed.report.texts_removed, feed.report.labels_cleared = removals.counts
    inputs: dict[Step, Iterable[bytes]] = {"write": feed.parts(table.rows())}
    if then_train:
        inputs["classify"] = question_parts(table.rows(), options.train.recipe.linked_columns)
    with new_job(store, project, kind, options) as job:
        job.send(inputs)
        if then_train:
            then_train.store(store, project)
        removals.apply(store, project)
        job.start(feed.report)
        yield job


@contextmanager
def train(
    store: Store, project: str, request: TrainRequest, then_classify: bool = False
) -> Iterator[OpenJob]:
    """`then_classify` is for all stored texts."""
    options = request.job_options(store, project)
    with new_job(store, project, "run-stored" if then_classify else "train", options) as job:
        request.store(store, project)
        job.start()
        yield job


@contextmanager
def retrain(
    store: Store, project: str, changes: Mapping[str, Any], then_classify: bool = False
) -> Iterator[OpenJob]:
    """As the newest model was trained, but for `changes`, which are arguments of `with_changes`."""
    like = _like_model(store, project, None)
    asked = with_changes(like.train, **changes)
    pinned = like.encoder if asked.encoder == like.train.encoder else None
    options = JobOptions(train=asked, encoder=pinned)
    with new_job(store, project, "run-stored" if then_classify else "train", options) as job:
        job.start()
        yield job


def with_changes(
    before: TrainOptions,
    options: Mapping[str, object] | None = None,
    effort: str | None = None,
    **asked: Any,
) -> TrainOptions:
    """Whatever is not named stays as it was."""
    groups = (group for group in before.recipe.model_dump().values() if isinstance(group, dict))
    settings = {name: value for group in groups for name, value in group.items()}
    # PathWalk has no such setting, and refuses only a high one.
    efforts = {"effort": effort} if effort == "high" or (effort and "effort" in settings) else {}
    kept = before.model_dump(include={"method", "encoder", "seed", "evaluate"})
    after = TrainOptions.of(**kept | asked, options=settings | dict(options or {}) | efforts)
    return after.model_copy(update={"dev": before.dev})


@contextmanager
def draw_map(store: Store, project: str, model: int | None) -> Iterator[OpenJob]:
    options = JobOptions(model=trained.find_model(store, project, model).number)
    with new_job(store, project, "map", options) as job:
        job.start()
        yield job


@contextmanager
def cross_validate(
    store: Store, project: str, model: int | None = None, caution: AbstainOptions = NO_ABSTAINING
) -> Iterator[OpenJob]:
    options = _like_model(store, project, model).model_copy(update={"caution": caution})
    with new_job(store, project, "evaluate", options) as job:
        job.start()
        yield job


@contextmanager
def survey(
    store: Store,
    project: str,
    kind: Literal["suggest", "audit"],
    count: int = 20,
    model: int | None = None,
    encoder: str | None = None,
) -> Iterator[OpenJob]:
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
        options = TrainRequest(TrainOptions.of(encoder=encoder)).job_options(store, project)
    with new_job(store, project, kind, options.model_copy(update={"asked": asked})) as job:
        job.start()
        yield job


@contextmanager
def classify(
    store: Store,
    project: str,
    rows: Iterable[Row] | None,
    reading: ReadOptions,
    model: int | None,
    settings: Mapping[str, object] | None = None,
    caution: AbstainOptions = NO_ABSTAINING,
    resumable: bool = True,
    labelled_too: bool = False,
) -> Iterator[OpenJob]:
    """With no rows: the project's unlabelled texts, or with `labelled_too` all of them."""
    info = trained.find_model(store, project, model)
    answer = answering(info.recipe, settings or {}).model_dump()
    options = JobOptions(
        model=info.number,
        answer=answer,
        caution=caution,
        reading=reading,
        resumable=resumable,
        labelled_too=labelled_too,
    )
    with new_job(store, project, "classify-stored" if rows is None else "classify", options) as job:
        job.send({"classify": question_parts(rows or [], info.recipe.linked_columns)})
        job.start()
        yield job


def _like_model(store: Store, project: str, model: int | None) -> JobOptions:
    """A model's settings and encoder, or the defaults if there is no model yet."""
    if model is None and not trained.list_models(store, project):
        return JobOptions()
    like = trained.find_model(store, project, model)
    encoder = like.encoder
    settings = like.model_dump(include={"method", "seed", "recipe", "dev"})
    # PathWalk may be told to start from an encoder later, and must then be free to choose one.
    unnamed = NO_ENCODER if like.recipe.needs_encoder else None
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
    removals = find_removals(store, project, table.rows(), table.layout.label_column is not None)
    if any(removals.counts) and callable(sync) and not sync(*removals.counts):
        raise InputError("The sync was declined, so nothing was changed.")
    return removals

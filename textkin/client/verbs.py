"""Turns each verb into a stored job, and sends the job its input."""

from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager
from typing import Any, Literal

from textkin.client import discovery, originals
from textkin.client.feeding import IngestFeed, parts_for_model, question_parts
from textkin.client.placing.arrival import Arrival
from textkin.client.remembering import renewed_defaults
from textkin.client.requests import TrainRequest
from textkin.files.table import Table
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import ingestion, matching, sources, texts
from textkin_graphstore.corpus.precedence import label_columns
from textkin_graphstore.graph import graphs
from textkin_graphstore.model import recorded, service, trained
from textkin_graphstore.model.uploads import write_uploads
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job, JobOptions, Kind
from textkin_schema.names import stored_name
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.options.training import NO_ENCODER, TrainOptions, answering
from textkin_schema.payloads import TEXTS, IncomingText
from textkin_schema.records.findings import SurveyOptions
from textkin_schema.records.groups import DiscoverOptions
from textkin_schema.records.ingest import MAX_REFUSALS, IngestReport, SentReport
from textkin_schema.records.sources import Intake, Original
from textkin_schema.rows import ReadOptions, Row
from textkin_schema.scope import MAIN, scope, target_of
from textkin_workers.steps.ingest import count_fates
from textkin_workers.submission import OpenJob, new_job, required

#: This is told how many texts would go and how many labels be cleared, and says whether to go on.
Confirm = Callable[[int, int], bool]
#: Entering this creates a job and sends its input. The caller then runs it, or waits for it.
Opening = AbstractContextManager[OpenJob]
#: A source that is only foreseen has this number, which no other reaches.
_UNBORN = 2**31


class Verbs:
    """The jobs that can be started on one project. Python, the CLI and HTTP all start them here."""

    def __init__(self, store: Store, project: str) -> None:
        self._store, self._project = store, project

    def run(
        self, file: Arrival, training: TrainRequest, abstain: AbstainOptions, sync: bool | Confirm
    ) -> Opening:
        """Open one job that ingests the file, trains, and classifies the file's rows."""
        options = training.job_options(self._store, self._project)
        options = options.model_copy(update={"reading": file.reading, "caution": abstain})
        if abstain.target_precision is not None and not options.train.evaluate:
            raise InputError("--target-precision needs cross-validation. Leave out --no-evaluate.")
        return self._filling("run", file, options, sync, training)

    @contextmanager
    def run_after(self, first: Job, table: Table, training: TrainRequest) -> Iterator[OpenJob]:
        """Train and classify for a target, whose labels the job `first` has ingested."""
        store, project, sent = self._store, self._project, required(first.sent)
        alike = {"reading": first.options.reading, "caution": first.options.caution}
        options = training.job_options(store, project).model_copy(update=alike)
        with new_job(store, project, "run", options) as job:
            job.ask(question_parts(table.rows(), options.train.recipe.linked_columns))
            job.start(SentReport(source=sent.source, refused=sent.refused))
            yield job

    def ingest(self, file: Arrival, sync: bool | Confirm = False) -> Opening:
        return self._filling("ingest", file, JobOptions(reading=file.reading), sync)

    def foresee(self, file: Arrival) -> IngestReport:
        """Report what `ingest` would do with a file. Nothing is stored."""
        store, project = self._store, self._project
        file.table.labelling.review()
        intake = file.intake.model_copy(update={"number": file.intake.number or _UNBORN})
        feed = _feed(store, file)
        report = feed.report
        for rows in _batches(store, file, feed):
            count_fates(report, rows, ingestion.foresee_fates(store, project, rows, intake))
            del report.refusals[MAX_REFUSALS:], report.overruled[MAX_REFUSALS:]
        report.dry_run, report.source = True, file.used(file.intake.number)
        return report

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
            like = TrainOptions.of(changes["method"])
        else:
            like = _like_model(self._store, self._project, None).train
            like = like.changed(renewed_defaults(self._store, self._project))
        asked = TrainRequest.of(changes, like).job_options(self._store, self._project)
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
        watch: bool = True,
    ) -> Iterator[OpenJob]:
        """Classify the rows, or with none the unlabelled texts, or with `labelled_too` all.

        With `watch`, the report on a large batch says whether it has drifted.
        """
        info = trained.find_model(self._store, self._project, model)
        options = JobOptions(
            model=info.number,
            answer=answering(info.recipe, settings or {}).model_dump(),
            caution=abstain,
            reading=reading,
            resumable=resumable,
            labelled_too=labelled_too,
            watch=("stored" if rows is None else "input") if watch else None,
        )
        kind: Kind = "classify-stored" if rows is None else "classify"
        with new_job(self._store, self._project, kind, options) as job:
            job.ask(parts_for_model(rows or [], info, options.answer))
            job.start()
            yield job

    def source_options(self, number: int, original: Original | None) -> JobOptions:
        """The default model answers, and abstains as it last did on stored texts."""
        info = trained.find_model(self._store, self._project, None)
        return JobOptions(
            model=info.number,
            answer=answering(info.recipe, {}).model_dump(),
            caution=recorded.last_caution(self._store, self._project, info.number),
            source=number,
            original=original,
        )

    @contextmanager
    def classify_source(
        self, number: int, original: Original | None, table: Table
    ) -> Iterator[OpenJob]:
        """Classify a source's rows as `run` does, and record the answers for its texts."""
        options = self.source_options(number, original)
        recipe = trained.find_model(self._store, self._project, options.model).recipe
        with new_job(self._store, self._project, "classify-source", options) as job:
            job.ask(question_parts(table.rows(), recipe.linked_columns))
            job.start()
            yield job

    @contextmanager
    def drift(
        self, rows: Iterable[Row] | None, model: int | None, abstain: AbstainOptions
    ) -> Iterator[OpenJob]:
        """Compare the rows, or with none the newer stored texts, with the texts at training."""
        info = trained.find_model(self._store, self._project, model)
        options = JobOptions(
            model=info.number, caution=abstain, watch="stored" if rows is None else "input"
        )
        with new_job(self._store, self._project, "drift", options) as job:
            job.ask(question_parts(rows or [], info.recipe.linked_columns))
            job.start()
            yield job

    def cross_validate(
        self,
        model: int | None = None,
        abstain: AbstainOptions = NO_ABSTAINING,
        by: str | None = None,
    ) -> Opening:
        options = _like_model(self._store, self._project, model)
        asked = {"caution": abstain, "by": self._column(by)}
        return self._without_input("evaluate", options.model_copy(update=asked))

    def volumes(
        self, model: int | None = None, date_column: str | None = None, **threshold: object
    ) -> Opening:
        number = trained.find_model(self._store, self._project, model).number
        caution = AbstainOptions.checked(threshold)
        options = JobOptions(model=number, caution=caution, by=self._column(date_column))
        return self._without_input("volumes", options)

    def survey(
        self,
        kind: Literal["suggest", "audit"],
        count: int = 20,
        model: int | None = None,
        encoder: str | None = None,
    ) -> Opening:
        asked = {"asked": SurveyOptions.checked({"count": count})}
        return self._without_input(kind, self._surveying(model, encoder).model_copy(update=asked))

    def discover(
        self, count: discovery.Count = None, all: bool = False, encoder: str | None = None
    ) -> Opening:
        """With "more" or "fewer" for a count, this goes on from the last discovery."""
        options = self._surveying(None, encoder)
        if count in ("more", "fewer"):
            last, found = discovery.required_discovery(self._store, self._project)
            count = discovery.next_count(found, count == "more")
            all = all or last.options.discover.all
            if encoder is None and options.model is None:
                options = last.options.model_copy(update={"model": None})
        asked = {"discover": DiscoverOptions.checked({"count": count, "all": all})}
        return self._without_input("discover", options.model_copy(update=asked))

    def build_graph(self, encoder: str | None = None) -> Opening:
        """With no model and no `encoder`, the graph gets the encoder of the last one."""
        options = self._surveying(None, encoder)
        last = graphs.newest_graph(self._store, self._project)
        if last and last.family == "hgat" and encoder is None and options.model is None:
            name = last.encoder.name if last.encoder else NO_ENCODER
            options = JobOptions(train=TrainOptions(encoder=name), encoder=last.encoder)
        return self._without_input("graph", options)

    def _surveying(self, model: int | None, encoder: str | None) -> JobOptions:
        store, project = self._store, self._project
        options = _like_model(store, project, model)
        if options.train.recipe.high_effort:
            # Advice is not worth a tuning in each fold.
            plain = options.train.changed({"effort": "normal"})
            options = options.model_copy(update={"train": plain})
        if encoder is not None and encoder != options.train.encoder:
            if options.model is not None:
                raise InputError(
                    f"This uses the encoder of model {options.model}. Leave out --encoder, "
                    "or train with it first."
                )
            options = TrainRequest.of({"encoder": encoder}).job_options(store, project)
        return options

    def draw_map(self, model: int | None) -> Opening:
        number = trained.find_model(self._store, self._project, model).number
        return self._without_input("map", JobOptions(model=number))

    def _column(self, name: str | None) -> str | None:
        columns = projects.extra_columns(self._store, self._project)
        return None if name is None else stored_name(name, columns, "project", "other column")

    @contextmanager
    def _without_input(self, kind: Kind, options: JobOptions) -> Iterator[OpenJob]:
        with new_job(self._store, self._project, kind, options) as job:
            job.start()
            yield job

    @contextmanager
    def _filling(
        self,
        kind: Kind,
        file: Arrival,
        options: JobOptions,
        sync: bool | Confirm,
        training: TrainRequest | None = None,
    ) -> Iterator[OpenJob]:
        store, project, table = self._store, self._project, file.table
        table.labelling.review()
        intake = file.intake.model_copy()
        if sync or kind == "run":
            intake.mode = "mirror" if sync else "learn"
        if sync:
            _agree_to_mirror(store, file, intake, sync)
        feed = _feed(store, file)
        kept = originals.packed(file.file, store.settings) if table.layout.text_column else None
        if kept:
            original = Original(upload=kept[0], name=intake.source.name, reading=file.reading)
            intake.source = intake.source.model_copy(update={"original": original})
            options = options.model_copy(update={"original": original})
        with new_job(store, project, kind, options) as job:
            job.send("write", map(TEXTS.dump, _batches(store, file, feed)))
            if sync or (intake.mode == "learn" and intake.whole and label_columns(intake)):
                job.send("remove", [b""])
            # The project is made only now, so that a file that cannot be read leaves none behind.
            projects.create_project(store, project)
            projects.add_targets(store, project, table.layout.targets)
            projects.add_columns(store, project, feed.columns(), table.layout.text_column)
            write_uploads(store, project, [kept] if kept else [])
            if training:
                linked = options.train.recipe.linked_columns
                job.ask(question_parts(table.rows(), linked))
                training.store(store, project)
            intake.number = intake.number or sources.reserve_number(store, project)
            feed.report.source = file.used(intake.number)
            job.start(SentReport(**dict(feed.report), intake=intake))
            yield job


def _like_model(store: Store, project: str, model: int | None) -> JobOptions:
    """Return the settings and encoder of a model or of the newest, or with none the defaults."""
    if model is None and (model := service.serving(store, project).newest) is None:
        if not target_of(project):
            return JobOptions()
        # A target begins with the main column's settings, and so with its graph.
        main = _like_model(store, scope(project, MAIN), None)
        return JobOptions(train=main.train.model_copy(update={"dev": None}), encoder=main.encoder)
    like = trained.find_model(store, project, model)
    encoder = like.encoder
    settings = like.model_dump(include={"method", "seed", "recipe", "dev"})
    # PathWalk may be told to start from an encoder later, and must then be free to choose one.
    unnamed = NO_ENCODER if like.recipe.uses_encoder else None
    asked = TrainOptions(**settings, encoder=encoder.name if encoder else unnamed)
    return JobOptions(train=asked, encoder=encoder, model=like.number)


def _feed(store: Store, file: Arrival) -> IngestFeed:
    scopes = (scope(file.project, target) for target in (MAIN, *file.table.layout.targets))
    return IngestFeed(file.table, {target_of(s): projects.label_counts(store, s) for s in scopes})


def _batches(store: Store, file: Arrival, feed: IngestFeed) -> Iterator[list[IncomingText]]:
    intake, stored = file.intake, None
    if file.renumbered:
        stored = matching.outlines(store, file.project, [*intake.kin, intake.number or 0])
    return feed.batches(texts.next_position(store, file.project), stored)


def _agree_to_mirror(store: Store, file: Arrival, intake: Intake, sync: bool | Confirm) -> None:
    """Ask with the counts as they are now. The job finds what to remove when its turn comes."""
    if file.table.layout.text_column is None:
        raise InputError("--sync makes the project mirror a file, so that file needs its texts.")
    if not callable(sync):
        return
    removed, cleared = texts.count_texts(store, file.project)[0], 0
    for batch in _batches(store, file, IngestFeed(file.table, {})):
        kept, lost = ingestion.foresee_mirroring(store, file.project, batch, intake)
        removed, cleared = removed - kept, cleared + lost
    if (removed > 0 or cleared) and not sync(max(removed, 0), cleared):
        raise InputError("The sync was declined, so nothing was changed.")

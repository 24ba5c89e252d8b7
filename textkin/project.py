"""The Python interface. docs/python.md shows it in use."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, nullcontext
from pathlib import Path
from typing import Any, Unpack

from textkin.client import answering, delivery, discovery, feeding, targets
from textkin.client.arguments import (
    ClassifyArgs,
    EvaluateArgs,
    ReadArgs,
    RunArgs,
    Source,
    StrPath,
    ThresholdArgs,
    TrainReadArgs,
    VolumeArgs,
    abstain_options,
    read_options,
)
from textkin.client.placing.arrival import Arrival, Visitor
from textkin.client.remembering import for_labels, reading_for
from textkin.client.report import report_path, write_report
from textkin.client.requests import TrainRequest
from textkin.client.sources import announce, is_file, open_labelled, open_optional
from textkin.client.verbs import Confirm, Verbs
from textkin.contents.models import ProjectModels
from textkin.contents.project import StoredProject
from textkin.files import output
from textkin.files.table import Table, open_reader
from textkin_graphstore import projects
from textkin_graphstore.corpus import texts
from textkin_graphstore.model import maps, trained
from textkin_schema.errors import InputError
from textkin_schema.jobs import TEXTS_PER_PART, Job
from textkin_schema.names import stored_name
from textkin_schema.records.findings import Audit, Suggestions
from textkin_schema.records.groups import Discovery, Drift
from textkin_schema.records.ingest import IngestReport
from textkin_schema.records.reports import (
    Evaluation,
    FileReport,
    GraphInfo,
    ModelInfo,
    RunReport,
    TargetReport,
)
from textkin_schema.records.sources import SourceChoice
from textkin_schema.records.volumes import Volumes
from textkin_schema.rows import Prediction, ReadOptions, Row
from textkin_schema.scope import scope, target_of
from textkin_workers.submission import required
from textkin_workers.warming import warming_up


class Project(StoredProject):
    """A named set of texts and labels, with the models trained on them.

    With no name, the project is TEXTKIN_PROJECT or else the only one there is. `run`, and the first
    `ingest`, name one after their file. A `source` is a file's path, or an iterable of texts or of
    dictionaries. docs/python.md lists the arguments for training, abstaining and reading.
    """

    @property
    def models(self) -> ProjectModels:
        return ProjectModels(self._store, self.name, self.classify)

    def run(
        self,
        source: Source,
        out: StrPath | None = None,
        *,
        sync: bool | Confirm = False,
        as_source: SourceChoice = None,
        force: bool = False,
        **arguments: Unpack[RunArgs],
    ) -> RunReport:
        """Ingest, train, and write the rows to `out` with predictions added.

        Unlike `ingest`, this takes back the labels that the file gave before and no longer gives.
        """
        abstain, rest = abstain_options(arguments)
        training = TrainRequest.of(rest)
        if out is None:
            out = output.default_output(source if is_file(source) else "texts")
        delivery.check(self._settings, out, source, force)
        # Workers load their own libraries, and storing an encoder's folder loads them in any case.
        early = self._settings.broker_url is None and not training.has_encoder_folder
        with ExitStack() as stack:
            with warming_up() if early else nullcontext():
                arriving = self._arriving(source, training.reading, as_source, to_run=True)
                file = stack.enter_context(arriving)
                job = stack.enter_context(self._verbs_for(file).run(file, training, abstain, sync))
                job.complete("ingest")
            job.complete("train")
            further = targets.run_targets(self._store, job.stored(), file.table, training, stack)
            # Each part is classified and then written, so a pipe gets its first rows early.
            delivery.write_predictions(self._settings, job, file.table, out, force, further)
            report = job.collect(out)
            report.targets = {t: TargetReport(**dict(one.collect())) for t, one in further.items()}
            return report

    def ingest(
        self,
        source: Source,
        *,
        sync: bool | Confirm = False,
        as_source: SourceChoice = None,
        **reading: Unpack[ReadArgs],
    ) -> IngestReport:
        """Add and update texts and labels. Only `sync` removes any.

        `sync` may be a function. It is told how many texts would go and how many labels would be
        cleared, and returns whether to go on. `as_source` says which of the project's sources this
        is, by its number or as "new", where the contents leave that unclear.
        """
        with (
            self._arriving(source, read_options(reading), as_source) as file,
            Verbs(self._store, file.project).ingest(file, sync) as job,
        ):
            return required(job.wait().ingest)

    def preview(self, source: Source, **reading: Unpack[ReadArgs]) -> IngestReport:
        """Report what `ingest` would understand of the source. Nothing is stored."""
        how = read_options(reading)
        with open_reader(source, need_text=False) as reader:
            if self._name is None:
                table = reader.table(how)
            else:
                table, _ = Visitor(self._store, reader, how).read_in(
                    projects.resolve(self._store, self._name)
                )
            announce(source, table)
            return feeding.preview(table)

    def train(self, **arguments: Unpack[TrainReadArgs]) -> ModelInfo:
        """Train the next model. `options` are the settings of docs/methods.md."""
        training = TrainRequest.of(arguments)
        with self._verbs.train(training) as job:
            return required(job.wait().model)

    def classify(
        self,
        source: Source | None = None,
        *,
        model: int | None = None,
        options: Mapping[str, object] | None = None,
        **arguments: Unpack[ClassifyArgs],
    ) -> list[Prediction]:
        """Return a prediction for each row in order, or with no source for each unlabelled text.

        `options` change those of the model's settings that need no training.
        """
        abstain, rest = abstain_options(arguments)
        how, local = read_options(rest), self._settings.broker_url is None
        if isinstance(source, list | tuple) and len(source) <= (TEXTS_PER_PART if local else 0):
            # A few texts are answered sooner than a job could be recorded.
            return answering.classify(self._store, self.name, source, how, model, options, abstain)
        how = reading_for(self._store, self.name, model, how)
        with (
            open_optional(source, how) as table,
            self._verbs.classify(_rows(table), how, model, options, abstain, watch=False) as job,
        ):
            job.complete("classify")
            predictions = list(job.predictions())
            job.collect()
            return predictions

    def classify_to(
        self,
        out: StrPath | None,
        source: Source | None = None,
        *,
        model: int | None = None,
        options: Mapping[str, object] | None = None,
        force: bool = False,
        **arguments: Unpack[ClassifyArgs],
    ) -> FileReport:
        """Classify into the file `out`. Stored texts get their edges even with no `out`.

        Unless a `model` is named, a source gets the answers for each further label column too.
        """
        abstain, rest = abstain_options(arguments)
        how = read_options(rest)
        if out is not None:
            delivery.check(self._settings, out, source, force)
        how = reading_for(self._store, self.name, model, how)
        with (
            open_optional(source, how) as table,
            self._verbs.classify(_rows(table), how, model, options, abstain) as job,
            ExitStack() as stack,
        ):
            further = {}
            if table and model is None:
                further = targets.classify_targets(
                    self._store,
                    self.name,
                    lambda verbs: verbs.classify(table.rows(), how, None, None, abstain),
                    stack,
                )
            if out is not None:
                delivery.write_predictions(self._settings, job, table, out, force, further)
            counts = {target: required(one.collect().classify) for target, one in further.items()}
            return FileReport(**dict(required(job.collect(out).classify)), targets=counts)

    def evaluate(
        self,
        source: Source | None = None,
        *,
        model: int | None = None,
        by: str | None = None,
        **arguments: Unpack[EvaluateArgs],
    ) -> Evaluation:
        """Score a model on labelled rows, or with no source cross-validate on the stored labels.

        With a threshold, `at_line` has the accuracy and the coverage there. `by` names another
        column, and `groups` then has the figures for each of its values.
        """
        abstain, rest = abstain_options(arguments, ThresholdArgs)
        if source is None:
            with self._verbs.cross_validate(model, abstain, by) as job:
                return required(job.wait().evaluation)
        from textkin.client import holdout

        how = reading_for(self._store, self.name, model, read_options(rest))
        info = trained.find_model(self._store, self.name, model)
        with open_labelled(source, for_labels(self._store, self.name, how), info.labels) as table:
            by = (
                None if by is None else stored_name(by, table.columns.extra, "file", "other column")
            )
            scorable = holdout.scorable(table.rows())
            with self._verbs.classify(scorable, how, info.number, watch=False) as job:
                job.complete("classify")
                figures = holdout.score(
                    self._store, self.name, info, table.rows(), job.predictions(), abstain, by
                )
                job.collect()
                return figures

    def submit(self, verb: str, source: Source | None = None, **arguments: Any) -> Job:
        """Leave a verb to the workers, with its method's arguments. `Jobs` takes it from there."""
        if self._settings.broker_url is None:
            raise InputError(
                "Only workers can take a job over. Set TEXTKIN_BROKER_URL, or wait for it."
            )
        abstain, rest = abstain_options(arguments)
        with ExitStack() as stack:
            if verb == "run" and source is not None:
                sync, choice = rest.pop("sync", False), rest.pop("as_source", None)
                training = TrainRequest.of(rest)
                file = stack.enter_context(self._arriving(source, training.reading, choice, True))
                if not target_of(self._name or ""):
                    targets.require_one_column(
                        [*projects.targets(self._store, file.project), *file.table.layout.targets],
                        "ingest the file, and then train and classify each column by itself",
                    )
                opening = self._verbs_for(file).run(file, training, abstain, sync)
            elif verb == "ingest" and source is not None:
                sync, choice = rest.pop("sync", False), rest.pop("as_source", None)
                file = stack.enter_context(self._arriving(source, read_options(rest), choice))
                opening = Verbs(self._store, file.project).ingest(file, sync)
            elif verb == "classify":
                model, options = rest.pop("model", None), rest.pop("options", None)
                if source is not None and model is None:
                    targets.require_one_column(
                        targets.trained_targets(self._store, self.name),
                        "name the main column's --model, and for another --project PROJECT:COLUMN",
                    )
                how = reading_for(self._store, self.name, model, read_options(rest))
                given = stack.enter_context(open_optional(source, how))
                opening = self._verbs.classify(_rows(given), how, model, options, abstain)
            elif verb == "train" and source is None:
                opening = self._verbs.train(TrainRequest.of(rest))
            elif verb == "evaluate" and source is None:
                opening = self._verbs.cross_validate(abstain=abstain, **rest)
            elif verb in ("suggest", "audit") and source is None:
                opening = self._verbs.survey("audit" if verb == "audit" else "suggest", **rest)
            else:
                raise InputError(
                    "What can be left to the workers is classify, run or ingest with a file, "
                    "and train, evaluate, suggest or audit without one."
                )
            return stack.enter_context(opening).detach()

    def suggest(
        self,
        count: int = 20,
        *,
        out: StrPath | None = None,
        force: bool = False,
        model: int | None = None,
        encoder: str | None = None,
    ) -> Suggestions:
        """Pick the texts to label next. `out` gets them with an empty label column, for `ingest`.

        Suggesting needs no labels and no model. `encoder` is for a project with no model yet.
        """
        if out is not None:
            delivery.check(self._settings, out, None, force)
        with self._verbs.survey("suggest", count, model, encoder) as job:
            found = required(job.wait().suggestions)
        if out is not None and found.texts:
            delivery.write_suggestions(self._settings, self.name, found, out, force)
        return found

    def audit(
        self, count: int = 20, *, model: int | None = None, encoder: str | None = None
    ) -> Audit:
        """Find up to `count` each of doubtful labels, near-duplicates, and groups with no label."""
        with self._verbs.survey("audit", count, model, encoder) as job:
            return required(job.wait().audit)

    def volumes(self, *, model: int | None = None, **arguments: Unpack[VolumeArgs]) -> Volumes:
        """Count the texts of each label, the share that the model routes, and both over time."""
        with self._verbs.volumes(model, **arguments) as job:
            return required(job.wait().volumes)

    def discover(
        self, count: discovery.Count = None, *, all: bool = False, encoder: str | None = None
    ) -> Discovery:
        """Propose classes for the texts that have no label and fit none, or for `all` texts.

        `count` is a number, or "more" or "fewer" than last time. It needs no labels and no model.
        """
        with self._verbs.discover(count, all, encoder) as job:
            return required(job.wait().discovery)

    def accept(self, classes: discovery.Choice = None, *, job: str | None = None) -> dict[str, str]:
        """Add the last proposals as labels: all, those numbered, or as in `{1: "refunds"}`.

        With a discovery's `job`, this refuses if there has been another since.
        """
        return discovery.accept(self._store, self.name, classes, job)

    def drift(
        self,
        source: Source | None = None,
        *,
        model: int | None = None,
        **arguments: Unpack[EvaluateArgs],
    ) -> Drift:
        """Compare texts with those at training. With no source, take the newer stored texts."""
        abstain, rest = abstain_options(arguments, ThresholdArgs)
        how = reading_for(self._store, self.name, model, read_options(rest))
        with (
            open_optional(source, how) as table,
            self._verbs.drift(_rows(table), model, abstain) as job,
        ):
            return required(job.wait().drift)

    def build_graph(self, *, encoder: str | None = None) -> None:
        """Build the graph that a training would use. `cypher` does this when it needs one."""
        with self._verbs.build_graph(encoder) as job:
            job.wait()

    def report(
        self,
        out: StrPath | None = None,
        *,
        model: int | None = None,
        force: bool = False,
        **arguments: Unpack[VolumeArgs],
    ) -> Path:
        """Write a model's figures, volumes and map as one HTML file, and return its path."""
        store, name, ledger = self._store, self.name, self._settings.ledger
        path = report_path(name, out, force, ledger)
        info = trained.find_model(store, name, model)
        volumes = self.volumes(model=info.number, **arguments)
        if maps.read_map(store, name, info) is None:
            with self._verbs.draw_map(info.number) as job:
                job.wait()
        write_report(store, name, info, volumes, path, force, ledger)
        return path

    def _graph_without_model(self, query: str) -> GraphInfo | None:
        graph, stored = super()._graph_without_model(query), 0
        if "$graph" in query:
            stored, _ = texts.count_texts(self._store, self.name)
        if stored and (graph is None or graph.nodes["Text"] != stored):
            self.build_graph()
            return super()._graph_without_model(query)
        return graph

    @property
    def _verbs(self) -> Verbs:
        return Verbs(self._store, self.name)

    def _verbs_for(self, file: Arrival) -> Verbs:
        """The file's project need not exist yet."""
        return Verbs(self._store, scope(file.project, target_of(self._name or "")))

    @contextmanager
    def _arriving(
        self, source: Source, how: ReadOptions, choice: SourceChoice, to_run: bool = False
    ) -> Iterator[Arrival]:
        """Open a source for a project that need not exist yet, and may take its file's name."""
        with open_reader(source, need_text=to_run) as reader:
            store = self._store
            visitor = Visitor(store, reader, how, choice, source)
            if self._name is None and (to_run or not projects.own_project_names(store)):
                file = visitor.into_own_project(whole=to_run)
                self._name = file.project
            else:
                self._name = projects.resolve(store, self._name or self.name)
                file = visitor.into(self._name, whole=to_run)
            announce(source, file.table)
            yield file


def _rows(table: Table | None) -> Iterable[Row] | None:
    return table.rows() if table else None

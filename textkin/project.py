"""The Python interface. docs/python.md shows it in use."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, nullcontext
from typing import Any

from textkin.advising_project import AdvisingProject
from textkin.client import delivery, verbs
from textkin.client.feeding import questions
from textkin.client.label_adding import LabelNames
from textkin.client.preview import preview
from textkin.client.requests import ARGUMENTS, TrainRequest
from textkin.client.sources import (
    Source,
    StrPath,
    is_file,
    open_source,
    project_name_for,
    read_options,
)
from textkin.files import output
from textkin.files.table import Table
from textkin.trained import Models
from textkin_graphstore import projects
from textkin_graphstore.model import trained
from textkin_schema.errors import InputError
from textkin_schema.jobs import TEXTS_PER_PART, Job
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.records.ingest import IngestReport
from textkin_schema.records.reports import (
    ClassifyReport,
    Evaluation,
    ModelInfo,
    RunReport,
)
from textkin_schema.rows import Prediction
from textkin_workers.submission import OpenJob, required


class Project(AdvisingProject):
    """A named set of texts and labels, with the models trained on them.

    With no name, it is TEXTKIN_PROJECT or else the only project there is. `run`, and the first
    `ingest`, name one after their file. A `source` is a file's path, or an iterable of texts or of
    dictionaries. `**reading` takes the options of docs/files.md, such as `text_column`.
    """

    @property
    def models(self) -> Models:
        return Models(self._store, self.name, self.classify)

    def run(
        self,
        source: Source,
        out: StrPath | None = None,
        *,
        method: str = "hgat",
        effort: str = "normal",
        encoder: str | None = None,
        seed: int = 0,
        options: Mapping[str, object] | None = None,
        evaluate: bool = True,
        dev: Source | None = None,
        link: str | Sequence[str] | None = None,
        entities: StrPath | Sequence[StrPath] | None = None,
        entity_vectors: StrPath | None = None,
        label_names: LabelNames | None = None,
        min_score: float | None = None,
        target_precision: float | None = None,
        abstain_far: bool = False,
        top: int = 1,
        sync: bool | verbs.Confirm = False,
        force: bool = False,
        **reading: object,
    ) -> RunReport:
        """Ingest, train, and write the rows to `out` with predictions added."""
        training = TrainRequest.of(
            reading,
            options,
            dev,
            link,
            entities,
            entity_vectors,
            label_names,
            effort,
            method=method,
            encoder=encoder,
            seed=seed,
            evaluate=evaluate,
        )
        caution = AbstainOptions.of(
            min_score=min_score, target_precision=target_precision, abstain_far=abstain_far, top=top
        )
        if out is None:
            out = output.default_output(source if is_file(source) else "texts")
        delivery.check(self._settings, out, source, force)
        with self._ingesting(source, reading, sync, training, caution) as (job, table):
            return delivery.deliver(self._settings, job, table, out, force)

    def ingest(
        self, source: Source, *, sync: bool | verbs.Confirm = False, **reading: object
    ) -> IngestReport:
        """Add and update texts and labels. Only `sync` removes any.

        `sync` may be a function. It is told how many texts would go and how many labels would be
        cleared, and returns whether to go on.
        """
        with self._ingesting(source, reading, sync) as (job, _):
            return required(job.wait().ingest)

    def preview(self, source: Source, **reading: object) -> IngestReport:
        """What `ingest` would understand of the source. Nothing is stored."""
        with open_source(source, read_options(reading), need_text=False) as table:
            return preview(table)

    def train(
        self,
        *,
        method: str = "hgat",
        effort: str = "normal",
        encoder: str | None = None,
        seed: int = 0,
        options: Mapping[str, object] | None = None,
        evaluate: bool = True,
        dev: Source | None = None,
        link: str | Sequence[str] | None = None,
        entities: StrPath | Sequence[StrPath] | None = None,
        entity_vectors: StrPath | None = None,
        label_names: LabelNames | None = None,
        **reading: object,
    ) -> ModelInfo:
        """Train the next model. `options` are the settings of docs/methods.md."""
        training = TrainRequest.of(
            reading,
            options,
            dev,
            link,
            entities,
            entity_vectors,
            label_names,
            effort,
            method=method,
            encoder=encoder,
            seed=seed,
            evaluate=evaluate,
        )
        with verbs.train(self._store, self.name, training) as job:
            return required(job.wait().model)

    def classify(
        self,
        source: Source | None = None,
        *,
        model: int | None = None,
        options: Mapping[str, object] | None = None,
        min_score: float | None = None,
        target_precision: float | None = None,
        abstain_far: bool = False,
        top: int = 1,
        **reading: object,
    ) -> list[Prediction]:
        """One prediction for each row, in order. With no source: for each unlabelled text.

        `options` change those of the model's settings that need no training. The next three say
        when to abstain, and `top` adds runners-up.
        """
        caution = AbstainOptions.of(
            min_score=min_score, target_precision=target_precision, abstain_far=abstain_far, top=top
        )
        local = self._settings.broker_url is None
        if isinstance(source, list | tuple) and len(source) <= (TEXTS_PER_PART if local else 0):
            return self._classify_now(source, model, options, caution, reading)
        with self._classifying(source, model, options, caution, reading) as (job, _):
            predictions = list(job.predictions())
            job.wait()
            job.collected()
            return predictions

    def classify_to(
        self,
        out: StrPath | None,
        source: Source | None = None,
        *,
        model: int | None = None,
        options: Mapping[str, object] | None = None,
        min_score: float | None = None,
        target_precision: float | None = None,
        abstain_far: bool = False,
        top: int = 1,
        force: bool = False,
        **reading: object,
    ) -> ClassifyReport:
        """As `classify`, but streams to `out`. Stored texts get their edges even with no `out`."""
        caution = AbstainOptions.of(
            min_score=min_score, target_precision=target_precision, abstain_far=abstain_far, top=top
        )
        if out is not None:
            delivery.check(self._settings, out, source, force)
        with self._classifying(source, model, options, caution, reading) as (job, table):
            return required(delivery.deliver(self._settings, job, table, out, force).classify)

    def evaluate(
        self,
        source: Source | None = None,
        *,
        model: int | None = None,
        min_score: float | None = None,
        target_precision: float | None = None,
        **reading: object,
    ) -> Evaluation:
        """Score a model on labelled rows. With none: cross-validate on the project's labels.

        With a line, `at_line` has the accuracy and the coverage there.
        """
        caution = AbstainOptions.of(min_score=min_score, target_precision=target_precision)
        if source is None:
            with verbs.cross_validate(self._store, self.name, model, caution) as job:
                return required(job.wait().evaluation)
        from textkin.client import holdout

        how = read_options(reading)
        with open_source(source, how) as table:
            info = trained.find_model(self._store, self.name, model)
            rows = holdout.scorable(table.rows())
            with verbs.classify(self._store, self.name, rows, how, info.number) as job:
                figures = holdout.score(
                    self._store, self.name, info, table.rows(), job.predictions(), caution
                )
                job.wait()
                job.collected()
                return figures

    def submit(self, verb: str, source: Source | None = None, **arguments: Any) -> Job:
        """Leave a verb to the workers, with its method's arguments. `Jobs` takes it from there."""
        if self._settings.broker_url is None:
            raise InputError(
                "Only workers can take a job over. Set TEXTKIN_BROKER_URL, or wait for it."
            )
        job: OpenJob
        with ExitStack() as stack:
            caution = AbstainOptions.checked(
                {n: arguments.pop(n) for n in AbstainOptions.model_fields if n in arguments}
            )
            trains = verb in ("run", "train")
            asked = {
                name: arguments.pop(name) for name in ARGUMENTS if trains and name in arguments
            }
            if verb in ("run", "ingest") and source is not None:
                sync = arguments.pop("sync", False)
                training = TrainRequest.of(arguments, **asked) if trains else None
                job, _ = stack.enter_context(
                    self._ingesting(source, arguments, sync, training, caution)
                )
            elif verb == "classify":
                model, options = arguments.pop("model", None), arguments.pop("options", None)
                job, _ = stack.enter_context(
                    self._classifying(source, model, options, caution, arguments)
                )
            elif verb == "train" and source is None:
                job = stack.enter_context(
                    verbs.train(self._store, self.name, TrainRequest.of(arguments, **asked))
                )
            elif verb == "evaluate" and source is None:
                job = stack.enter_context(
                    verbs.cross_validate(self._store, self.name, caution=caution, **arguments)
                )
            elif verb in ("suggest", "audit") and source is None:
                kind: Any = verb
                job = stack.enter_context(verbs.survey(self._store, self.name, kind, **arguments))
            else:
                raise InputError(
                    "What can be left to the workers is classify, run or ingest with a file, "
                    "and train, evaluate, suggest or audit without one."
                )
            return job.detach()

    @contextmanager
    def _ingesting(
        self,
        source: Source,
        reading: Mapping[str, object],
        sync: bool | verbs.Confirm,
        training: TrainRequest | None = None,
        caution: AbstainOptions = NO_ABSTAINING,
    ) -> Iterator[tuple[OpenJob, Table]]:
        how = read_options(reading)
        with open_source(source, how, need_text=training is not None) as table:
            if self._name is None and (training or not projects.own_project_names(self._store)):
                self._name = delivery.origin(self._settings, source) or project_name_for(source)
            name = self._name or self.name
            with verbs.ingest(self._store, name, table, how, sync, training, caution) as job:
                yield job, table

    @contextmanager
    def _classifying(
        self,
        source: Source | None,
        model: int | None,
        options: Mapping[str, object] | None,
        caution: AbstainOptions,
        reading: Mapping[str, object],
    ) -> Iterator[tuple[OpenJob, Table | None]]:
        how = read_options(reading)
        with (
            nullcontext() if source is None else open_source(source, how) as table,
            verbs.classify(
                self._store,
                self.name,
                table.rows() if table else None,
                how,
                model,
                options,
                caution,
            ) as job,
        ):
            yield job, table

    def _classify_now(
        self,
        source: Source,
        model: int | None,
        options: Mapping[str, object] | None,
        caution: AbstainOptions,
        reading: Mapping[str, object],
    ) -> list[Prediction]:
        """A few texts are answered sooner than a job could be recorded."""
        from textkin_workers.classifier import load_classifier

        classifier = load_classifier(self._store, self.name, model)
        if not source:
            return []
        with open_source(source, read_options(reading)) as table:
            asked = questions(table.rows(), classifier.info.recipe.linked_columns)
            return classifier.answer(list(asked), options, caution=caution)

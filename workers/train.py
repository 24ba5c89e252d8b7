"""The steps that train and cross-validate, for any method."""

import hashlib
import logging
from datetime import UTC, datetime
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from textkin.graphstore import texts, trained
from textkin.graphstore.connection import Store
from textkin.models.device import choose_device
from textkin.models.folds import hold_back
from textkin.models.multilabel import tune_thresholds
from textkin.schema.arrays import Floats
from textkin.schema.errors import InputError
from textkin.schema.examples import Examples
from textkin.schema.jobs import Job, Outcome
from textkin.schema.payloads import REPORT
from textkin.schema.progress import report_progress
from textkin.schema.reports import Evaluation, ModelInfo, RunReport
from textkin.workers import labels
from textkin.workers.families import Trained, family_of

if TYPE_CHECKING:
    from textkin.models.validation import OutOfFold

logger = logging.getLogger(__name__)

_UNTUNED_THRESHOLD = 0.5


def fit(store: Store, job: Job, payload: bytes) -> Outcome:
    if job.model is not None:
        # An earlier attempt saved the model, and died before it could say so.
        return Outcome()
    training = _Training(store, job)
    options, same = job.options.train, training.same_model()
    newest = trained.list_models(store, job.project)[-1:]
    if (
        job.kind == "run"
        and [same] == newest
        and same
        and (same.evaluation or not options.evaluate)
    ):
        logger.info("Model %d has these texts, labels and settings, so it is kept.", same.number)
        trained.use_model(store, job.id, same.number)
        return Outcome()

    examples = training.examples
    model, dev = training.fit(examples, "Training")
    info = ModelInfo(
        number=0,
        method=options.method,
        created=datetime.now(UTC),
        seed=options.seed,
        recipe=options.recipe,
        dev=options.dev,
        device=choose_device(store.settings.device).type,
        graph=training.learner.graph,
        labelled=len(examples),
        labels=dict(zip(training.names, examples.classes.sum(axis=0).tolist(), strict=True)),
        thresholds=training.thresholds(model, dev) if training.multi_label else None,
        fingerprint=training.fingerprint,
        warnings=training.warnings,
        evaluation=training.cross_validate() if options.evaluate else None,
    )
    seen = np.union1d(examples.digests, (dev or examples).digests)
    arrays = model.to_arrays() | {"trained_on": seen}
    trained.save_model(store, job.project, job.id, info, arrays, listing=training.listing)
    return Outcome()


def validate(store: Store, job: Job, payload: bytes) -> Outcome:
    evaluation = _Training(store, job).cross_validate()
    if evaluation is None:
        raise InputError(
            "Cross-validation needs two classes that each have two different labelled texts. "
            "Label more texts, or evaluate on a file."
        )
    return Outcome(REPORT.dump(RunReport(evaluation=evaluation)))


class _Training:
    """A project's labels as they are now, and the graph of its texts."""

    def __init__(self, store: Store, job: Job) -> None:
        self._store, self._project, self._options = store, job.project, job.options.train
        self._answering = self._options.recipe.answer
        self.listing = listing = texts.list_texts(store, job.project)
        self.names = labels.class_names(listing)
        self.examples, self._dev = labels.gather(store, job.project, listing, self._options)
        several = int((self.examples.classes.sum(axis=1) > 1).sum())
        self.multi_label = several > 0
        if several:
            logger.info("%d text(s) have several labels, so the model can give several.", several)
        self.learner = family_of(self._options.recipe).learner(store, job, listing)
        self.warnings = labels.warnings_for(self.examples, self.names) + self.learner.warnings
        for warning in self.warnings:
            logger.warning("%s", warning)

    @cached_property
    def fingerprint(self) -> str:
        settings = self._options.model_dump_json(include={"method", "seed", "recipe", "dev"})
        digest = hashlib.sha256(f"{self.learner.graph.id} {settings} {self.names}".encode())
        keys = np.array([text.key for text in self.examples.texts], np.int64)
        digest.update(keys.tobytes() + self.examples.classes.tobytes())
        return digest.hexdigest()

    def same_model(self) -> ModelInfo | None:
        models = reversed(trained.list_models(self._store, self._project))
        return next((model for model in models if model.fingerprint == self.fingerprint), None)

    def fit(self, examples: Examples, title: str) -> tuple[Trained, Examples | None]:
        """A model, and the texts that it chose its epoch by."""
        report_progress(title)
        stopping, dev = self._options.recipe.fit, self._dev
        if stopping.patience and dev is None:
            held = hold_back(examples, stopping.held_back, self._options.seed)
            if held.any():
                examples, dev = examples.take(~held), examples.take(held)
        return self.learner.fit(examples, dev, self.multi_label, title), dev

    def thresholds(self, model: Trained, dev: Examples | None) -> list[float]:
        if dev:
            scores, classes = model.score(dev.texts, self._answering).scores, dev.classes
        elif self._out_of_fold:
            scores, classes = self._out_of_fold.scores, self._out_of_fold.classes
        else:
            return [_UNTUNED_THRESHOLD] * len(self.names)
        return list(tune_thresholds(scores, classes, self._answering.at_least_one).tolist())

    def cross_validate(self) -> Evaluation | None:
        if (same := self.same_model()) and same.evaluation:
            return same.evaluation
        # scikit-learn is slow to import, and only cross-validation needs it.
        from textkin.models.validation import OutOfFold, baseline_scores, warn_of_unscored

        warn_of_unscored(self.examples, self.names, self._options.seed)
        if self._out_of_fold is None:
            return None
        how = self.names, self.multi_label, self._answering.at_least_one
        figures = self._out_of_fold.evaluate(*how)
        if (vectors := self.learner.baseline_vectors(self.examples.texts)) is None:
            return figures

        def regress(held: NDArray[np.bool_], title: str) -> Floats:
            known = self.examples.classes[~held]
            return baseline_scores(vectors[~held], known, vectors[held], self.multi_label)

        if theirs := OutOfFold.of(self.examples, regress, self._options.seed):
            baseline = theirs.evaluate(*how)
            figures.baseline_accuracy = baseline.accuracy
            if figures.multi_label and baseline.multi_label:
                figures.multi_label.baseline_micro_f1 = baseline.multi_label.micro_f1
        return figures

    @cached_property
    def _out_of_fold(self) -> "OutOfFold | None":
        from textkin.models.validation import OutOfFold

        def fit_and_score(held: NDArray[np.bool_], title: str) -> Floats:
            model, _ = self.fit(self.examples.take(~held), title)
            return model.score(self.examples.take(held).texts, self._answering).scores

        return OutOfFold.of(self.examples, fit_and_score, self._options.seed)

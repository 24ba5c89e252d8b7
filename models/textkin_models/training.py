"""Trains, calibrates and cross-validates a model of any method, on a graph that has been built."""

import hashlib
import logging
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple, Protocol

import numpy as np
from numpy.typing import NDArray

from textkin_models.device import choose_device
from textkin_models.evaluation.calibration import (
    SAMPLE,
    Calibrated,
    HeldOut,
    calibrate,
    calibrated,
    threshold_for,
)
from textkin_models.evaluation.metrics import add_coverage
from textkin_models.evaluation.multilabel import tune_thresholds
from textkin_models.evaluation.validation import (
    OutOfFold,
    baseline_scores,
    hold_back,
    warn_of_unscored,
)
from textkin_models.labels import TrainingSet
from textkin_models.learner import Learner, Trained
from textkin_models.text.tokens import has_content
from textkin_schema.arrays import Floats
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Examples, Text
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.options.groups import AnswerOptions
from textkin_schema.options.training import TrainOptions
from textkin_schema.progress import report_progress
from textkin_schema.records.reports import Evaluation, ModelInfo, Tuning
from textkin_schema.settings import Settings

logger = logging.getLogger("textkin.models")

#: The array in which a model keeps its cross-validation's scores.
OUT_OF_FOLD = "out_of_fold"
_UNTUNED_THRESHOLD = 0.5


class Fitted(NamedTuple):
    """A trained model, with the description and the arrays that are saved of it."""

    model: Trained
    info: ModelInfo
    arrays: dict[str, NDArray[Any]]


class Tuner(Protocol):
    """Tunes the encoder, where cross-validation shows that this helps."""

    @property
    def report(self) -> Tuning: ...

    @property
    def out_of_fold(self) -> OutOfFold | None:
        """Return the tuned model's cross-validation, or None if the untuned one is kept."""

    def learner(self) -> Learner:
        """Return the learner for the final model."""


@dataclass
class Training:
    """One set of labels on one graph. Its folds are trained once, when they are first needed."""

    corpus: Corpus
    labels: TrainingSet
    learner: Learner
    options: TrainOptions
    settings: Settings
    tuner: Tuner | None = None
    #: The out-of-fold scores of an earlier model with the same fingerprint.
    kept_scores: Floats | None = None

    def train(self) -> Fitted:
        """Fit the model, calibrate it, and cross-validate it if the options ask for that."""
        options, labels, examples = self.options, self.labels, self.labels.examples
        learner = self.tuner.learner() if self.tuner else self.learner
        model, dev = self.fit(examples, "Training", learner)
        calibration, thresholds, precisions = self.calibrate(model, dev)
        evaluation = self.cross_validate() if options.evaluate else None
        info = ModelInfo(
            number=0,
            method=options.method,
            created=datetime.now(UTC),
            seed=options.seed,
            recipe=options.recipe,
            dev=options.dev,
            device=choose_device(self.settings.device).type,
            graph=learner.graph,
            labelled=len(examples),
            labels=dict(zip(labels.names, examples.classes.sum(axis=0).tolist(), strict=True)),
            thresholds=None if thresholds is None else thresholds.tolist(),
            calibration=calibration,
            label_names=labels.descriptions,
            fingerprint=self.fingerprint,
            warnings=self.warnings,
            evaluation=evaluation,
            tuning=self.tuner.report if self.tuner else None,
        )
        seen = np.union1d(examples.digests, (dev or examples).digests)
        arrays = model.to_arrays() | {"trained_on": seen, "lines": precisions}
        if options.evaluate and self.out_of_fold:
            arrays[OUT_OF_FOLD] = self.out_of_fold.scores
        return Fitted(model, info, arrays)

    def fit(
        self, examples: Examples, title: str, learner: Learner
    ) -> tuple[Trained, Examples | None]:
        """Return a network, and the texts by which it chose its epoch."""
        report_progress(title)
        stopping, dev = self.options.recipe.fit, self.labels.dev
        if stopping.patience and dev is None and examples:
            held = hold_back(examples, stopping.held_back, self.options.seed)
            if held.any():
                examples, dev = examples.take(~held), examples.take(held)
        return learner.fit(examples, dev, self.labels.multi_label, title), dev

    def calibrate(self, model: Trained, dev: Examples | None) -> Calibrated:
        labels, held = self.labels, None
        # A multi-label model needs thresholds, so it is cross-validated even if nobody asked.
        tuned = self.tuner and self.tuner.out_of_fold
        folded = self.options.evaluate or tuned or (labels.multi_label and not dev)
        # Folds are preferred, since they cover all the labels and a held-back share only a few.
        if folded and not labels.dev and self.out_of_fold:
            held = HeldOut(self.out_of_fold.scores, self.out_of_fold.classes)
        elif dev:
            held = HeldOut(model.score(dev.texts, self._answering).scores, dev.classes)
        sizes = labels.examples.classes.sum(axis=0)
        # Texts that were pseudo-labelled from a name are no sample of its class.
        representative = sizes.all() and not (labels.multi_label or labels.descriptions)
        corrects = self.options.recipe.corrects_shares and representative
        sample = self._unlabelled_scores(model) if held or corrects else np.empty(0)
        return calibrate(
            held, sample, labels.names, sizes if corrects else None, self._thresholds(held)
        )

    def cross_validate(self, abstain: AbstainOptions = NO_ABSTAINING) -> Evaluation | None:
        """Return the figures of the folds, or None if too few texts are labelled."""
        labels = self.labels
        if labels.examples:
            warn_of_unscored(labels.examples, labels.names, self.options.seed)
        if (folds := self.out_of_fold) is None:
            return None
        chosen = folds.chosen(labels.multi_label, self._answering.at_least_one)
        figures = folds.evaluate(chosen, labels.names, labels.multi_label)
        scores, precisions = self.calibrated_out_of_fold(folds)
        threshold = threshold_for(abstain, precisions)
        add_coverage(figures, scores[chosen], folds.classes[chosen], threshold)
        self._add_baseline(figures)
        return figures

    def calibrated_out_of_fold(self, folds: OutOfFold) -> tuple[Floats, Floats]:
        """Return the folds' calibrated scores and precision curve, with no share corrected."""
        held, names = HeldOut(folds.scores, folds.classes), self.labels.names
        found = calibrate(held, np.empty(0), names, None, self._thresholds(held))
        return calibrated(
            folds.scores, found.calibration, self.labels.multi_label
        ), found.precisions

    @cached_property
    def out_of_fold(self) -> OutOfFold | None:
        if self.kept_scores is None and self.tuner and self.tuner.out_of_fold:
            return self.tuner.out_of_fold
        examples = self.labels.examples

        def fit_and_score(held: NDArray[np.bool_], title: str) -> Floats:
            model, _ = self.fit(examples.take(~held), title, self.learner)
            return model.score(examples.take(held).texts, self._answering).scores

        return OutOfFold.of(examples, fit_and_score, self.options.seed, self.kept_scores)

    @cached_property
    def fingerprint(self) -> str:
        """Return a hash of the graph, labels, settings and seed, which decide the model."""
        labels = self.labels
        settings = self.options.model_dump_json(include={"method", "seed", "recipe", "dev"})
        named = f"{labels.names} {labels.descriptions}"
        digest = hashlib.sha256(f"{self.learner.graph.id} {settings} {named}".encode())
        keys = np.array([text.key for text in labels.examples.texts], np.int64)
        digest.update(keys.tobytes() + labels.examples.classes.tobytes())
        return digest.hexdigest()

    @property
    def warnings(self) -> list[str]:
        return self.labels.warnings + self.learner.warnings

    def log_warnings(self) -> None:
        for warning in self.warnings:
            logger.warning("%s", warning)

    def unlabelled_texts(self, count: int) -> list[Text]:
        sample = self.corpus.read(self.corpus.unlabelled_sample(count))
        return [text for text in sample if has_content(text.body)]

    @property
    def _answering(self) -> AnswerOptions:
        return self.options.recipe.answer.for_calibration()

    def _thresholds(self, held: HeldOut | None) -> Floats | None:
        if not self.labels.multi_label:
            return None
        if held is None:
            return np.full(len(self.labels.names), _UNTUNED_THRESHOLD)
        return tune_thresholds(*held, self._answering.at_least_one)

    def _unlabelled_scores(self, model: Trained) -> Floats:
        asked = self.unlabelled_texts(SAMPLE)
        return model.score(asked, self._answering, stored=True).scores if asked else np.empty(0)

    def _add_baseline(self, figures: Evaluation) -> None:
        examples, several = self.labels.examples, self.labels.multi_label
        if (vectors := self.learner.baseline_vectors(examples.texts)) is None:
            return

        def regress(held: NDArray[np.bool_], title: str) -> Floats:
            return baseline_scores(vectors[~held], examples.classes[~held], vectors[held], several)

        if theirs := OutOfFold.of(examples, regress, self.options.seed):
            chosen = theirs.chosen(several, self._answering.at_least_one)
            baseline = theirs.evaluate(chosen, self.labels.names, several)
            figures.baseline_accuracy = baseline.accuracy
            if figures.multi_label and baseline.multi_label:
                figures.multi_label.baseline_micro_f1 = baseline.multi_label.micro_f1

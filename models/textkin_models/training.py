"""Trains and calibrates a model of any method, on a graph that has been built."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from typing import Any, NamedTuple, cast

import numpy as np
from numpy.typing import NDArray

from textkin_models.cross_validation import CrossValidation
from textkin_models.device import choose_device
from textkin_models.encoder.joined import EmbedderOf
from textkin_models.evaluation.calibration import Calibrated, HeldOut, calibrate
from textkin_models.evaluation.shares import FEWEST_SAMPLED, correct_shares
from textkin_models.evaluation.validation import OutOfFold
from textkin_models.labels import TrainingSet
from textkin_models.learner import Blends, Learner, Trained
from textkin_models.task import Task
from textkin_models.tuner import Adopt, EncoderTuner
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Examples
from textkin_schema.options.training import TrainOptions
from textkin_schema.records.encoder import EncoderChoice
from textkin_schema.records.reports import ModelInfo, Tuning
from textkin_schema.settings import Settings

logger = logging.getLogger("textkin.models")

# Raise this when training changes, so that `run` does not keep a model from before.
_REVISION = 4


class Fitted(NamedTuple):
    """A trained model, with the description and the arrays that are saved of it."""

    model: Trained
    info: ModelInfo
    arrays: dict[str, NDArray[Any]]


@dataclass
class Training:
    """One set of labels on one graph."""

    corpus: Corpus
    labels: TrainingSet
    learner: Learner
    options: TrainOptions
    settings: Settings
    #: How the labels chose the learner's encoder, if they did.
    choice: EncoderChoice | None = None
    #: A choice of encoder needs this, and tuning needs `adopt` as well.
    embedder_of: EmbedderOf | None = None
    adopt: Adopt | None = None
    #: An earlier, cross-validated model with the same fingerprint, and its arrays.
    equal_model: tuple[ModelInfo, Mapping[str, NDArray[Any]]] | None = None

    def train(self) -> Fitted:
        """Fit the model, calibrate it, and cross-validate it if the options ask for that."""
        options, labels, examples = self.options, self.labels, self.task.examples
        (validation, tuning), learner = self._validation_and_tuning, self.learner
        if tuning and tuning.rate:
            assert self.adopt
            learner = EncoderTuner(validation).learner(tuning.encoder, tuning.rate, self.adopt)
        model, dev = self.task.fit(learner, examples, "Training")
        share = validation.blend.share if validation.blend else 0
        if share and validation.baseline:
            cast(Blends, model).blend_in(validation.baseline.fit(), share)
        calibration, thresholds, precisions = self.calibrate(model, dev)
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
            regression_share=share,
            label_names=labels.descriptions,
            fingerprint=self.fingerprint,
            warnings=self.warnings,
            evaluation=validation.figures() if options.evaluate else None,
            encoder_choice=self.choice,
            tuning=tuning,
            set_aside=self.corpus.cleaning.set_aside if self.corpus.cleaning else {},
        )
        seen = np.union1d(examples.digests, (dev or examples).digests)
        arrays = model.to_arrays() | {"trained_on": seen, "lines": precisions}
        if self.corpus.cleaning:
            arrays |= self.corpus.cleaning.to_arrays()
        if options.evaluate and validation.unblended:
            arrays |= validation.unblended.to_arrays()
        return Fitted(model, info, arrays)

    def calibrate(self, model: Trained, dev: Examples | None) -> Calibrated:
        task, labels, sample, held = self.task, self.labels, self.task.sample, None
        # A multi-label model needs thresholds, so it is cross-validated even if nobody asked.
        folded = self.options.evaluate or self.validation.tuned or (labels.multi_label and not dev)
        # Folds are preferred, since they cover all the labels and a held-back share only a few.
        tried = self.validation.out_of_fold if folded and not labels.dev else None
        scored, correction = None, None
        if sample and (tried or dev or task.corrects_shares):
            scored = model.score(sample, task.answering, stored=True)
        if scored and task.corrects_shares and len(sample) >= FEWEST_SAMPLED:
            correction = correct_shares(scored.scores, labels.examples.classes.sum(axis=0))
        if tried:
            held = tried.held_out()
        elif dev:
            own = model.score(dev.texts, task.answering)
            held = HeldOut.of_one_model(own, dev.classes, scored or own, correction)
        sampled = len(sample) / max(len(task.unlabelled), 1) if scored else 1
        return calibrate(held, scored, labels.names, correction, task.thresholds(held), sampled)

    @cached_property
    def task(self) -> Task:
        return Task(self.corpus, self.labels, self.options)

    @property
    def validation(self) -> CrossValidation:
        """Return the folds of the model that answers, which may take trials of tuning to find."""
        return self._validation_and_tuning[0]

    @cached_property
    def fingerprint(self) -> str:
        """Return a hash of the graph, labels, settings and seed, which decide the model."""
        labels = self.labels
        settings = self.options.model_dump_json(include={"method", "seed", "recipe", "dev"})
        if self.choice and self.choice.texts:
            # The folds' scores depend on the choice that they repeat.
            settings += self.choice.model_dump_json(include={"fingerprint", "incumbent"})
        named = f"{labels.names} {labels.descriptions}"
        digest = hashlib.sha256(f"{_REVISION} {self.learner.graph.id} {settings} {named}".encode())
        keys = np.array([text.key for text in labels.examples.texts], np.int64)
        digest.update(keys.tobytes() + labels.examples.classes.tobytes())
        return digest.hexdigest()

    @property
    def warnings(self) -> list[str]:
        return self.labels.warnings + self.learner.warnings

    def log_warnings(self) -> None:
        for warning in self.warnings:
            logger.warning("%s", warning)

    @cached_property
    def _validation_and_tuning(self) -> tuple[CrossValidation, Tuning | None]:
        validation = CrossValidation(self.task, self.learner, self.choice, self.embedder_of)
        tuning = None
        if self.equal_model and validation.folds:
            info, arrays = self.equal_model
            tuning, validation.known = info.tuning, OutOfFold.from_arrays(validation.folds, arrays)
        elif rates := self.options.recipe.encoder_rates:
            tuning, validation.known = EncoderTuner(validation).try_rates(rates)
        validation.tuned = bool(tuning and tuning.rate)
        return validation, tuning

"""Trains, calibrates and cross-validates a model of any method, on a graph that has been built."""

import hashlib
import logging
from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime
from functools import cached_property
from itertools import compress
from typing import Any, NamedTuple, Protocol, cast

import numpy as np
from numpy.typing import NDArray

from textkin_models.device import choose_device
from textkin_models.evaluation.answering import Answering
from textkin_models.evaluation.baseline import Baseline, Blend
from textkin_models.evaluation.calibration import Calibrated, HeldOut, calibrate
from textkin_models.evaluation.figures import fold_figures
from textkin_models.evaluation.multilabel import tune_thresholds
from textkin_models.evaluation.shares import FEWEST_SAMPLED, correct_shares
from textkin_models.evaluation.validation import Folds, Mask, OutOfFold, hold_back
from textkin_models.labels import TrainingSet
from textkin_models.learner import Blends, Learner, LinksColumns, Trained
from textkin_models.text.copies import near_copies
from textkin_models.text.tokens import has_content
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Examples, Scored, Text
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.options.groups import AnswerOptions
from textkin_schema.options.training import TrainOptions
from textkin_schema.progress import report_progress
from textkin_schema.records.reports import Evaluation, ModelInfo, Tuning
from textkin_schema.settings import Settings

logger = logging.getLogger("textkin.models")

#: Each fold scores up to this many unlabelled texts too, for their class shares and their junk.
FOLD_SAMPLE = 1200
#: The final model's shares and precisions are estimated on up to this many.
_SAMPLE = 4000
# Raise this when training changes, so that `run` does not keep a model from before.
_REVISION = 2
# Unlabelled texts that lack a column this much more often than labelled ones do so by no chance.
_BLANKER_BY = 0.2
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
    #: The arrays of an earlier, cross-validated model with the same fingerprint.
    kept_arrays: Mapping[str, NDArray[Any]] | None = None

    def train(self) -> Fitted:
        """Fit the model, calibrate it, and cross-validate it if the options ask for that."""
        options, labels, examples = self.options, self.labels, self.labels.examples
        learner = self.tuner.learner() if self.tuner else self.learner
        model, dev = self.fit(examples, "Training", learner)
        share = self._blend.share if self._blend else 0
        if share and self._baseline:
            cast(Blends, model).blend_in(self._baseline.fit(), share)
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
            regression_share=share,
            label_names=labels.descriptions,
            fingerprint=self.fingerprint,
            warnings=self.warnings,
            evaluation=evaluation,
            tuning=self.tuner.report if self.tuner else None,
            set_aside=self.corpus.cleaning.set_aside if self.corpus.cleaning else {},
        )
        seen = np.union1d(examples.digests, (dev or examples).digests)
        arrays = model.to_arrays() | {"trained_on": seen, "lines": precisions}
        if self.corpus.cleaning:
            arrays |= self.corpus.cleaning.to_arrays()
        if options.evaluate and self._own_folds:
            arrays |= self._own_folds.to_arrays()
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
        tried = self.out_of_fold if folded and not labels.dev else None
        scored, correction = None, None
        if self.sample and (tried or dev or self._corrects_shares):
            scored = model.score(self.sample, self._answering, stored=True)
        if scored and self._corrects_shares and len(self.sample) >= FEWEST_SAMPLED:
            correction = correct_shares(scored.scores, labels.examples.classes.sum(axis=0))
        if tried:
            held = tried.held_out()
        elif dev:
            own = model.score(dev.texts, self._answering)
            held = HeldOut.of_one_model(own, dev.classes, scored or own, correction)
        sampled = len(self.sample) / max(len(self._unlabelled), 1) if scored else 1
        return calibrate(held, scored, labels.names, correction, self._thresholds(held), sampled)

    def cross_validate(self, abstain: AbstainOptions = NO_ABSTAINING) -> Evaluation | None:
        """Return the figures of the folds, or None if too few texts are labelled."""
        if (tried := self.out_of_fold) is None:
            return None
        labels, theirs = self.labels, self._baseline.out_of_fold if self._baseline else None
        tried.folds.warn_of_unscored(labels.names)
        answering = self.answering_of_folds(tried)
        figures = fold_figures(
            tried, self.nested or tried, theirs, answering, self._answering.at_least_one, abstain
        )
        figures.blanked_columns = list(self._blank_shares)
        return figures

    def answering_of_folds(self, tried: OutOfFold) -> Answering:
        """Return the calibration that suits the folds' own scores."""
        held, names = tried.held_out(), self.labels.names
        sample = Scored(held.unlabelled_scores[0], {}, held.unlabelled_novelty[0])
        found, thresholds, curves = calibrate(held, sample, names, None, self._thresholds(held))
        return Answering(names, found, None if thresholds is None else thresholds.tolist(), curves)

    @cached_property
    def folds(self) -> Folds | None:
        return Folds.of(self.labels.examples, self.options.seed)

    @cached_property
    def out_of_fold(self) -> OutOfFold | None:
        """Return the scores of the model that answers: blended, and corrected for class shares."""
        tried = self._blend.out_of_fold if self._blend else self._own_folds
        return tried and self._corrected(tried)

    @cached_property
    def nested(self) -> OutOfFold | None:
        """Return such scores with every choice made inside the folds, which figures count."""
        return self._corrected(self._blend.nested) if self._blend else self.out_of_fold

    def score_fold(self, model: Trained, held: Mask) -> Scored:
        texts = [*self.labels.examples.take(held).texts, *self.sample[:FOLD_SAMPLE]]
        return model.score(texts, self._answering)

    def for_fold(self, learner: Learner, held: Mask) -> Learner:
        """Return a learner whose held-out texts lack columns as often as unlabelled texts do."""
        if not self._blank_shares:
            return learner
        texts = self.labels.examples.take(held).texts
        # The texts are in the order of their hashes, so the first are a random share.
        shares = self._blank_shares.items()
        lacking = {column: texts[: round(share * len(texts))] for column, share in shares}
        return cast(LinksColumns, learner).blanked(lacking)

    @cached_property
    def sample(self) -> list[Text]:
        """Return unlabelled texts that, like held-out ones, are no near-copies of labelled ones."""
        texts, labelled = self._unlabelled, self.labels.examples.texts[:_SAMPLE]
        groups = near_copies([text.body for text in [*labelled, *texts]])
        others = list(compress(texts, ~np.isin(groups[len(labelled) :], groups[: len(labelled)])))
        return others if len(others) >= FEWEST_SAMPLED else texts

    @cached_property
    def fingerprint(self) -> str:
        """Return a hash of the graph, labels, settings and seed, which decide the model."""
        labels = self.labels
        settings = self.options.model_dump_json(include={"method", "seed", "recipe", "dev"})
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

    def unlabelled_texts(self, count: int) -> list[Text]:
        sample = self.corpus.read(self.corpus.unlabelled_sample(count))
        return [text for text in sample if has_content(text.body)]

    @cached_property
    def _unlabelled(self) -> list[Text]:
        return self.unlabelled_texts(_SAMPLE)

    @property
    def _answering(self) -> AnswerOptions:
        return self.options.recipe.answer.for_calibration()

    def _thresholds(self, held: HeldOut | None) -> NDArray[Any] | None:
        if not self.labels.multi_label:
            return None
        if held is None:
            return np.full(len(self.labels.names), _UNTUNED_THRESHOLD)
        return tune_thresholds(held.scores, held.classes, self._answering.at_least_one)

    @property
    def _corrects_shares(self) -> bool:
        labels = self.labels
        # Texts that were pseudo-labelled from a name are no sample of its class.
        sampled = labels.examples.classes.any(axis=0).all() and not labels.descriptions
        return bool(self.options.recipe.corrects_shares and sampled and not labels.multi_label)

    def _corrected(self, tried: OutOfFold) -> OutOfFold:
        return tried.corrected() if self._corrects_shares else tried

    @cached_property
    def _own_folds(self) -> OutOfFold | None:
        if self.folds is None:
            return None
        if self.kept_arrays:
            return OutOfFold.from_arrays(self.folds, self.kept_arrays)
        if self.tuner and self.tuner.out_of_fold:
            return self.tuner.out_of_fold

        def fit_and_score(held: Mask, title: str) -> Scored:
            known = self.labels.examples.take(~held)
            return self.score_fold(
                self.fit(known, title, self.for_fold(self.learner, held))[0], held
            )

        return OutOfFold.of(self.folds, fit_and_score)

    @cached_property
    def _baseline(self) -> Baseline | None:
        texts = [*self.labels.examples.texts, *self.sample[:FOLD_SAMPLE]]
        if self.folds is None or (vectors := self.learner.baseline_vectors(texts)) is None:
            return None
        return Baseline.tuned(self.folds, vectors, self.labels.multi_label)

    @cached_property
    def _blend(self) -> Blend | None:
        # The regression cannot learn a class from its name.
        blends = self.options.recipe.blends and not self.labels.descriptions
        if blends and self.options.evaluate and self._baseline and self._own_folds:
            return self._baseline.blend_with(self._own_folds)
        return None

    @cached_property
    def _blank_shares(self) -> dict[str, float]:
        """Return the share of the labelled texts that must lose each column to be like the rest."""
        shares = {}
        for column in self.options.recipe.linked_columns if self.sample else ():
            ours, theirs = (
                float(np.mean([column in dict(text.attributes) for text in texts]))
                for texts in (self.labels.examples.texts, self.sample)
            )
            if ours - theirs > _BLANKER_BY:
                shares[column] = 1 - theirs / ours
        return shares

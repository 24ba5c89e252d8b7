"""A project's labels as they are now, and what can be learnt and measured from them."""

import hashlib
import logging
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.model import trained
from textkin_models.evaluation import calibrating
from textkin_models.evaluation.calibrating import Calibrated, HeldOut
from textkin_models.evaluation.calibration import calibrated
from textkin_models.evaluation.folds import hold_back
from textkin_models.evaluation.multilabel import tune_thresholds
from textkin_models.text.tokens import has_content
from textkin_schema.arrays import Floats
from textkin_schema.examples import Examples, Text
from textkin_schema.jobs import Job
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.options.hgat import ExpansionOptions, HgatRecipe
from textkin_schema.progress import report_progress
from textkin_schema.records.reports import Evaluation, ModelInfo
from textkin_workers.methods import Learner, Trained, family_of
from textkin_workers.steps import labels

if TYPE_CHECKING:
    from textkin_models.evaluation.validation import OutOfFold
    from textkin_workers.hgat.effort import Tuner

logger = logging.getLogger("textkin.workers")

#: The array in which a model keeps its cross-validation's scores.
OUT_OF_FOLD = "out_of_fold"

_UNTUNED_THRESHOLD = 0.5


class Training:
    def __init__(self, store: Store, job: Job) -> None:
        self._store, self._project, self._options = store, job.project, job.options.train
        self._answering = answer = self._options.recipe.answer
        if isinstance(answer, ExpansionOptions):
            # An exported student shares the calibration, and has no teacher to ask.
            self._answering = answer.model_copy(update={"cascade": 0})
        self.listing = listing = texts.list_texts(store, job.project)
        self.descriptions = labels.names_to_start_from(store, job.project, listing, self._options)
        self.names = labels.class_names(listing, self.descriptions)
        self.examples, self._dev = labels.gather(
            store, job.project, listing, self.names, self._options
        )
        several = int((self.examples.classes.sum(axis=1) > 1).sum())
        self.multi_label = several > 0
        if several:
            logger.info("%d text(s) have several labels, so the model can give several.", several)
        self.prompts = labels.prompts(self.names, self.descriptions)
        self.learner = family_of(self._options.recipe).learner(store, job, listing, self.prompts)
        self.tuner: Tuner | None = None
        if self._options.recipe.tunes:
            from textkin_workers.hgat import effort

            self.tuner = effort.Tuner(store, job, self)
        self.warnings = labels.warnings_for(self.examples, self.names, self.descriptions)
        self.warnings += self.learner.warnings
        for warning in self.warnings:
            logger.warning("%s", warning)

    @cached_property
    def fingerprint(self) -> str:
        settings = self._options.model_dump_json(include={"method", "seed", "recipe", "dev"})
        named = f"{self.names} {self.descriptions}"
        digest = hashlib.sha256(f"{self.learner.graph.id} {settings} {named}".encode())
        keys = np.array([text.key for text in self.examples.texts], np.int64)
        digest.update(keys.tobytes() + self.examples.classes.tobytes())
        return digest.hexdigest()

    @cached_property
    def same_model(self) -> ModelInfo | None:
        models = reversed(trained.list_models(self._store, self._project))
        return next((model for model in models if model.fingerprint == self.fingerprint), None)

    def fit(
        self, examples: Examples, title: str, learner: Learner | None = None
    ) -> tuple[Trained, Examples | None]:
        """A model, and the texts that it chose its epoch by."""
        report_progress(title)
        stopping, dev = self._options.recipe.fit, self._dev
        if stopping.patience and dev is None and examples:
            held = hold_back(examples, stopping.held_back, self._options.seed)
            if held.any():
                examples, dev = examples.take(~held), examples.take(held)
        return (learner or self.learner).fit(examples, dev, self.multi_label, title), dev

    def calibrate(self, model: Trained, dev: Examples | None) -> Calibrated:
        """A multi-label model needs thresholds, so it is cross-validated even if nobody asked."""
        held = None
        # Folds cover all the labels, of which a held-back share is only a few.
        tried = self.tuner and self.tuner.out_of_fold
        folded = self._options.evaluate or tried or (self.multi_label and not dev)
        if folded and not self._dev and self.out_of_fold:
            held = HeldOut(self.out_of_fold.scores, self.out_of_fold.classes)
        elif dev:
            held = HeldOut(model.score(dev.texts, self._answering).scores, dev.classes)
        recipe, sizes = self._options.recipe, self.examples.classes.sum(axis=0)
        wanted = isinstance(recipe, HgatRecipe) and recipe.fit.class_shares
        # Texts that were guessed from a name are no sample of its class.
        corrects = wanted and sizes.all() and not (self.multi_label or self.descriptions)
        sample = self._unlabelled_scores(model) if held or corrects else np.empty(0)
        return calibrating.calibrate(
            held, sample, self.names, sizes if corrects else None, self._thresholds(held)
        )

    def cross_validate(self, caution: AbstainOptions = NO_ABSTAINING) -> Evaluation | None:
        # scikit-learn is slow to import, and only cross-validation needs it.
        from textkin_models.evaluation.coverage import add_coverage
        from textkin_models.evaluation.validation import warn_of_unscored

        if self.examples:
            warn_of_unscored(self.examples, self.names, self._options.seed)
        if (tried := self.out_of_fold) is None:
            return None
        chosen = tried.chosen(self.multi_label, self._answering.at_least_one)
        figures = tried.evaluate(chosen, self.names, self.multi_label)
        scores, lines = self.calibrated_out_of_fold(tried)
        line = calibrating.line_for(caution, lines)
        add_coverage(figures, scores[chosen], tried.classes[chosen], line)
        self._add_baseline(figures)
        return figures

    def calibrated_out_of_fold(self, tried: "OutOfFold") -> tuple[Floats, Floats]:
        """Scores and lines for texts like the labelled ones, whose classes keep their shares."""
        held = HeldOut(tried.scores, tried.classes)
        found = calibrating.calibrate(held, np.empty(0), self.names, None, self._thresholds(held))
        return calibrated(tried.scores, found.calibration, self.multi_label), found.lines

    @cached_property
    def out_of_fold(self) -> "OutOfFold | None":
        from textkin_models.evaluation.validation import OutOfFold

        kept = None
        if (same := self.same_model) and same.evaluation:
            kept = trained.model_arrays(self._store, self._project, same.number)[OUT_OF_FOLD]
        elif self.tuner and self.tuner.out_of_fold:
            return self.tuner.out_of_fold

        def fit_and_score(held: NDArray[np.bool_], title: str) -> Floats:
            model, _ = self.fit(self.examples.take(~held), title)
            return model.score(self.examples.take(held).texts, self._answering).scores

        return OutOfFold.of(self.examples, fit_and_score, self._options.seed, kept)

    def unlabelled_texts(self, count: int) -> list[Text]:
        sample, columns = (
            self.listing.unlabelled_sample(count),
            self._options.recipe.linked_columns,
        )
        seen = texts.load_with_attributes(self._store, sample, columns)
        return [text for _, text in seen if has_content(text.body)]

    def _thresholds(self, held: HeldOut | None) -> Floats | None:
        if not self.multi_label:
            return None
        if held is None:
            return np.full(len(self.names), _UNTUNED_THRESHOLD)
        return tune_thresholds(*held, self._answering.at_least_one)

    def _unlabelled_scores(self, model: Trained) -> Floats:
        asked = self.unlabelled_texts(calibrating.SAMPLE)
        return model.score(asked, self._answering, stored=True).scores if asked else np.empty(0)

    def _add_baseline(self, figures: Evaluation) -> None:
        from textkin_models.evaluation.validation import OutOfFold, baseline_scores

        if (vectors := self.learner.baseline_vectors(self.examples.texts)) is None:
            return

        def regress(held: NDArray[np.bool_], title: str) -> Floats:
            known = self.examples.classes[~held]
            return baseline_scores(vectors[~held], known, vectors[held], self.multi_label)

        if theirs := OutOfFold.of(self.examples, regress, self._options.seed):
            chosen = theirs.chosen(self.multi_label, self._answering.at_least_one)
            baseline = theirs.evaluate(chosen, self.names, self.multi_label)
            figures.baseline_accuracy = baseline.accuracy
            if figures.multi_label and baseline.multi_label:
                figures.multi_label.baseline_micro_f1 = baseline.multi_label.micro_f1

"""Cross-validates a model of any method, and makes each choice inside the folds."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import cast

import numpy as np

from textkin_models.encoder.choice import Comparison, panel_of
from textkin_models.encoder.embedder import Embedder
from textkin_models.encoder.joined import EmbedderOf, view_of
from textkin_models.evaluation.answering import Answering
from textkin_models.evaluation.baseline import Baseline, Blend
from textkin_models.evaluation.breakdown import Groups
from textkin_models.evaluation.calibration import calibrate
from textkin_models.evaluation.figures import fold_figures
from textkin_models.evaluation.validation import Folds, Mask, OutOfFold
from textkin_models.learner import Learner, LinksColumns, Trained, learner_in_memory
from textkin_models.resources import Resources
from textkin_models.task import Task
from textkin_schema.arrays import Floats
from textkin_schema.examples import Scored, Text
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.options.hgat import UNTUNED
from textkin_schema.records.encoder import EncoderChoice, EncoderRef
from textkin_schema.records.reports import Evaluation

#: Each fold scores up to this many unlabelled texts too, for their class shares and their junk.
FOLD_SAMPLE = 1200
# Unlabelled texts that lack a column this much more often than labelled ones do so by no chance.
_BLANKER_BY = 0.2
# A sample's graph has no topics or entities, which are slow to find and add little.
_LEAN = {"topics": 0, "entities": "none", "entity_vectors": None}


@dataclass
class CrossValidation:
    """The folds of one task. They are trained once, when they are first needed."""

    task: Task
    learner: Learner
    #: If the labels chose the learner's encoder, each fold repeats that choice on its own labels.
    choice: EncoderChoice | None = None
    embedder_of: EmbedderOf | None = None
    #: These scores stand in for training the folds: an equal model's, or the tuned encoders'.
    known: OutOfFold | None = None
    tuned: bool = False
    _on_samples: dict[EncoderRef, Learner] = field(default_factory=dict, init=False)

    def figures(
        self, abstain: AbstainOptions = NO_ABSTAINING, groups: Groups | None = None
    ) -> Evaluation | None:
        """Return the figures of the folds, or None if too few texts are labelled."""
        if (tried := self.nested) is None:
            return None
        theirs = self.baseline.out_of_fold if self.baseline else None
        tried.folds.warn_of_unscored(self.task.labels.names)
        at_least_one = self.task.answering.at_least_one
        figures = fold_figures(tried, theirs, self.answering(tried), at_least_one, abstain, groups)
        figures.blanked_columns = list(self._blank_shares)
        figures.other_encoders = [ref.short_name for ref in self._other_encoders.values()]
        return figures

    def answering(self, tried: OutOfFold) -> Answering:
        """Return the calibration that suits the folds' own scores."""
        held, names = tried.held_out(), self.task.labels.names
        sample = Scored(held.unlabelled_scores[0], {}, held.unlabelled_novelty[0])
        found, thresholds, curves = calibrate(held, sample, names, None, self.task.thresholds(held))
        return Answering(names, found, None if thresholds is None else thresholds.tolist(), curves)

    @property
    def folds(self) -> Folds | None:
        return self.task.folds

    @cached_property
    def out_of_fold(self) -> OutOfFold | None:
        """Return the scores of the model that answers: blended, and corrected for class shares."""
        tried = self.blend.out_of_fold if self.blend else self.unblended
        return tried and self._corrected(tried)

    @cached_property
    def nested(self) -> OutOfFold | None:
        """Return such scores with every choice made inside the folds, which figures count."""
        return self._corrected(self.blend.nested) if self.blend else self.out_of_fold

    @cached_property
    def unblended(self) -> OutOfFold | None:
        """Return the networks' own scores."""
        if self.known or self.folds is None:
            return self.known

        def fit_and_score(held: Mask, title: str) -> Scored:
            learner = self.learner
            if other := self._other_encoders.get(held.tobytes()):
                if other not in self._on_samples:
                    self._on_samples[other] = self.on_sample(self.embedder(other))
                learner = self._on_samples[other]
            return self.score(self.fit(learner, held, title), held)

        return OutOfFold.of(self.folds, fit_and_score)

    @cached_property
    def baseline(self) -> Baseline | None:
        """Return encoder + logistic regression, which has the same encoder in each fold."""
        if self.folds is None or (vectors := self.learner.baseline_vectors(self._texts)) is None:
            return None
        others = {ref: self._vectors(self.embedder(ref)) for ref in self._other_encoders.values()}

        def of_fold(held: Mask) -> Floats:
            other = self._other_encoders.get(held.tobytes())
            return others[other] if other else vectors

        return Baseline.tuned(self.folds, vectors, self.task.labels.multi_label, of_fold)

    @cached_property
    def blend(self) -> Blend | None:
        options = self.task.options
        # The regression cannot learn a class from its name, and has not a tuned encoder's vectors.
        blends = options.recipe.blends and not (self.task.labels.descriptions or self.tuned)
        if blends and options.evaluate and self.baseline and self.unblended:
            return self.baseline.blend_with(self.unblended)
        return None

    def fit(self, learner: Learner, held: Mask, title: str) -> Trained:
        """Train one fold, whose held-out texts lack columns as often as unlabelled texts do."""
        if shares := self._blank_shares.items():
            texts = self.task.examples.take(held).texts
            # The texts are in the order of their hashes, so the first are a random share.
            lacking = {column: texts[: round(share * len(texts))] for column, share in shares}
            learner = cast(LinksColumns, learner).blanked(lacking)
        return self.task.fit(learner, self.task.examples.take(~held), title)[0]

    def score(self, model: Trained, held: Mask) -> Scored:
        texts = [*self.task.examples.take(held).texts, *self.task.sample[:FOLD_SAMPLE]]
        return model.score(texts, self.task.answering)

    def encoder_of(self, held: Mask) -> EncoderRef | None:
        return self._other_encoders.get(held.tobytes(), self.learner.graph.encoder)

    def embedder(self, ref: EncoderRef) -> Embedder:
        assert self.embedder_of
        return view_of(ref, self.embedder_of)

    def on_sample(self, embedder: Embedder, **changes: object) -> Learner:
        """Return a learner on a graph in memory, of the labelled texts and the folds' sample."""
        task = self.task
        # The vectors are kept, so that the next training need not load this encoder for them.
        self._vectors(embedder)
        return learner_in_memory(
            task.corpus.with_unlabelled(FOLD_SAMPLE),
            task.options.changed(_LEAN | UNTUNED | changes),
            Resources(embedder.settings, embedder),
            task.labels.prompts,
        )

    def _vectors(self, embedder: Embedder) -> Floats:
        return embedder.vectors([text.body for text in self._texts], keep=True)[0]

    @property
    def _texts(self) -> list[Text]:
        return [*self.task.examples.texts, *self.task.sample[:FOLD_SAMPLE]]

    @cached_property
    def _other_encoders(self) -> dict[bytes, EncoderRef]:
        """Return the encoders of the folds that choose another than the model, by their masks."""
        choice, examples = self.choice, self.task.examples
        if not (choice and choice.texts and self.folds and self.embedder_of):
            return {}
        comparison = Comparison.again(choice, panel_of(self.task.labels.examples), self.embedder_of)
        chosen = {
            held.tobytes(): comparison.best_without(examples.take(held), choice.incumbent)
            for held in self.folds.masks()
        }
        return {held: ref for held, ref in chosen.items() if ref != choice.encoder}

    def _corrected(self, tried: OutOfFold) -> OutOfFold:
        return tried.corrected() if self.task.corrects_shares else tried

    @cached_property
    def _blank_shares(self) -> dict[str, float]:
        """Return the share of the labelled texts that must lose each column to be like the rest."""
        shares, task = {}, self.task
        for column in task.options.recipe.linked_columns if task.sample else ():
            ours, theirs = (
                float(np.mean([column in dict(text.attributes) for text in texts]))
                for texts in (task.examples.texts, task.sample)
            )
            if ours - theirs > _BLANKER_BY:
                shares[column] = 1 - theirs / ours
        return shares

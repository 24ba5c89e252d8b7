"""Holds what a model is to learn, which its final training and its folds have in common."""

from dataclasses import dataclass
from functools import cached_property
from itertools import compress

import numpy as np

from textkin_models.evaluation.calibration import HeldOut
from textkin_models.evaluation.multilabel import tune_thresholds
from textkin_models.evaluation.shares import FEWEST_SAMPLED
from textkin_models.evaluation.validation import Folds, hold_back
from textkin_models.labels import TrainingSet
from textkin_models.learner import Learner, Trained
from textkin_models.text.copies import near_copies, with_copies
from textkin_models.text.tokens import has_content
from textkin_schema.arrays import Floats
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Examples, Text
from textkin_schema.options.groups import AnswerOptions
from textkin_schema.options.training import TrainOptions
from textkin_schema.progress import report_progress

#: The final model's shares and precisions are estimated on up to this many unlabelled texts.
_SAMPLE = 4000
_UNTUNED_THRESHOLD = 0.5


@dataclass
class Task:
    """A corpus, its labels, and the options under which they are learnt."""

    corpus: Corpus
    labels: TrainingSet
    options: TrainOptions

    def fit(
        self, learner: Learner, examples: Examples, title: str
    ) -> tuple[Trained, Examples | None]:
        """Return a network, and the texts by which it chose its epoch."""
        report_progress(title)
        stopping, dev = self.options.recipe.fit, self.labels.dev
        if stopping.patience and dev is None and examples:
            held = hold_back(examples, stopping.held_back, self.options.seed)
            if held.any():
                examples, dev = examples.take(~held), examples.take(held)
        return learner.fit(examples, dev, self.labels.multi_label, title), dev

    @cached_property
    def examples(self) -> Examples:
        """Return the labelled texts with their near-copies, which every fold would seek anew."""
        return with_copies(self.labels.examples)

    @cached_property
    def folds(self) -> Folds | None:
        return Folds.of(self.examples, self.options.seed)

    @cached_property
    def sample(self) -> list[Text]:
        """Return unlabelled texts that, like held-out ones, are no near-copies of labelled ones."""
        texts, labelled = self.unlabelled, self.labels.examples.texts[:_SAMPLE]
        groups = near_copies([text.body for text in [*labelled, *texts]])
        others = list(compress(texts, ~np.isin(groups[len(labelled) :], groups[: len(labelled)])))
        return others if len(others) >= FEWEST_SAMPLED else texts

    @cached_property
    def unlabelled(self) -> list[Text]:
        return self.unlabelled_texts(_SAMPLE)

    def unlabelled_texts(self, count: int) -> list[Text]:
        sample = self.corpus.read(self.corpus.unlabelled_sample(count))
        return [text for text in sample if has_content(text.body)]

    @property
    def answering(self) -> AnswerOptions:
        return self.options.recipe.answer.for_calibration()

    def thresholds(self, held: HeldOut | None) -> Floats | None:
        if not self.labels.multi_label:
            return None
        if held is None:
            return np.full(len(self.labels.names), _UNTUNED_THRESHOLD)
        return tune_thresholds(held.scores, held.classes, self.answering.at_least_one)

    @property
    def corrects_shares(self) -> bool:
        labels = self.labels
        # Texts that were pseudo-labelled from a name are no sample of its class.
        sampled = labels.examples.classes.any(axis=0).all() and not labels.descriptions
        return bool(self.options.recipe.corrects_shares and sampled and not labels.multi_label)

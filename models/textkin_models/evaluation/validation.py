"""Cross-validates a model.

When texts are set aside, near-copies stay together, and every class is left to learn.
"""

import logging
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from textkin_models.evaluation.calibration import HeldOut
from textkin_models.evaluation.junk import novelty_of
from textkin_models.evaluation.logits import as_scores, logits_of
from textkin_models.evaluation.multilabel import decide, tune_thresholds
from textkin_models.evaluation.posterior import effective
from textkin_models.evaluation.shares import FEWEST_SAMPLED, correct_shares
from textkin_models.text.copies import labelled_copies
from textkin_schema.arrays import Floats, Ints
from textkin_schema.examples import Examples, Scored

logger = logging.getLogger("textkin.models")

Mask = NDArray[np.bool_]
#: Given the texts to hold out and a title for progress, this scores them, and after them a sample
#: of unlabelled texts that is the same for every fold.
FitAndScore = Callable[[Mask, str], Scored]

#: Each fold is a whole training, and this many add under a third to the time of a run.
FOLDS = 3
#: A text with this in place of a fold is always trained on.
NEVER = -1

_SAVED = ("scores", "novelty", "unlabelled_scores", "unlabelled_novelty")


@dataclass(frozen=True)
class Folds:
    """The fold of each labelled text, and whether it counts in the figures."""

    examples: Examples
    fold_of: Ints
    #: One text stands for all its near-copies that have its labels.
    counted: Mask

    @classmethod
    def of(cls, examples: Examples, seed: int) -> Self | None:
        """Deal each class's texts out. Return None if under two classes can be held out."""
        if not examples:
            return None
        group_of, order, _ = _shuffled_by_class(examples, seed)
        folds = np.full(group_of.max() + 1, NEVER)
        folds[order] = np.arange(len(order)) % FOLDS
        fold_of = folds[group_of]
        if examples.classes[fold_of != NEVER].any(axis=0).sum() < 2:
            return None
        first = np.unique(np.c_[group_of, examples.classes], axis=0, return_index=True)[1]
        return cls(examples, fold_of, np.isin(np.arange(len(examples)), first) & (fold_of != NEVER))

    @property
    def scored(self) -> Mask:
        scored: Mask = self.fold_of != NEVER
        return scored

    def masks(self) -> list[Mask]:
        return [self.fold_of == fold for fold in range(self.fold_of.max() + 1)]

    def warn_of_unscored(self, names: Sequence[str]) -> None:
        classes = self.examples.classes
        unscored = classes.any(axis=0) & ~classes[self.scored].any(axis=0)
        if unscored.any():
            logger.warning(
                "Cross-validation cannot score the %d class(es) that have one labelled text, "
                "copies aside, and gives them the F1 of the next smallest: %s.",
                unscored.sum(),
                ", ".join(np.array(names)[unscored][:20]),
            )


@dataclass(frozen=True)
class OutOfFold:
    """Each labelled text's scores from a model that has not learnt from it, or else zeros."""

    folds: Folds
    scores: Floats
    novelty: Floats
    #: These are [folds, texts, classes] and [folds, texts].
    unlabelled_scores: Floats
    unlabelled_novelty: Floats
    #: A held-out text of each class stands for this many unlabelled ones, relative to the others.
    class_weights: Floats | None = None

    @classmethod
    def of(cls, folds: Folds, fit_and_score: FitAndScore) -> Self:
        shape, masks = folds.examples.classes.shape, folds.masks()
        scores, novelty = np.zeros(shape, np.float32), np.zeros(shape[0])
        unlabelled_scores, unlabelled_novelty = [], []
        for number, held in enumerate(masks, 1):
            scored = fit_and_score(held, f"Cross-validating, fold {number} of {len(masks)}")
            scores[held], other_scores = np.split(scored.scores, [held.sum()])
            novelty[held], other_novelty = np.split(novelty_of(scored), [held.sum()])
            unlabelled_scores.append(other_scores)
            unlabelled_novelty.append(other_novelty)
        return cls(
            folds, scores, novelty, np.array(unlabelled_scores), np.array(unlabelled_novelty)
        )

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        return {f"folds.{name}": getattr(self, name) for name in _SAVED}

    @classmethod
    def from_arrays(cls, folds: Folds, arrays: Mapping[str, NDArray[Any]]) -> Self:
        return cls(folds, *(arrays[f"folds.{name}"] for name in _SAVED))

    @property
    def classes(self) -> Mask:
        return self.folds.examples.classes

    def corrected(self) -> Self:
        """Correct each fold for the class shares that its own model finds."""
        if self.unlabelled_scores.shape[1] < FEWEST_SAMPLED:
            return self
        logits, others = (logits_of(one, False) for one in (self.scores, self.unlabelled_scores))
        weights = []
        for fold, held in enumerate(self.folds.masks()):
            found = correct_shares(self.unlabelled_scores[fold], self.classes[~held].sum(axis=0))
            logits[held] += found.offsets
            others[fold] += found.offsets
            weights.append(found.weights)
        mean = np.mean(weights, axis=0)
        return replace(
            self,
            scores=as_scores(logits, False),
            unlabelled_scores=as_scores(others, False),
            class_weights=mean if np.ptp(mean) else None,
        )

    @property
    def as_scored(self) -> Scored:
        return Scored(self.scores, {}, self.novelty)

    def held_out(self) -> HeldOut:
        rows = self.folds.counted
        classes, by_class = self.classes[rows], self.class_weights
        weights = np.ones(len(classes)) if by_class is None else effective(classes @ by_class)
        others = self.unlabelled_scores, self.unlabelled_novelty
        return HeldOut(self.scores[rows], self.novelty[rows], classes, weights, *others)

    def chosen(self, multi_label: bool, at_least_one: bool) -> Mask:
        chosen = decide(self.scores, None, at_least_one)
        for held in self.folds.masks() if multi_label else ():
            # Thresholds that had seen this fold's labels would flatter its figures.
            others = self.folds.counted & ~held
            thresholds = tune_thresholds(self.scores[others], self.classes[others], at_least_one)
            chosen[held] = decide(self.scores[held], thresholds, at_least_one)
        return chosen


def select(candidates: Sequence[OutOfFold], pick: Callable[[Mask], int]) -> tuple[int, OutOfFold]:
    """Return the candidate that all labels pick, and each fold under the other folds' pick."""
    first, folds = candidates[0], candidates[0].folds
    scores, others = first.scores.copy(), first.unlabelled_scores.copy()
    for fold, held in enumerate(folds.masks()):
        picked = candidates[pick(folds.counted & ~held)]
        scores[held], others[fold] = picked.scores[held], picked.unlabelled_scores[fold]
    return pick(folds.counted), replace(first, scores=scores, unlabelled_scores=others)


def hold_back(examples: Examples, share: float, seed: int) -> Mask:
    """Mark about this share of each class for holding back: at least one text, and never all."""
    group_of, order, classes = _shuffled_by_class(examples, seed)
    sizes = np.bincount(classes)[classes]
    rank = np.arange(len(order)) - np.searchsorted(classes, classes)
    return np.isin(group_of, order[rank < np.clip(np.round(share * sizes), 1, sizes - 1)])


def _shuffled_by_class(examples: Examples, seed: int) -> tuple[Ints, Ints, Ints]:
    """Return each text's group of copies, the groups that can be spared by class, and the classes.

    A class's only group cannot be spared. A group with several classes goes with its rarest.
    """
    group_of = labelled_copies(examples)
    classes = np.zeros((group_of.max() + 1, examples.classes.shape[1]), bool)
    np.logical_or.at(classes, group_of, examples.classes)
    rarest = np.where(classes, classes.sum(axis=0), len(classes) + 1).argmin(axis=1)
    order = np.random.default_rng(seed).permutation(len(classes))
    order = order[np.argsort(rarest[order], kind="stable")]
    order = order[np.bincount(rarest)[rarest[order]] > 1]
    return group_of, order, rarest[order]

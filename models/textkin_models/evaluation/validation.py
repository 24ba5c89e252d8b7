"""Cross-validates a model, and the baseline that it has to beat.

When texts are set aside, copies of a body stay together, and every class is left to learn.
"""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from textkin_models.evaluation import metrics
from textkin_models.evaluation.multilabel import decide, tune_thresholds
from textkin_schema.arrays import Floats, Ints
from textkin_schema.examples import Examples
from textkin_schema.records.reports import Evaluation

logger = logging.getLogger("textkin.models")

#: Given the texts to hold out and a title for progress, this returns their scores.
FitAndScore = Callable[[NDArray[np.bool_], str], Floats]

#: Each fold is a whole training, and this many add under a third to the time of a run.
FOLDS = 3
#: A text with this in place of a fold is always trained on.
NEVER = -1


@dataclass(frozen=True)
class OutOfFold:
    """Each text's scores from a model that has not learnt from it."""

    scores: Floats
    classes: NDArray[np.bool_]
    folds: Ints
    #: This marks the examples that were scored.
    scored: NDArray[np.bool_]

    @classmethod
    def of(
        cls, examples: Examples, fit_and_score: FitAndScore, seed: int, kept: Floats | None = None
    ) -> Self | None:
        """Cross-validate, or reuse `kept` scores.

        Return None if under two classes can be held out.
        """
        if not examples:
            return None
        folds = assign_folds(examples, seed)
        scored = folds != NEVER
        if examples.classes[scored].any(axis=0).sum() < 2:
            return None
        if kept is not None:
            return cls(kept, examples.classes[scored], folds[scored], scored)
        count, scores = folds.max() + 1, np.zeros(examples.classes.shape, np.float32)
        for fold in range(count):
            title = f"Cross-validating, fold {fold + 1} of {count}"
            scores[folds == fold] = fit_and_score(folds == fold, title)
        return cls(scores[scored], examples.classes[scored], folds[scored], scored)

    def chosen(self, multi_label: bool, at_least_one: bool) -> NDArray[np.bool_]:
        chosen = decide(self.scores, None, at_least_one)
        for fold in range(self.folds.max() + 1) if multi_label else ():
            # Thresholds that had seen this fold's labels would flatter its figures.
            held = self.folds == fold
            thresholds = tune_thresholds(self.scores[~held], self.classes[~held], at_least_one)
            chosen[held] = decide(self.scores[held], thresholds, at_least_one)
        return chosen

    def evaluate(
        self, chosen: NDArray[np.bool_], names: Sequence[str], multi_label: bool
    ) -> Evaluation:
        figures = metrics.evaluate(metrics.count_outcomes(self.classes, chosen, names), multi_label)
        figures.folds = int(self.folds.max()) + 1
        return figures


def warn_of_unscored(examples: Examples, names: Sequence[str], seed: int) -> None:
    scored = examples.classes[assign_folds(examples, seed) != NEVER].any(axis=0)
    if left_out := [name for name, held in zip(names, scored, strict=True) if not held]:
        logger.warning(
            "Cross-validation cannot score the %d class(es) that have one labelled text: %s.",
            len(left_out),
            ", ".join(left_out[:20]),
        )


def baseline_scores(
    known: Floats, classes: NDArray[np.bool_], asked: Floats, multi_label: bool
) -> Floats:
    """Score by logistic regression on the encoder's vectors: one model, or one for each class."""
    scores = np.zeros((len(asked), classes.shape[1]), np.float32)
    if not multi_label:
        fitted = _regression().fit(known, classes.argmax(axis=1))
        scores[:, fitted.classes_] = fitted.predict_proba(asked)
        return scores
    for column, present in enumerate(classes.T):
        if present.all() or not present.any():
            scores[:, column] = present.all()
        else:
            scores[:, column] = _regression().fit(known, present).predict_proba(asked)[:, 1]
    return scores


def _regression() -> Any:
    # scikit-learn is slow to import, and only the baseline needs it.
    from sklearn.linear_model import LogisticRegression

    # scikit-learn 1.10 replaces C with its inverse, alpha.
    has_alpha = "alpha" in LogisticRegression().get_params()
    return LogisticRegression(max_iter=500, **({"alpha": 1 / 3} if has_alpha else {"C": 3}))


def assign_folds(examples: Examples, seed: int) -> Ints:
    """Deal each class's bodies out over the folds."""
    body_of, order, _ = _shuffled_by_class(examples, seed)
    folds = np.full(body_of.max() + 1, NEVER)
    folds[order] = np.arange(len(order)) % FOLDS
    return folds[body_of]


def hold_back(examples: Examples, share: float, seed: int) -> NDArray[np.bool_]:
    """Mark about this share of each class for holding back: at least one body, and never all."""
    body_of, order, classes = _shuffled_by_class(examples, seed)
    sizes = np.bincount(classes)[classes]
    rank = np.arange(len(order)) - np.searchsorted(classes, classes)
    return np.isin(body_of, order[rank < np.clip(np.round(share * sizes), 1, sizes - 1)])


def _shuffled_by_class(examples: Examples, seed: int) -> tuple[Ints, Ints, Ints]:
    """Return each text's body, the bodies that can be spared in order of class, and the classes.

    A class's only body cannot be spared. A text with several classes goes with its rarest.
    """
    sizes = examples.classes.sum(axis=0)
    rarest = np.where(examples.classes, sizes, len(examples) + 1).argmin(axis=1)
    _, first, body_of = np.unique(examples.digests, return_index=True, return_inverse=True)
    body_class = rarest[first]
    order = np.random.default_rng(seed).permutation(len(first))
    order = order[np.argsort(body_class[order], kind="stable")]
    order = order[np.bincount(body_class)[body_class[order]] > 1]
    return body_of, order, body_class[order]

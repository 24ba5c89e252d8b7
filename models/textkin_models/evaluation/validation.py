"""Cross-validation, of a model and of the baseline that it has to beat."""

import logging
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from textkin_models.evaluation import metrics
from textkin_models.evaluation.folds import NEVER, assign_folds
from textkin_models.evaluation.multilabel import decide, tune_thresholds
from textkin_schema.arrays import Floats, Ints
from textkin_schema.examples import Examples
from textkin_schema.records.reports import Evaluation

logger = logging.getLogger("textkin.models")

#: Given the texts to hold out and a title for progress, this returns their scores.
FitAndScore = Callable[[NDArray[np.bool_], str], Floats]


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


def _regression() -> LogisticRegression:
    # scikit-learn 1.10 replaces C with its inverse, alpha.
    has_alpha = "alpha" in LogisticRegression().get_params()
    return LogisticRegression(max_iter=500, **({"alpha": 1 / 3} if has_alpha else {"C": 3}))

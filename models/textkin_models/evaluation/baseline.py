"""The model to beat: logistic regression on the encoder's vectors, tuned by cross-validation."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, NamedTuple, Self

import numpy as np

from textkin_models.evaluation.logits import as_scores, blend
from textkin_models.evaluation.validation import Folds, Mask, OutOfFold, select
from textkin_models.normalisation import spread_of
from textkin_schema.arrays import ArrayFields, Floats
from textkin_schema.examples import Scored

_INVERSE_PENALTIES = (2, 10, 50, 250)
# A few labels tell settings apart by chance, so the first that comes this near the best is taken.
_MERIT_OF_NOISE = 0.02
_CERTAIN_LOGIT = 30
_BLENDS = (0.0, 0.5, 1.0)
# By a sign test, one of two equal models leads by this much one time in twenty.
_NOISE = 1.64


class Setting(NamedTuple):
    """scikit-learn's C, and whether each class weighs the same."""

    c: float
    balanced: bool


class Blend(NamedTuple):
    """The regression's share of the logits, and the folds' scores with it."""

    share: float
    #: Every fold has this share, so these scores are on the scale that is to be calibrated.
    out_of_fold: OutOfFold
    #: Each fold has the share that the other folds prefer, so these give a fair accuracy.
    nested: OutOfFold


@dataclass(frozen=True)
class Regression(ArrayFields):
    """A fitted logistic regression: one model, or for several labels one for each class."""

    prefix = "regression."

    weights: Floats  # [width, classes]
    bias: Floats

    @classmethod
    def fit(cls, vectors: Floats, classes: Mask, multi_label: bool, setting: Setting) -> Self:
        # One range of penalties suits every encoder only if their vectors spread alike.
        centre, spread = vectors.mean(axis=0), spread_of(vectors)
        vectors = (vectors - centre) / spread
        weights = np.zeros((vectors.shape[1], classes.shape[1]))
        bias = np.where(classes.all(axis=0), 1.0, -1.0) * _CERTAIN_LOGIT
        if multi_label:
            for column in np.flatnonzero(classes.any(axis=0) & ~classes.all(axis=0)):
                fitted = _estimator(setting).fit(vectors, classes[:, column])
                weights[:, column], bias[column] = fitted.coef_[0], fitted.intercept_[0]
        else:
            fitted = _estimator(setting).fit(vectors, classes.argmax(axis=1))
            # Of two classes, scikit-learn gives weights to the second alone.
            bias[fitted.classes_], own = 0, fitted.classes_[-len(fitted.coef_) :]
            weights[:, own], bias[own] = fitted.coef_.T, fitted.intercept_
        return cls(weights / spread, bias - centre @ weights / spread)

    def scores(self, vectors: Floats, multi_label: bool) -> Floats:
        return as_scores(vectors @ self.weights + self.bias, multi_label).astype(np.float32)


@dataclass(frozen=True)
class Baseline:
    """The setting that cross-validation prefers, with the figures of choosing so."""

    setting: Setting
    #: Each fold has the setting that the other folds prefer.
    out_of_fold: OutOfFold
    #: Each fold has `setting`.
    at_setting: OutOfFold
    vectors: Floats
    multi_label: bool

    @classmethod
    def tuned(
        cls,
        folds: Folds,
        vectors: Floats,
        multi_label: bool,
        of_fold: Callable[[Mask], Floats] | None = None,
    ) -> Self:
        """`vectors` are those of the labelled texts, and after them of any unlabelled ones.

        `of_fold` gives them for a fold, which may have chosen another encoder.
        """
        classes = folds.examples.classes

        def regress(setting: Setting, held: Mask, title: str) -> Scored:
            known, unlabelled = np.split(of_fold(held) if of_fold else vectors, [len(classes)])
            fitted = Regression.fit(known[~held], classes[~held], multi_label, setting)
            return Scored(fitted.scores(np.vstack([known[held], unlabelled]), multi_label), {})

        uneven = multi_label or np.ptp(classes.sum(axis=0)) > 0
        weighings = (True, False) if uneven else (True,)
        settings = [Setting(c, balanced) for balanced in weighings for c in _INVERSE_PENALTIES]
        tried = [OutOfFold.of(folds, partial(regress, setting)) for setting in settings]
        chosen = [one.chosen(multi_label, at_least_one=True) for one in tried]

        def pick(rows: Mask) -> int:
            merits = np.array([_merit(one[rows], classes[rows]) for one in chosen])
            return int(np.argmax(merits >= merits.max() - _MERIT_OF_NOISE))

        best, out_of_fold = select(tried, pick)
        return cls(settings[best], out_of_fold, tried[best], vectors[: len(classes)], multi_label)

    def fit(self) -> Regression:
        classes = self.out_of_fold.classes
        return Regression.fit(self.vectors, classes, self.multi_label, self.setting)

    def blend_with(self, ours: OutOfFold) -> Blend:
        """Choose the regression's share of the answers, which is 0 unless it is clearly better."""
        several = self.multi_label

        def blended(theirs: OutOfFold, share: float) -> OutOfFold:
            others = blend(ours.unlabelled_scores, theirs.unlabelled_scores, share, several)
            scores = blend(ours.scores, theirs.scores, share, several)
            return replace(ours, scores=scores, unlabelled_scores=others)

        blends = [blended(self.out_of_fold, share) for share in _BLENDS]
        mistakes = np.array([(one.chosen(several, True) != ours.classes).sum(1) for one in blends])

        def pick(rows: Mask) -> int:
            gains = mistakes[0, rows] - mistakes[-1, rows]
            if gains.sum() <= _NOISE * np.sqrt(gains @ gains):
                return 0
            return int(mistakes[:, rows].sum(axis=1).argmin())

        best, nested = select(blends, pick)
        return Blend(_BLENDS[best], blended(self.at_setting, _BLENDS[best]), nested)


def _merit(chosen: Mask, classes: Mask) -> float:
    """Return micro-F1 plus macro-F1, so that no rare class is traded for a little accuracy."""
    hits, sizes = 2 * (chosen & classes).sum(axis=0), chosen.sum(axis=0) + classes.sum(axis=0)
    return float(hits.sum() / max(sizes.sum(), 1) + np.mean(hits / np.maximum(sizes, 1)))


def _estimator(setting: Setting) -> Any:
    # scikit-learn is slow to import, and only the baseline needs it.
    from sklearn.linear_model import LogisticRegression

    # scikit-learn 1.10 replaces C with its inverse, alpha.
    has_alpha = "alpha" in LogisticRegression().get_params()
    penalty = {"alpha": 1 / setting.c} if has_alpha else {"C": setting.c}
    weights = "balanced" if setting.balanced else None
    return LogisticRegression(max_iter=500, class_weight=weights, **penalty)

"""Offers textkin as a scikit-learn classifier. docs/notebooks.md shows it in use."""

from collections.abc import Mapping
from typing import Any, Literal, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.metrics import accuracy_score
from sklearn.utils.validation import check_consistent_length, check_is_fitted

from textkin.exported_model import ExportedModel
from textkin_schema.errors import InputError
from textkin_schema.settings import Settings

# Rows are ours, so nothing about them needs to be guessed.
_READING: dict[str, Any] = {"text_column": "text", "label_separator": ""}
_ONE_CLASS_EACH = "y must have one class for each text. For several, use textkin.Project."
# numpy turns a -1 among strings into "-1".
_MINUS_ONE = (-1, "-1", "-1.0")


class TextkinClassifier(ClassifierMixin, BaseEstimator):  # type: ignore[misc]
    """Learns from texts of which only some have a class: `None` or NaN marks the others.

    The arguments are those of `Project.train`. `calibrate` cross-validates, which makes
    `predict_proba` honest and the fit about three times as long. `minus_one` says whether -1 is
    a "class" or marks a text as "unlabelled". With "auto", a fit in which it could be either fails.
    """

    def __init__(
        self,
        *,
        method: str = "hgat",
        encoder: str | None = None,
        seed: int = 0,
        options: Mapping[str, object] | None = None,
        calibrate: bool = True,
        minus_one: Literal["auto", "class", "unlabelled"] = "auto",
        settings: Settings | None = None,
    ) -> None:
        self.method = method
        self.encoder = encoder
        self.seed = seed
        self.options = options
        self.calibrate = calibrate
        self.minus_one = minus_one
        self.settings = settings

    def fit(self, X: Any, y: Any) -> Self:
        texts, column = _texts(X), _column(y, _ONE_CLASS_EACH)
        minus_one = _meaning_of_minus_one(column, self.minus_one)
        known, given = _targets(column, minus_one)
        check_consistent_length(texts, known)
        classes, numbers = np.unique(given, return_inverse=True)
        if len(classes) < 2:
            raise InputError(
                f"y has {len(classes)} class(es) among its labelled texts. It needs 2."
            )
        # Classes go in by number, since textkin would take the classes "a" and "A" for one.
        labels = np.full(len(texts), "", object)
        labels[known] = list(map(str, numbers))
        rows = [
            {"id": str(row), "text": text, "label": label}
            for row, (text, label) in enumerate(zip(texts, labels, strict=True))
        ]
        # A pickled estimator predicts where the store's libraries are not installed.
        from textkin.scratch_project import ScratchProject

        scratch = ScratchProject(self.settings)
        with scratch.filling() as project:
            project.ingest(rows, **_READING)
            self.model_ = project.train(
                method=self.method,
                encoder=self.encoder,
                seed=np.asarray(self.seed).item(),
                options=self.options,
                evaluate=self.calibrate,
            )
        self._fitted: ScratchProject | ExportedModel = scratch
        self.classes_, self._minus_one = classes, minus_one
        self._shares = np.bincount(numbers) / len(numbers)
        return self

    def predict_proba(self, X: Any) -> NDArray[np.float64]:
        """A text with no letters, digits or emoji gets the classes' shares among the labels."""
        check_is_fitted(self, "classes_")
        rows = [{"id": str(row), "text": text} for row, text in enumerate(_texts(X))]
        chances = np.tile(self._shares, (len(rows), 1))
        model = self._fitted if isinstance(self._fitted, ExportedModel) else self._fitted.project
        for row, answer in enumerate(model.classify(rows, **_READING)):
            if answer.scores:
                chances[row] = [answer.scores.get(str(n), 0) for n in range(len(self.classes_))]
        chances /= chances.sum(axis=1, keepdims=True)
        return chances

    def predict(self, X: Any) -> NDArray[Any]:
        best = self.predict_proba(X).argmax(axis=1)
        predicted: NDArray[Any] = self.classes_[best]
        return predicted

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """Return the accuracy on the texts that have a class."""
        check_is_fitted(self, "classes_")
        texts, column = _texts(X), _column(y, _ONE_CLASS_EACH)
        known, given = _targets(column, _meaning_of_minus_one(column, self._minus_one))
        check_consistent_length(texts, known, sample_weight)
        if not known.any():
            raise InputError("None of these texts has a class, so there is nothing to score.")
        weights = None if sample_weight is None else np.asarray(sample_weight)[known]
        predicted = self.predict(np.array(texts, object)[known])
        return float(accuracy_score(given, predicted, sample_weight=weights))

    def __getstate__(self) -> dict[str, Any]:
        """Put an export of the model in place of its project."""
        state = dict(super().__getstate__())
        if (fitted := state.get("_fitted")) and not isinstance(fitted, ExportedModel):
            state["_fitted"] = ExportedModel.written_by(fitted.project.models.export)
        return state

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.string, tags.input_tags.two_d_array = True, False
        return tags


def _texts(X: Any) -> list[str]:
    if isinstance(X, str | bytes):
        raise InputError("X must be a list of texts, not one text.")
    column = _column(X, "X must be texts, in a list or in one column.")
    if wrong := [one for one in column if not (isinstance(one, str) or _is_missing(one))]:
        raise InputError(
            f"X must be texts, not {wrong[0]!r:.60}. Put no vectoriser before textkin."
        )
    return [str(one) if isinstance(one, str) else "" for one in column]


def _meaning_of_minus_one(column: list[Any], told: str) -> str:
    """Settle "auto" if y has a -1, which is a mark only where it is hardly a step of a scale."""
    if told not in ("auto", "class", "unlabelled"):
        raise InputError(f'minus_one is {told!r}. Use "auto", "class" or "unlabelled".')
    given = [one for one in column if not _is_missing(one)]
    others = [one for one in given if one not in _MINUS_ONE]
    if told != "auto" or len(others) == len(given):
        return told
    try:
        steps = sorted({float(one) for one in others})
    except (TypeError, ValueError):
        return "unlabelled"
    if not steps:
        return "unlabelled"
    is_centred = steps[0] < 0 or steps[-1] <= 1
    is_run = steps[0] <= 1 and steps[-1] - steps[0] <= len(steps) - 1
    if is_centred or len(given) < len(column) or (is_run and 2 * len(others) > len(given)):
        raise InputError(
            f"y has -1 for {len(given) - len(others):,} of {len(column):,} texts, which could be a "
            'class or a mark for no class. Pass minus_one="class" or minus_one="unlabelled" to '
            "TextkinClassifier."
        )
    return "unlabelled"


def _targets(column: list[Any], minus_one: str) -> tuple[NDArray[np.bool_], NDArray[Any]]:
    """Return a mask of the texts that have a class, and those classes."""
    marks = _MINUS_ONE if minus_one == "unlabelled" else ()
    known = np.array([not (_is_missing(one) or one in marks) for one in column], bool)
    given = [one for one, has in zip(column, known, strict=True) if has]
    if len({isinstance(one, str) for one in given}) > 1:
        raise InputError("y mixes strings and numbers. Only None, NaN or -1 means unlabelled.")
    return known, np.array(given)


def _column(values: Any, fault: str) -> list[Any]:
    if values is None or hasattr(values, "tocsr"):
        raise InputError(fault)
    array = np.asarray(values if hasattr(values, "shape") else list(values), object)
    if array.shape[1:] not in ((), (1,)) or any(
        isinstance(v, list | tuple | set) for v in array.flat
    ):
        raise InputError(fault)
    return list(array.flat)


def _is_missing(value: object) -> bool:
    """Test for None, NaN and pandas' NA, which cannot even be compared with itself."""
    return value is None or type(value).__name__ == "NAType" or value != value

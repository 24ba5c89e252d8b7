"""Holds the predictions for a batch in arrays, since an object for each outlasts a quick model."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, pairwise
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from pydantic import BaseModel, ConfigDict

from textkin_schema.arrays import Floats
from textkin_schema.blobs import pack_arrays, unpack_arrays
from textkin_schema.rows import Prediction


class _Packed(BaseModel):
    """The texts stay plain JSON, where `texts delete` looks for copies."""

    model_config = ConfigDict(ser_json_bytes="base64", val_json_bytes="base64", cache_strings=False)

    ids: list[str]
    texts: list[str]
    abstained: list[str | None]
    names: list[str]
    flag_names: list[str]
    top: int
    arrays: bytes


@dataclass(frozen=True, eq=False)
class Answers:
    """These are one model's answers for some texts. `Prediction` says what the fields mean."""

    ids: list[str]
    texts: list[str]
    abstained: list[str | None]
    #: These name the columns of `scores` and `given`, and those of `flags`.
    names: list[str]
    flag_names: list[str]
    #: An answer comes with one runner-up fewer than this.
    top: int
    #: A text that was not scored has NaN here and in `novelty`, which a model may lack too.
    scores: Floats
    given: NDArray[np.bool_]
    flags: NDArray[np.bool_]
    novelty: Floats

    def __len__(self) -> int:
        return len(self.ids)

    def labels(self) -> list[list[str]]:
        return ranked_names(self.names, self.scores, self.given)

    def given_scores(self) -> list[dict[str, float]]:
        """Return the labels that each text is given, with their scores."""
        column_of = {name: column for column, name in enumerate(self.names)}
        each = zip(self.labels(), self.scores.tolist(), strict=True)
        return [{name: scores[column_of[name]] for name in labels} for labels, scores in each]

    def sureness(self) -> list[float | None]:
        """Return what `sureness_of` gives for each text."""
        best, abstains = self.scores.max(axis=1), np.array(list(map(bool, self.abstained)), bool)
        weakest = np.where(self.given, self.scores, np.inf).min(axis=1)
        unlabelled = np.where(abstains, best, 1 - best)
        return _or_none(np.where(self.given.any(axis=1), weakest, unlabelled))

    def take(self, rows: Sequence[int]) -> Self:
        taken = {name: getattr(self, name)[rows] for name in _ARRAYS}
        taken |= {name: [getattr(self, name)[row] for row in rows] for name in _LISTS}
        return replace(self, **taken)

    def predictions(self) -> list[Prediction]:
        return list(map(Prediction.model_validate, self.records()))

    def records(self) -> Iterator[dict[str, Any]]:
        """Yield the fields of each prediction."""
        order = np.argsort(-self.scores, axis=1, kind="stable")
        ranked = np.take_along_axis(self.scores, order, 1)
        given = np.take_along_axis(self.given, order, 1)
        names, scored = np.array(self.names, object)[order], ~np.isnan(ranked)
        runs_up = scored & ~given & ((~given).cumsum(axis=1) < self.top)
        columns = {
            "id": self.ids,
            "text": self.texts,
            "labels": _by_row(names[given].tolist(), given),
            "scores": map(
                dict, map(zip, *(_by_row(a[scored].tolist(), scored) for a in (names, ranked)))
            ),
            "abstained": self.abstained,
            "flags": _by_row([self.flag_names[at] for at in self.flags.nonzero()[1]], self.flags),
            "runners_up": _by_row(names[runs_up].tolist(), runs_up),
            "novelty": _or_none(self.novelty),
        }
        rows = zip(*columns.values(), strict=True)
        return (dict(zip(columns, row, strict=True)) for row in rows)

    def to_json(self) -> bytes:
        arrays = pack_arrays({name: getattr(self, name) for name in _ARRAYS})
        return _Packed.model_construct(**vars(self), arrays=arrays).model_dump_json().encode()

    @classmethod
    def from_json(cls, data: bytes) -> Self:
        fields = dict(_Packed.model_validate_json(data))
        fields.update(unpack_arrays(fields.pop("arrays")))
        return cls(**fields)


_LISTS, _ARRAYS = ("ids", "texts", "abstained"), ("scores", "given", "flags", "novelty")

#: A stream of answers may bring them in batches, or one by one.
AnswerStream = Iterable[Answers | Prediction]


def one_by_one(answers: AnswerStream) -> Iterator[Prediction]:
    return chain.from_iterable(
        [some] if isinstance(some, Prediction) else some.predictions() for some in answers
    )


def sureness_of(prediction: Prediction) -> float | None:
    """Return one number to sort by: how sure the model is of the weakest part of its answer."""
    if not prediction.scores:
        return None
    best = max(prediction.scores.values())
    chosen = [prediction.scores[name] for name in prediction.labels if name in prediction.scores]
    return min(chosen, default=best if prediction.abstained else 1 - best)


def ranked_names(names: list[str], scores: Floats, given: NDArray[np.bool_]) -> list[list[str]]:
    """Return the labels that each text is given, the likeliest first."""
    rows, columns = np.nonzero(given)
    if (np.diff(rows) == 0).any():
        columns = columns[np.lexsort((-scores[given], rows))]
    return _by_row(np.array(names, object)[columns].tolist(), given)


def _by_row(values: list[Any], marks: NDArray[np.bool_]) -> list[list[Any]]:
    """Share out the values, of which there is one for each mark, among the rows."""
    return [values[start:end] for start, end in pairwise([0, *marks.sum(axis=1).cumsum().tolist()])]


def _or_none(values: Floats) -> list[float | None]:
    found = values.astype(object)
    found[np.isnan(values)] = None
    return list(found)

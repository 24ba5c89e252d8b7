"""Defines the columns in which a table gets a model's answers."""

from dataclasses import dataclass
from functools import cached_property

from textkin.files.cells import (
    LABEL_SEPARATOR,
    PREDICTED_ABSTAINED,
    PREDICTED_LABEL,
    PREDICTED_SCORE,
    join_labels,
)
from textkin.files.write.contents import Kind, Value
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.rows import Prediction


@dataclass(frozen=True)
class AnswerColumns:
    """The answer columns are a label and a score for each rank, and any reason to abstain."""

    options: AbstainOptions = NO_ABSTAINING

    @cached_property
    def kinds(self) -> dict[str, Kind]:
        kinds: dict[str, Kind] = {}
        for rank in ["", *(f"_{rank}" for rank in range(2, self.options.top + 1))]:
            kinds |= {PREDICTED_LABEL + rank: "text", PREDICTED_SCORE + rank: "number"}
        if self.options.has_threshold or self.options.abstain_far:
            kinds[PREDICTED_ABSTAINED] = "text"
        return kinds

    def values(self, prediction: Prediction, separator: str = LABEL_SEPARATOR) -> list[Value]:
        values: list[Value] = [
            join_labels(prediction.labels, separator) or None,
            score_of(prediction),
        ]
        for name in prediction.runners_up[: self.options.top - 1]:
            values += [join_labels([name], separator), prediction.scores[name]]
        values += [None] * (2 * self.options.top - len(values))
        return [*values, prediction.abstained][: len(self.kinds)]


def score_of(prediction: Prediction) -> float | None:
    """Return one number to sort by: how sure the model is of the weakest part of its answer."""
    if not prediction.scores:
        return None
    best = max(prediction.scores.values())
    chosen = [prediction.scores[name] for name in prediction.labels if name in prediction.scores]
    return min(chosen, default=best if prediction.abstained else 1 - best)

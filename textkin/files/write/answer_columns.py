"""The columns in which a table gets a model's answers."""

from typing import Literal

from textkin.files.cells import PREDICTED_ABSTAINED, PREDICTED_LABEL, PREDICTED_SCORE, join_labels
from textkin.files.typed import SheetCell
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.rows import Prediction

Kind = Literal["text", "number", "list"]


class AnswerColumns:
    def __init__(self, caution: AbstainOptions = NO_ABSTAINING) -> None:
        self._runners_up = caution.top - 1
        self.kinds: dict[str, Kind] = {}
        for rank in ["", *(f"_{rank}" for rank in range(2, caution.top + 1))]:
            self.kinds |= {PREDICTED_LABEL + rank: "text", PREDICTED_SCORE + rank: "number"}
        if caution.has_line or caution.abstain_far:
            self.kinds[PREDICTED_ABSTAINED] = "text"

    def values(self, prediction: Prediction, separator: str) -> list[str | float | None]:
        values = [join_labels(prediction.labels, separator) or None, score_of(prediction)]
        for name in prediction.runners_up[: self._runners_up]:
            values += [join_labels([name], separator), prediction.scores[name]]
        values += [None] * (2 + 2 * self._runners_up - len(values))
        return [*values, prediction.abstained][: len(self.kinds)]

    def cells(self, prediction: Prediction, separator: str, decimal_mark: str) -> list[str]:
        return [
            SheetCell.of(f"{value:.4f}".replace(".", decimal_mark), round(value, 4), "0.0000")
            if isinstance(value, float)
            else value or ""
            for value in self.values(prediction, separator)
        ]


def score_of(prediction: Prediction) -> float | None:
    """One number to sort by: how sure the model is of the weakest part of its answer."""
    if not prediction.scores:
        return None
    best = max(prediction.scores.values())
    chosen = [prediction.scores[name] for name in prediction.labels if name in prediction.scores]
    return min(chosen, default=best if prediction.abstained else 1 - best)

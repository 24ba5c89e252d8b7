"""Breaks a model's figures down by groups of the texts that they count."""

from collections import Counter
from collections.abc import Mapping, Sequence
from itertools import islice
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from textkin_models.evaluation import metrics
from textkin_schema.arrays import Ints
from textkin_schema.records.reports import Evaluation, GroupFigures

MOST_GROUPS = 100

#: This maps a column's values to the numbers of the texts that have them.
Groups = Mapping[str | None, Sequence[int]]


class Given(NamedTuple):
    """Each label that a model gave belongs to a text, may pass the threshold, and may be right."""

    texts: Ints
    kept: NDArray[np.bool_]
    right: NDArray[np.bool_]


def add_groups(
    figures: Evaluation,
    groups: Groups,
    outcomes: Mapping[int, tuple[metrics.Labels, metrics.Labels]],
    given: Given,
    design_effect: float = 1,
) -> None:
    """`outcomes` has the true and the predicted labels of each text that counts, by its number."""
    counted = {value: [row for row in rows if row in outcomes] for value, rows in groups.items()}
    filled = {value: rows for value, rows in counted.items() if rows}
    figures.groups_left_out = max(len(filled) - MOST_GROUPS, 0)
    for value, rows in islice(filled.items(), MOST_GROUPS):
        own = metrics.evaluate(Counter(outcomes[row] for row in rows), design_effect=design_effect)
        group = GroupFigures(
            value=value, texts=own.texts, accuracy=own.accuracy, macro_f1=own.macro_f1
        )
        if (line := figures.at_line) and (ours := np.isin(given.texts, rows)).any():
            group.at_line = metrics.coverage_at(line.min_score, given.kept[ours], given.right[ours])
        figures.groups.append(group)

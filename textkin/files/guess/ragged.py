"""Judges rows of the wrong width by the rows of the right one."""

import re
from itertools import pairwise

from textkin.files.guess.columns import Columns

# From the narrowest to the widest: a whole number, something with a digit, one word.
_SHAPES = [re.compile(r"\d*"), re.compile(r"|.*\d.*"), re.compile(r"\S*")]


class RowPattern:
    """What the first rows of a file have in common."""

    def __init__(self, columns: Columns, sample: list[list[str]]) -> None:
        self._columns = columns
        self._width = width = len(columns.names)
        self._label = columns.any_label

        # Some programs end every row with a delimiter.
        padded = [row for row in sample if len(row) == width + 1 and not row[-1].strip()]
        self._padded = len(padded) >= 0.9 * len(sample) > 0
        whole = padded if self._padded else [row for row in sample if len(row) == width]
        self._labels = (
            set() if self._label is None else {row[self._label].strip() for row in whole} - {""}
        )
        self._shapes = [
            _shape_of([row[at].strip() for row in whole]) for at in range(columns.text or 0)
        ]

    def fault(self, cells: list[str]) -> str | None:
        """Why a row that is not as wide as the header cannot be trusted, if it cannot."""
        if len(cells) > self._width:
            if self._only_gains_blanks(cells):
                return None
            advice = "quote the cell that holds the delimiter"
        elif self._only_omits_blanks(cells):
            return None
        else:
            advice = "add the missing cells"
        count = "1 cell" if len(cells) == 1 else f"{len(cells):,} cells"
        return f"the row has {count}, but the table has {self._width:,}; {advice}"

    def are_rows(self, rows: list[list[str]]) -> bool:
        """Whether the lines of one quoted record are really rows between two stray quotes."""
        if self._width == 1 or len(rows) < 2:
            return False
        if self._columns.id == 0 and all(re.fullmatch(r"\d{1,18}", row[0]) for row in rows):
            ids = [int(row[0]) for row in rows]
            if all(a + 1 == b for a, b in pairwise(ids)) and min(map(len, rows)) > 1:
                return True
        if self._label is None or any(len(row) != self._width for row in rows):
            return False
        # The label outside the quotes proves nothing: a real row has it too.
        inside = rows[:-1] if self._label > (self._columns.text or 0) else rows[1:]
        labels = {row[self._label].strip() for row in inside} - {""}
        return labels <= self._labels and (bool(labels) or len(inside) > 2)

    def _only_gains_blanks(self, cells: list[str]) -> bool:
        # In "7,hello, world," the surplus cell is blank too, but " world" is no label.
        if "".join(cells[self._width :]).strip():
            return False
        if self._padded and len(cells) == self._width + 1:
            return True
        text = self._columns.text or 0
        label = self._label
        if label is not None and label > text and cells[label].strip() in self._labels:
            return True
        return not "".join(cells[text + 1 :]).strip() and self._starts_as_usual(cells)

    def _only_omits_blanks(self, cells: list[str]) -> bool:
        text = self._columns.text
        if text is None:
            return len(cells) > (self._columns.id or 0) and cells[-1].strip() not in self._labels
        if len(cells) <= max(text, self._columns.id or 0):
            return False
        label_is_missing = self._label is not None and self._label >= len(cells)
        if label_is_missing and cells[-1].strip() in self._labels:
            return False
        return self._starts_as_usual(cells)

    def _starts_as_usual(self, cells: list[str]) -> bool:
        """Whether each cell before the text looks like the rest of its column."""
        for at, shape in enumerate(self._shapes):
            cell = cells[at].strip()
            if at == self._label and self._labels and cell and cell not in self._labels:
                return False
            if shape and not shape.fullmatch(cell[:200]):
                return False
        return True


def _shape_of(values: list[str]) -> re.Pattern[str] | None:
    if not any(values):
        return None
    return next((s for s in _SHAPES if all(s.fullmatch(value[:200]) for value in values)), None)

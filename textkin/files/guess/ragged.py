"""Judges rows of the wrong width by the rows of the right one."""

import re
from dataclasses import dataclass
from itertools import pairwise

from textkin.files.guess.columns import Columns

# The narrowest shape comes first: a whole number, then something with a digit, then one word.
_SHAPES = [re.compile(r"\d*"), re.compile(r"|.*\d.*"), re.compile(r"\S*")]


@dataclass(frozen=True)
class RowPattern:
    """A row pattern holds what the first rows of a file have in common."""

    columns: Columns
    #: Some programs end every row with a delimiter.
    padded: bool
    labels: set[str]
    #: Each column before the text has a shape, if one fits all its cells.
    shapes: list[re.Pattern[str] | None]

    @classmethod
    def of(cls, columns: Columns, sample: list[list[str]]) -> "RowPattern":
        width, label = len(columns.names), columns.any_label
        longer = [row for row in sample if len(row) == width + 1 and not row[-1].strip()]
        padded = len(longer) >= 0.9 * len(sample) > 0
        whole = longer if padded else [row for row in sample if len(row) == width]
        labels = {row[label].strip() for row in whole if label is not None} - {""}
        shapes = [_shape_of([row[at].strip() for row in whole]) for at in range(columns.text or 0)]
        return cls(columns, padded, labels, shapes)

    @property
    def _width(self) -> int:
        return len(self.columns.names)

    def fault(self, cells: list[str]) -> str | None:
        """Say why a row that is not as wide as the header cannot be trusted, or return None."""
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
        """Say whether the lines of one quoted record are really rows between two stray quotes."""
        if self._width == 1 or len(rows) < 2:
            return False
        if self.columns.id == 0 and all(re.fullmatch(r"\d{1,18}", row[0]) for row in rows):
            ids = [int(row[0]) for row in rows]
            if all(a + 1 == b for a, b in pairwise(ids)) and min(map(len, rows)) > 1:
                return True
        label = self.columns.any_label
        if label is None or any(len(row) != self._width for row in rows):
            return False
        # The label outside the quotes proves nothing: a real row has it too.
        inside = rows[:-1] if label > (self.columns.text or 0) else rows[1:]
        labels = {row[label].strip() for row in inside} - {""}
        return labels <= self.labels and (bool(labels) or len(inside) > 2)

    def _only_gains_blanks(self, cells: list[str]) -> bool:
        # In "7,hello, world," the surplus cell is blank too, but " world" is no label.
        if "".join(cells[self._width :]).strip():
            return False
        if self.padded and len(cells) == self._width + 1:
            return True
        text, label = self.columns.text or 0, self.columns.any_label
        if label is not None and label > text and cells[label].strip() in self.labels:
            return True
        return not "".join(cells[text + 1 :]).strip() and self._starts_as_usual(cells)

    def _only_omits_blanks(self, cells: list[str]) -> bool:
        text, label = self.columns.text, self.columns.any_label
        if text is None:
            return len(cells) > (self.columns.id or 0) and cells[-1].strip() not in self.labels
        if len(cells) <= max(text, self.columns.id or 0):
            return False
        if label is not None and label >= len(cells) and cells[-1].strip() in self.labels:
            return False
        return self._starts_as_usual(cells)

    def _starts_as_usual(self, cells: list[str]) -> bool:
        """Say whether each cell before the text looks like the rest of its column."""
        for at, shape in enumerate(self.shapes):
            cell = cells[at].strip()
            if at == self.columns.any_label and self.labels and cell and cell not in self.labels:
                return False
            if shape and not shape.fullmatch(cell[:200]):
                return False
        return True


def _shape_of(values: list[str]) -> re.Pattern[str] | None:
    if not any(values):
        return None
    return next((s for s in _SHAPES if all(s.fullmatch(value[:200]) for value in values)), None)

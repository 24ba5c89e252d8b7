"""What the reader of every format gives back."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from textkin.files.guess.columns import Columns
from textkin_schema.rows import Layout, Row


class Table(Protocol):
    """What the reader of each format provides."""

    layout: Layout
    columns: Columns
    #: The columns' names as the file spells them.
    header: list[str]
    label_separator: str

    def rows(self) -> Iterator[Row]:
        """Stream the rows from the start. Several iterators may run at once."""

    def rows_with_cells(self) -> Iterator[tuple[Row, Sequence[object]]]:
        """The same rows, each with its cells. A faulty row may have too few or too many."""

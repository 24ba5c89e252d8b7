"""Defines what the reader of every format gives back."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from textkin.files.guess.columns import Columns
from textkin_schema.rows import Layout, Row


class Table(Protocol):
    """A table gives the rows of an input, and says what was understood of it."""

    @property
    def layout(self) -> Layout: ...
    @property
    def columns(self) -> Columns: ...
    @property
    def label_separator(self) -> str: ...
    @property
    def header(self) -> list[str]:
        """Return the names of the columns as the file spells them."""

    def rows(self) -> Iterator[Row]:
        """Stream the rows from the start. Several iterators may run at once."""

    def rows_with_cells(self) -> Iterator[tuple[Row, Sequence[object]]]:
        """Stream the rows with their cells. A faulty row may have too few or too many."""

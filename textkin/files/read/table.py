"""Defines what the reader of every format takes, and what it gives back."""

import logging
from collections.abc import Collection, Iterator, Sequence
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cached_property
from typing import Protocol, Self

from textkin.files.guess.columns import Columns
from textkin.files.raw.input_file import InputFile
from textkin.files.raw.text_file import TextFile, open_text
from textkin.files.read.labelling import Labelling
from textkin_schema.rows import Layout, ReadOptions, Row

logger = logging.getLogger(__name__)


@dataclass
class ReadRequest:
    """A request holds the file to read, and what the caller said about it."""

    file: InputFile
    options: ReadOptions
    #: If this is false, a table of only ids and labels is accepted too.
    need_text: bool
    #: The stack closes with the table, so a reader may keep temporary files on it.
    stack: ExitStack
    #: The format is None if neither the user, the content nor the ending names one.
    format: str | None = None

    @cached_property
    def text(self) -> TextFile:
        text = open_text(self.file, self.options.encoding)
        if text.doubt:
            logger.warning("%s", text.doubt)
        return text


class Table(Protocol):
    """A table gives the rows of an input, and says what was understood of it."""

    @property
    def layout(self) -> Layout: ...
    @property
    def columns(self) -> Columns: ...
    @property
    def labelling(self) -> Labelling: ...
    @property
    def header(self) -> list[str]:
        """Return the names of the columns as the file spells them."""

    def knowing(self, labels: Collection[str]) -> Self:
        """Return the table as it reads for a project or a model that has these labels."""

    def rows(self) -> Iterator[Row]:
        """Stream the rows from the start. Several iterators may run at once."""

    def rows_with_cells(self) -> Iterator[tuple[Row, Sequence[object]]]:
        """Stream the rows with their cells. A faulty row may have too few or too many."""

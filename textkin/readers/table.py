"""Opens a file of texts as rows, whatever its format."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import Protocol

from textkin.readers.columns import Columns
from textkin.readers.delimited import DelimitedTable
from textkin.readers.encoding import find_encoding
from textkin.readers.formats import find_format, refuse_binary
from textkin.readers.jsonlines import JsonLinesTable
from textkin.readers.source import open_source
from textkin.schema.rows import Layout, ReadOptions, Row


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


@contextmanager
def open_table(
    source: str | os.PathLike[str], options: ReadOptions, *, need_text: bool = True
) -> Iterator[Table]:
    """Open a file, or standard input for "-".

    Without `need_text`, a file of only ids and labels is accepted too.
    """
    with open_source(source) as opened:
        refuse_binary(opened)
        encoding = find_encoding(opened, options.encoding)
        format_ = find_format(opened, encoding, options.format)
        if format_ == "jsonl":
            yield JsonLinesTable(opened, encoding, options, need_text)
        else:
            yield DelimitedTable(opened, encoding, format_, options, need_text)

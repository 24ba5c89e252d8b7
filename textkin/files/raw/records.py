"""Splits lines into records, confines a quoting fault to its own line, and spools slow records."""

import csv
import json
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack
from dataclasses import dataclass
from itertools import chain
from typing import TYPE_CHECKING

from textkin.files.cells import SheetCell
from textkin.files.raw.input_file import copy_of
from textkin.files.raw.text_file import LINE_TOO_LONG, Block
from textkin_schema import limits
from textkin_schema.errors import InputError

if TYPE_CHECKING:
    from _csv import Reader

#: A file of one column has this delimiter, which Unicode never assigns, and so keeps its commas.
NO_DELIMITER = "\uffff"
BAD_QUOTE = "a quote is not closed, or is not doubled inside a quoted cell"
_NOTHING = {"", "```", "```csv", "```tsv", "```txt", "```text"}

#: A record is the number of its first line, its cells, and its fault if it has one.
Record = tuple[int, list[str], str | None]
#: Each call starts again from the first record.
Records = Callable[[], Iterator[Record]]


@dataclass(frozen=True)
class Dialect:
    """A dialect says how the cells of a line are separated and quoted."""

    delimiter: str
    quoted: bool = True
    #: A space follows each delimiter.
    spaced: bool = False
    quote: str = '"'

    def reader(self, lines: Iterable[str]) -> "Reader":
        # The setting is shared by the whole process, so it is only ever raised.
        if csv.field_size_limit() < 2 * limits.MAX_LINE_CHARS:
            csv.field_size_limit(2 * limits.MAX_LINE_CHARS)
        if len(self.delimiter) > 1:  # The csv module takes only one character.
            marked = (line.replace(self.delimiter, NO_DELIMITER) for line in lines)
            return csv.reader(marked, delimiter=NO_DELIMITER, quoting=csv.QUOTE_NONE)
        return csv.reader(
            lines,
            delimiter=self.delimiter,
            quoting=csv.QUOTE_MINIMAL if self.quoted else csv.QUOTE_NONE,
            quotechar=self.quote,
            skipinitialspace=self.spaced,
            strict=True,
        )

    def split_padded(self, line: str) -> list[str] | None:
        """Split a line that was typed with spaces around its quoted cells, or else return None."""
        delimiter, q = re.escape(self.delimiter), self.quote
        cell = rf"(?: *+{q}((?:[^{q}]|{q}{q})*+){q} *+|([^{q}{delimiter}]*+)){delimiter}"
        line = line.rstrip("\r\n") + self.delimiter
        if not re.fullmatch(f"(?:{cell})*", line):
            return None
        return [inner.replace(2 * q, q) or bare for inner, bare in re.findall(cell, line)]

    def split_plainly(self, line: str) -> list[str]:
        return line.rstrip("\r\n").split(self.delimiter)


def is_empty(cells: list[str]) -> bool:
    # Ctrl-Z ends files from old DOS programs, and a fence ends what was pasted from Markdown.
    return "".join(cells).strip().strip("\x00\x1a\ufeff") in _NOTHING


def read_records(
    file: str,
    blocks: Iterable[Block],
    dialect: Dialect,
    are_rows: Callable[[list[str]], bool] = lambda lines: False,
    after: int = 0,
) -> Iterator[Record]:
    """Yield every record that starts past line `after`, empty ones too.

    Two stray quotes can enclose whole rows and still be valid CSV. `are_rows` is asked about
    the lines of each record that has several.
    """
    lines: list[str] = []
    number, reread = 1, 0
    end_of_file = Block([])
    for block in chain(blocks, [end_of_file]):
        lines += block.lines
        may_continue = block is not end_of_file and block.cut is None
        at = 0
        while at < len(lines):
            start = at
            reader = dialect.reader(map(lines.__getitem__, range(at, len(lines))) if at else lines)
            try:
                for cells in reader:
                    end = start + reader.line_num
                    if end - at > 1 and are_rows(lines[at:end]):
                        raise csv.Error
                    if number + at > after:
                        yield number + at, cells, None
                    at = end
            except csv.Error as error:
                size = sum(map(len, lines[at + 1 : start + reader.line_num]))
                if may_continue and "end of data" in str(error) and size < limits.MAX_LINE_CHARS:
                    break
                reread += size
                _require_progress(file, reread, number + at)
                if number + at > after:
                    yield number + at, *_read_alone(lines[at], dialect)
                at += 1
        number += at
        del lines[:at]
        if block.cut is not None:
            yield number, dialect.split_plainly(block.cut), LINE_TOO_LONG
            number += 1


def _require_progress(file: str, reread: int, line: int) -> None:
    """If every line opens a quote that runs to the end, recovery takes quadratic time."""
    if reread > 50 * limits.MAX_LINE_CHARS + 1_000 * line:
        raise InputError(
            f"{file} has too many unclosed quotes, up to line {line:,}. "
            "If quotes are ordinary characters in it, use --unquoted."
        )


def _read_alone(line: str, dialect: Dialect) -> tuple[list[str], str | None]:
    """Read a line that is not valid CSV, trusting it only where its meaning is plain."""
    quote = dialect.quote
    if f"\\{quote}" in line:  # Spark, MySQL and Weka escape a quote in this way.
        try:
            return next(dialect.reader([line.replace(f"\\{quote}", 2 * quote)])), None
        except csv.Error:
            pass
    if dialect.delimiter in ",;" and (padded := dialect.split_padded(line)):
        return padded, None
    cells = dialect.split_plainly(line)
    # Quotes that pair up inside a cell belong to its text, as in: "Dune" was too long
    if all(cell.count(quote) % 2 == 0 and not _is_enclosed(cell.strip(), quote) for cell in cells):
        return cells, None
    return cells, BAD_QUOTE


def _is_enclosed(cell: str, quote: str) -> bool:
    return cell.startswith(quote) and cell.endswith(quote)


def spool_records(name: str, records: Iterable[Record], stack: ExitStack) -> Records:
    """Keep rows that are slow to read in a temporary file, as a job goes over them many times."""

    def lines() -> Iterator[bytes]:
        for line, cells, fault in records:
            kept = [(c, c.value, c.number_format) if isinstance(c, SheetCell) else c for c in cells]
            yield json.dumps([line, kept, fault]).encode() + b"\n"

    path = copy_of(name, lines(), stack).path

    def read() -> Iterator[Record]:
        with path.open("rb") as file:
            for line, cells, fault in map(json.loads, file):
                yield line, [c if isinstance(c, str) else SheetCell.of(*c) for c in cells], fault

    return read

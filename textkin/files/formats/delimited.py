"""Reads and writes CSV and TSV files, with or without a header."""

import logging
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain

from textkin.files.cells import guard_formula
from textkin.files.formats import lines as plain_lines
from textkin.files.formats.companions import with_class_names
from textkin.files.guess.dialect import find_heading
from textkin.files.guess.header import name_columns
from textkin.files.guess.ragged import RowPattern
from textkin.files.raw.records import NO_DELIMITER, Record, Records, read_records
from textkin.files.read.grid import GridTable, grid_table, sample_without_header
from textkin.files.read.table import ReadRequest, Table
from textkin.files.write.contents import Contents, Sink, with_comma, with_point

logger = logging.getLogger(__name__)

_MARKDOWN_RULE = re.compile(r":?-{3,}:?")


def read(request: ReadRequest) -> GridTable:
    """Read a table, or lines of texts if no delimiter turns out to part any cells."""
    text, options = request.text, request.options
    heading = find_heading(text, options, request.format)
    if heading is None:
        return plain_lines.read(request)
    dialect, header, last = heading.dialect, heading.header, heading.line
    if dialect.quote == "'":
        logger.info("Apostrophes enclose the cells of %s. --quoted keeps them.", text.name)
    # The pattern is learnt from the first rows, so those are read without it.
    pattern: RowPattern | None = None

    def are_rows(lines: list[str]) -> bool:
        rows = [dialect.split_plainly(line) for line in lines if not line.isspace()]
        return pattern is not None and pattern.are_rows(rows)

    def below_heading() -> Iterator[Record]:
        found = read_records(text.name, text.blocks(), dialect, are_rows, after=last)
        if dialect.delimiter != "|":
            return found
        return (record for record in found if record[0] > last + 1 or not _is_rule(record[1]))

    records: Records = below_heading
    delimiter = None if dialect.delimiter == NO_DELIMITER else dialect.delimiter
    layout = text.layout(
        heading.format, delimiter=delimiter, quoted=dialect.quoted, has_header=header is not None
    )
    if header is None:
        sample = sample_without_header(text.name, records)
        header, options = name_columns(text.name, sample, options, need_text=request.need_text)
        records = with_class_names(text.file, header, sample, records)
    if (above := last - layout.has_header) > heading.has_sep_line:
        logger.info("The first %d line(s) of %s are not part of its table.", above, text.name)
    table = grid_table(layout, header, records, options, request.need_text)
    pattern = table.pattern
    return replace(table, heading=heading)


def _is_rule(cells: list[str]) -> bool:
    """Say whether the cells are the dashes under the header of a Markdown table."""
    filled = [cell for cell in map(str.strip, cells) if cell]
    return len(filled) > 1 and all(map(_MARKDOWN_RULE.fullmatch, filled))


def write(contents: Contents, sink: Sink) -> None:
    style = _style_for(sink.format, contents.table)
    # Where spreadsheets write semicolons, 0.9125 would be 9,125.
    header, rows = contents.cells(with_comma if style.delimiter == ";" else with_point)
    sink.write_lines(_table_lines(header, rows, style), style.encoding, style.mark_if_needed)


@dataclass(frozen=True)
class _Style:
    delimiter: str = ","
    quoted: bool = True
    line_end: str = "\n"
    sep_line: bool = False
    encoding: str = "utf-8"
    mark_if_needed: bool = False


def _table_lines(
    header: Sequence[str], rows: Iterable[Sequence[str]], style: _Style
) -> Iterator[str]:
    # Before Python 3.13, csv.writer leaves a bare CR unquoted in a file of LF line ends.
    special = re.compile(f"[{re.escape(style.delimiter)}\r\n" + ('"]' if style.quoted else "]"))

    def spell(cell: str, enclose: bool) -> str:
        cell = guard_formula(cell)
        if not (enclose or special.search(cell)):
            return cell
        # Only a predicted label can bring a delimiter into a file that has no quoting.
        return '"' + cell.replace('"', '""') + '"' if style.quoted else special.sub(" ", cell)

    if style.sep_line:
        yield f"sep={style.delimiter}{style.line_end}"
    # A TSV file may or may not be quoted. One row with every cell enclosed shows that it is.
    in_doubt = style.quoted and style.delimiter not in ",;"
    delimiter, line_end = style.delimiter, style.line_end
    # This finds a quote, a line end, or a cell that may start as a formula does.
    needs_care = re.compile(rf"""["\r\n{delimiter}](?:(?<![{delimiter}])|['\s=+@-])""").search
    for cells in chain([header], rows):
        # This loop sets the speed of writing, so the usual row is checked as a whole.
        line = delimiter.join(cells)
        if line.count(delimiter) < len(cells) and not needs_care(delimiter + line):
            yield line + line_end
            continue
        enclose = in_doubt and any('"' in cell for cell in cells)
        in_doubt = in_doubt and not enclose
        yield delimiter.join([spell(cell, enclose) for cell in cells]) + line_end


def _style_for(format_: str, table: Table | None) -> _Style:
    """Follow the source, so that the program it came from opens the result."""
    delimiter = "\t" if format_ == "tsv" else ","
    if not isinstance(table, GridTable) or table.heading is None:
        return _Style(delimiter, mark_if_needed=format_ == "csv")
    heading, encoding = table.heading, table.layout.encoding or "utf-8"
    written = "utf-8" if encoding in ("utf-8", "ascii") else "utf-8-sig"
    if table.layout.format != format_ or table.layout.delimiter not in (None, *",;|\t"):
        needs_mark = format_ == "csv" and written == "utf-8"
        return _Style(delimiter, True, heading.line_end, False, written, needs_mark)
    # Excel ignores a UTF-8 mark before a "sep=" line, but not a UTF-16 one.
    if encoding.startswith("utf-16") or (heading.has_sep_line and not encoding.startswith("utf-8")):
        written = "utf-16"
    return _Style(
        delimiter=table.layout.delimiter or delimiter,
        # Only a TSV file is known again as unquoted when it is read back.
        quoted=heading.dialect.quoted or table.layout.delimiter != "\t",
        line_end=heading.line_end,
        sep_line=heading.has_sep_line,
        encoding=written,
    )

"""Finds the delimiter, the header and the quoting of a delimited file.

csv.Sniffer judges by character counts, which prose defeats. The header's names are better evidence.
"""

import csv
import logging
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import NamedTuple

from textkin.files.cells import fold
from textkin.files.guess.columns import Sample, count_known_names, count_words, require_few_columns
from textkin.files.guess.header import columns_of, count_filled, find_header, fit, is_header
from textkin.files.guess.quoting import is_quoted, lines_with_apostrophes, quote_for
from textkin.files.raw.records import (
    BAD_QUOTE,
    NO_DELIMITER,
    Dialect,
    Record,
    Records,
    is_empty,
    read_records,
)
from textkin.files.raw.text_file import LINE_TOO_LONG, Block, TextFile
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import ReadOptions

_DELIMITERS = [",", "\t", ";", "|"]
_DELIMITER_NAMES = {
    "tab": "\t",
    "\\t": "\t",
    "comma": ",",
    "semicolon": ";",
    "pipe": "|",
    "space": " ",
}
_LONG_DELIMITER = re.compile(r"([#|:;~^*=@$%+])\1+|_!_|[\x01\x1f]")
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*\s*', re.IGNORECASE)
_HEAD_LINES = 200

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Heading:
    """A heading describes the top of a delimited file, and says how to read the rest."""

    format: str
    dialect: Dialect
    header: list[str] | None
    #: Rows start after this line.
    line: int
    line_end: str
    #: Excel's "sep=" line names the delimiter.
    has_sep_line: bool


class _Reading(NamedTuple):
    """A reading says what the first lines are under one delimiter."""

    score: tuple[float, ...]
    dialect: Dialect
    header: list[str] | None
    #: This is the header's line, or else the last line of any title.
    line: int
    width: int


def find_heading(text: TextFile, options: ReadOptions, format_: str | None) -> Heading | None:
    """Return None if the lines are not a table. `format_` is "csv" or "tsv" if it was named."""
    lines = _head_lines(text)
    declared = _SEP_LINE.fullmatch(lines[0]) if lines else None
    if declared:
        lines[0] = "\n"
    if all(is_empty([line]) for line in lines):
        raise InputError(f"{text.name} is empty. It needs a row for each text.")
    given = given_delimiter(options) or (declared[1] if declared else None)
    dialects = _dialects(text, lines, given, options)
    readings = [
        _read_head(text.name, lines, dialect, options, format_, is_sure=given is not None)
        for dialect in dialects
    ]
    best = max(filter(None, readings), key=lambda reading: reading.score, default=None)
    if best is None:
        return None
    require_few_columns(text.name, best.width)

    dialect, header, line = best.dialect, best.header, best.line
    first, body = lines[line - 1 if header else line], lines[line:]
    if best.width == 1 and options.delimiter is None:
        dialect = replace(dialect, delimiter=NO_DELIMITER)
    elif _is_spaced(first, body, dialect) or _has_spaced_quotes(
        text.name, body, dialect, best.width
    ):
        dialect = replace(dialect, spaced=True)
        if header:
            header = next(read_records(text.name, [Block(lines[line - 1 :])], dialect))[1]
    if header and _has_row_names(header, list(read_records(text.name, [Block(body)], dialect))):
        header = ["", *header]
    # Commas are too common in texts for a CSV file to do without quotes.
    may_be_bare = dialect.delimiter not in (",", ";", NO_DELIMITER) or format_ == "tsv"
    is_open = options.quoted is None and dialect.quoted and dialect.quote == '"'
    if is_open and may_be_bare and not (header and '"' in first):
        quoted = is_quoted(text.name, text.blocks(), dialect, best.width)
        dialect = replace(dialect, quoted=quoted)
    if dialect.delimiter != NO_DELIMITER:
        format_ = "tsv" if dialect.delimiter == "\t" else "csv"
    line_end = "\r\n" if first.endswith("\r\n") else "\n"
    has_sep_line = declared is not None
    return Heading(
        format_ or "csv", dialect, header, max(line, has_sep_line), line_end, has_sep_line
    )


def _dialects(
    text: TextFile, lines: list[str], given: str | None, options: ReadOptions
) -> list[Dialect]:
    """List the delimiters to try, each with the quote that suits it."""
    dialects = [
        Dialect(delimiter, quoted=options.quoted is not False and len(delimiter) == 1)
        for delimiter in ([given] if given else [*_long_delimiters(lines), *_DELIMITERS])
    ]
    if options.quoted is not None:
        return dialects
    telling = lines + lines_with_apostrophes(text.blocks())
    return [
        replace(one, quote=quote_for(text.name, telling, one.delimiter)) if one.quoted else one
        for one in dialects
    ]


def given_delimiter(options: ReadOptions) -> str | None:
    if (given := options.delimiter) is None:
        return None
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if not delimiter or re.search(r'["\r\n]', delimiter):
        raise InputError(f"--delimiter {given!r} cannot be used. Give one such as ';' or 'tab'.")
    return delimiter


def _head_lines(text: TextFile) -> list[str]:
    lines: list[str] = []
    filled = size = 0
    for block in text.blocks():
        for line in block.lines:
            lines.append(line)
            filled += not line.isspace()
            size += len(line) + 10
            if filled == _HEAD_LINES or size > limits.MAX_LINE_CHARS:
                return lines
        if block.cut is not None:
            if filled:
                break
            raise InputError(f"{text.name} has no header: {LINE_TOO_LONG}. Is it a table?")
    return lines


def _long_delimiters(lines: list[str]) -> list[str]:
    """Find a run such as ######, which researchers pick because no text holds it."""
    filled = [line for line in lines if not line.isspace()]
    runs = Counter(
        run for line in filled for run in {m[0] for m in _LONG_DELIMITER.finditer(line[:10_000])}
    )
    return [run for run, count in runs.most_common(1) if count >= max(2, 0.9 * len(filled))]


def _read_head(
    file: str,
    lines: list[str],
    dialect: Dialect,
    options: ReadOptions,
    format_: str | None,
    *,
    is_sure: bool,
) -> _Reading | None:
    delimiter = dialect.delimiter
    records = [r for r in read_records(file, [Block(lines)], dialect) if not is_empty(r[1])]
    if not records:
        return None
    rows = [cells for _, cells, _ in records]
    require_few_columns(file, min(map(len, rows)))
    at = find_header(rows, options)
    known, width = count_known_names(rows[at], options), len(rows[at])
    # Prose has no tabs and no long delimiters.
    is_rare = delimiter not in ",;| "
    rank = is_rare + (len(delimiter) > 1)
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    usual, count = widths.most_common(1)[0] if widths else (0, 0)
    is_table = is_sure or (count > 0 and _is_table(rows, usual, is_rare, format_ is not None))

    if is_header(rows[at], rows[at + 1 :], options):
        if width > 1:
            believed = known > 0 or is_table
        else:  # In a file of one text a line, "help" or "question" is a text.
            believed = format_ is not None or known > (at > 0) or fold(rows[at][0]) == "text"
        believed = believed or options.header is True
        score = known, width > 1, fit(rows, at), rank, width
        return _Reading(score, dialect, rows[at], records[at][0], width) if believed else None
    if not (count and is_table) or delimiter == " ":
        return None
    score = 0, True, count / len(rows) + is_rare, rank, usual
    return _Reading(score, dialect, None, _end_of_title(records), usual)


def _end_of_title(records: list[Record]) -> int:
    """With no header below it, a title differs from a text by a # or by the gap after it."""
    alone = [count_filled(cells) == 1 for _, cells, _ in records]
    top = alone.index(False) if False in alone else 0
    if top == 0:
        return 0
    last = records[top - 1][0]
    are_comments = all(cells[0].startswith("# ") for _, cells, _ in records[:top])
    stands_apart = top <= 3 and not any(alone[top:]) and records[top][0] > last + 1
    return last if are_comments or stands_apart else 0


def _is_table(rows: Sample, width: int, is_rare: bool, by_name: bool) -> bool:
    """Say whether a delimiter parts cells, or only the clauses of sentences."""
    whole = [cells[:100] for cells in rows if len(cells) == width]
    share, columns = len(whole) / len(rows), columns_of(whole)
    classes = [column for column in columns if column.repeats and column.words < 5]
    if share < 0.5 and not is_rare:
        # Rows that end after their text have it first. And the end of "costs 1,000" is no class.
        classes = [c for c in classes if c.at and not _are_thousands(whole, c.at)]
    spaced = sum(cells[1].startswith(" ") for cells in whole) * 2 >= len(whole)
    if spaced and not is_rare:
        has_tags = any(len(set(c.values)) > 1 and c.words < 1.5 for c in columns)
        return share >= 0.9 and has_tags and (bool(classes) or by_name)
    has_tags = any(column.words < 2.5 for column in columns)
    return bool(classes) or (share >= 0.5 and (is_rare or has_tags)) or (share >= 0.9 and by_name)


def _are_thousands(rows: Sample, at: int) -> bool:
    return all(row[at - 1][-1:].isdigit() and re.match(r"\d{3}\b", row[at]) for row in rows)


def _is_spaced(first: str, body: list[str], dialect: Dialect) -> bool:
    gap = dialect.delimiter + " "
    gaps = first.count(gap)
    if dialect.delimiter == " " or not 0 < gaps == first.count(dialect.delimiter):
        return False
    return sum(line.count(gap) >= gaps for line in body) * 2 > len(body)


def _has_spaced_quotes(file: str, body: list[str], dialect: Dialect, width: int) -> bool:
    """No program writes `7, "a, b",x`, but people do, even under a header with no spaces."""
    if not dialect.quoted or dialect.delimiter not in ",;":
        return False
    delimiter, q = dialect.delimiter, dialect.quote
    cell = f"(?:{q}(?:[^{q}]|{q}{q})*+{q}|[^{q}{delimiter}]*+)"
    spaced_quote = re.compile(f"(?:{cell}{delimiter})++ +{q}")
    starts = {line for line, _, _ in read_records(file, [Block(body)], dialect)}
    return any(
        len(dialect.split_padded(line) or ()) == width
        for number, line in enumerate(body, 1)
        if number in starts and spaced_quote.match(line)
    )


def _has_row_names(header: list[str], body: list[Record]) -> bool:
    """R's write.table numbers the rows, and leaves that column out of the header."""
    rows = [cells for _, cells, _ in body[:-1] or body if not is_empty(cells)]
    return (
        len(header) > 1
        and all(len(cells) == len(header) + 1 for cells in rows)
        and not (fold(header[0]) == "id" and any(count_words(cells[1]) for cells in rows))
        and [cells[0] for cells in rows] == [str(n) for n in range(1, max(2, len(rows) + 1))]
        and any(cells[-1] for cells in rows)
    )


def parted(
    file: str, header: list[str], records: Records, options: ReadOptions
) -> tuple[list[str], Records]:
    """Split a table of one column whose header holds several names, and leave any other alone.

    A spreadsheet saves such a table after it has opened a CSV file with the wrong delimiter.
    """
    if len(header) == 1 and not count_known_names(header, options):
        for dialect in map(Dialect, ",;\t"):
            _, names, fault = _split((0, header, None), dialect)
            if not fault and count_known_names(names, options) > 1:
                logger.info("The one column of %s was split at %r.", file, dialect.delimiter)
                return names, partial(_all_split, records, dialect)
    return header, records


def _all_split(records: Records, dialect: Dialect) -> Iterator[Record]:
    return (_split(record, dialect) for record in records())


def _split(record: Record, dialect: Dialect) -> Record:
    line, cells, fault = record
    if len(cells) != 1:
        return record
    try:
        return line, next(dialect.reader(cells)), fault
    except csv.Error:
        return line, dialect.split_plainly(cells[0]), fault or BAD_QUOTE

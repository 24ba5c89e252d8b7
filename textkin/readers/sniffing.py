"""Finds the delimiter, the header and the quoting of a delimited file.

csv.Sniffer judges by character counts, which prose defeats. The header's names are better evidence.
"""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from itertools import islice

from textkin.readers.columns import count_known_names
from textkin.readers.records import NO_DELIMITER, Dialect, Record, read_records
from textkin.readers.source import LINE_TOO_LONG, Block, Encoding, Source
from textkin.schema import limits
from textkin.schema.errors import InputError
from textkin.schema.rows import ReadOptions

_DELIMITERS = [",", "\t", ";", "|"]
_DELIMITER_NAMES = {"tab": "\t", "\\t": "\t", "comma": ",", "semicolon": ";", "pipe": "|"}
_SEP_LINE = re.compile(r'"?sep=([^\r\n"])"?[,;\t]*\s*', re.IGNORECASE)
_HEAD_LINES = 200
_MAX_TITLE_ROWS = 30
_ENOUGH_VOTES = 1_000


@dataclass(frozen=True)
class Heading:
    """The top of a delimited file, and how to read the rest."""

    dialect: Dialect
    header: list[str]
    line: int
    line_end: str
    #: Excel's "sep=" line names the delimiter.
    has_sep_line: bool


def is_empty(cells: list[str]) -> bool:
    # Ctrl-Z ends files from old DOS programs, and a fence ends what was pasted from Markdown.
    return "".join(cells).strip().strip("\x00\x1a\ufeff") in ("", "```")


def find_heading(source: Source, encoding: Encoding, options: ReadOptions, format_: str) -> Heading:
    lines = _head_lines(source, encoding)
    declared = _SEP_LINE.fullmatch(lines[0]) if lines else None
    if declared:
        lines[0] = "\n"
    if options.delimiter is not None:
        delimiters = [_given_delimiter(options.delimiter)]
    elif declared:
        delimiters = [declared[1]]
    else:
        delimiters = sorted(_DELIMITERS, key=lambda d: format_ == "tsv" and d != "\t")

    candidates = []
    for delimiter in delimiters:
        dialect = Dialect(delimiter, quoted=options.quoted is not False)
        records = read_records(source.name, [Block(lines)], dialect)
        if filled := [record for record in records if not is_empty(record[1])]:
            candidates.append((*_find_header(filled, options), dialect))
    if not candidates:
        raise InputError(f"{source.name} is empty. It needs a header and a row for each text.")
    _, (line, header, _), dialect = max(candidates, key=lambda candidate: candidate[0])

    header_line, body = lines[line - 1], lines[line:]
    if len(header) == 1 and options.delimiter is None:
        dialect = replace(dialect, delimiter=NO_DELIMITER)
    elif _is_spaced(header_line, body, dialect):
        dialect = replace(dialect, spaced=True)
        header = next(read_records(source.name, [Block(lines[line - 1 :])], dialect))[1]
    # Commas are too common in texts for a CSV file to do without quotes.
    may_be_bare = dialect.delimiter not in (",", ";", NO_DELIMITER) or format_ == "tsv"
    if options.quoted is None and may_be_bare and '"' not in header_line:
        quoted = _is_quoted(source.blocks(encoding), dialect, len(header))
        dialect = replace(dialect, quoted=quoted)
    line_end = "\r\n" if header_line.endswith("\r\n") else "\n"
    return Heading(dialect, header, line, line_end, declared is not None)


def _head_lines(source: Source, encoding: Encoding) -> list[str]:
    lines: list[str] = []
    filled = size = 0
    for block in source.blocks(encoding):
        for line in block.lines:
            lines.append(line)
            filled += not line.isspace()
            size += len(line) + 10
            if filled == _HEAD_LINES or size > limits.MAX_LINE_CHARS:
                return lines
        if block.cut is not None:
            if filled:
                break
            raise InputError(f"{source.name} has no header: {LINE_TOO_LONG}. Is it a table?")
    return lines


def _given_delimiter(given: str) -> str:
    delimiter = _DELIMITER_NAMES.get(given.lower(), given)
    if len(delimiter) != 1 or delimiter in '"\r\n':
        raise InputError(f"--delimiter {given!r} cannot be used. Give one character, or 'tab'.")
    return delimiter


def _find_header(records: list[Record], options: ReadOptions) -> tuple[tuple[float, ...], Record]:
    """The likeliest header under one delimiter, with a score to compare delimiters by."""
    rows = [cells for _, cells, _ in records]
    filled = [sum(bool(cell.strip()) for cell in cells) for cells in rows]
    known = [count_known_names(cells, options) for cells in rows[:_MAX_TITLE_ROWS]]

    def fit(at: int) -> float:
        below = rows[at + 1 :]
        return sum(len(cells) == len(rows[at]) for cells in below) / len(below) if below else 0

    def could_follow_a_title(at: int) -> bool:
        # One usual name is not enough, as "question" or "review" may be a row's label.
        narrower_above = max(filled[:at]) < filled[at] and fit(at) >= 0.5
        recurs = any(is_among(rows[at], cells) for cells in rows[at + 1 :])
        if known[0] and filled[0] > 1:
            return known[at] > known[0] and narrower_above
        return known[at] > 1 or (not recurs and (narrower_above or max(filled) == 1))

    named = [at for at, n in enumerate(known) if n and (at == 0 or could_follow_a_title(at))]
    if named:
        best = max(named, key=known.__getitem__)
    else:
        width = Counter(map(len, rows)).most_common(1)[0][0]
        tops = range(len(known))
        best = next((at for at in tops if len(rows[at]) == width and filled[at] > 1), 0)
    several = len(rows[best]) > 1
    return (known[best], several, fit(best), len(rows[best])), records[best]


def is_among(header: list[str], cells: list[str]) -> bool:
    """Whether a supposed name is also a value of its column."""
    return cells != header and any(
        a == b and a.strip() for a, b in zip(header, cells, strict=False)
    )


def _is_spaced(header_line: str, body: list[str], dialect: Dialect) -> bool:
    gap = dialect.delimiter + " "
    gaps = header_line.count(gap)
    if dialect.delimiter == " " or not 0 < gaps == header_line.count(dialect.delimiter):
        return False
    return sum(line.count(gap) >= gaps for line in body) * 2 > len(body)


def _is_quoted(blocks: Iterable[Block], dialect: Dialect, width: int) -> bool:
    """Weigh the lines that hold a quote: would a program that quotes have written them so?"""
    delimiter = re.escape(dialect.delimiter) + (" *" if dialect.spaced else "")
    cell = rf'(?:"(?:[^"]|"")*+"|[^"{re.escape(dialect.delimiter)}]*+)'
    well_formed = re.compile(rf"{cell}(?:{delimiter}{cell})*+")
    opens = re.compile(rf'(?:{cell}{delimiter})*+"(?:[^"]|"")*+')
    needs_quotes = re.compile(r'"[^"]+""|"""')

    votes: Counter[str] = Counter()
    quoteless = 0
    lines = (line for block in blocks for line in block.lines)
    for line in lines:
        if '"' not in line:
            quoteless += not line.isspace()
            continue
        record = [line]
        if opens.fullmatch(line):
            record += _until_quote_closes(lines)
        text = "".join(record).rstrip("\r\n")
        if not well_formed.fullmatch(text):
            votes["bare"] += 1
        elif (
            needs_quotes.search(text)
            or any(len(dialect.split_plainly(part)) != width for part in record)
            or (width == 1 and (len(record) > 1 or "\t" in text))
        ):
            votes["quoted"] += 1
        elif len(record) > 1:  # Whole rows between two stray quotes.
            votes["bare"] += 1
        else:
            votes["enclosed with a comma" if "," in text else "enclosed"] += 1
        if votes.total() == _ENOUGH_VOTES:
            break
    if votes["quoted"] or votes["bare"]:
        return votes["quoted"] > votes["bare"]
    # Excel encloses the cells that hold a comma. Other programs enclose every text.
    return votes["enclosed"] == 0 or votes.total() > 2 * quoteless


def _until_quote_closes(lines: Iterable[str]) -> list[str]:
    taken, quotes, size = [], 1, 0
    for line in islice(lines, 10_000):
        taken.append(line)
        quotes += line.count('"')
        size += len(line)
        if quotes % 2 == 0 or size > limits.MAX_LINE_CHARS:
            break
    return taken

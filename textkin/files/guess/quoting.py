"""Judges whether a file's quotes or apostrophes enclose cells, or belong to its texts."""

import logging
import re
from collections import Counter
from collections.abc import Iterable
from itertools import islice

from textkin.files.raw.records import Dialect, is_empty, read_records
from textkin.files.raw.text_file import Block
from textkin_schema import limits

logger = logging.getLogger(__name__)

_ENOUGH_VOTES = 1_000
#: Quotes on fewer lines than one in this many may have come with the texts, from an earlier file.
_RARE = 500
#: Texts that hold "#39;" or "quot;" were copied from an earlier file without being decoded.
_HALF_DECODED = re.compile(r"(?<![&\w])(?:#\d{2,4}|quot);")
# The pattern starts with its apostrophe, which makes the search of a whole file quick.
_TELLING_APOSTROPHES = re.compile(
    r"'(?<![^,;\t|\n]')[^',;\t|\n]*+(?:[,;\t|\n]|'')(?:[^']|'')*+'(?![^,;\t|\r\n])"
)


def lines_with_apostrophes(blocks: Iterable[Block]) -> list[str]:
    """Find the first stretch of a file in which apostrophes may enclose a delimiter."""
    found = (b.lines for b in blocks if _TELLING_APOSTROPHES.search("".join(b.lines)))
    return next(found, [])


def quote_for(file: str, lines: list[str], delimiter: str) -> str:
    """Return the apostrophe if the lines make a better table with it, and else the double quote."""
    text, edge = "".join(lines), re.escape(delimiter) + r"\r\n"
    single, double = (
        re.findall(rf"(?<![^{edge}]) ?{q}(?:[^{q}\\]|{q}{q}|\\.)*+{q}(?![^{edge}])", text)
        for q in "'\""
    )
    if len(single) <= len(double):
        return '"'
    rows, misfits, usual = 0, {}, {}
    for quote in "\"'":
        read = read_records(file, [Block(lines)], Dialect(delimiter, spaced=True, quote=quote))
        widths = Counter(0 if fault else len(c) for _, c, fault in read if not is_empty(c))
        ((usual[quote], fitting),), rows = widths.most_common(1) or [(0, 0)], widths.total()
        misfits[quote] = rows - fitting
    # A text may be 'in quotes' as typed, but then few are, and none has its apostrophes doubled.
    is_escaped = any(re.search(r"\w(?:''|\\')\w", cell) for cell in single)
    wins_a_tie = is_escaped or len(single) >= max(3, 0.9 * (rows - 1))
    return "'" if usual["'"] > 1 and misfits["'"] < misfits['"'] + wins_a_tie else '"'


def is_quoted(file: str, blocks: Iterable[Block], dialect: Dialect, width: int) -> bool:
    """Weigh the lines that hold a quote: would a program that quotes have written them so?"""
    votes = _count_votes(blocks, dialect, width)
    quoteless = votes.pop("quoteless", 0)
    undecoded = votes.pop("undecoded", 0)
    if votes["bare"] or votes["needed"]:
        return votes["needed"] + votes["doubled"] > votes["bare"]
    if undecoded and 0 < votes.total() * _RARE < quoteless and votes["doubled"] == votes.total():
        # The bytes fit both readings, and this one drops no character.
        logger.warning(
            '%s has %d line(s) with quotes like "a ""b""", which no cell needs. They were kept '
            "as typed. Pass --quoted to take them off, or --unquoted if they belong to the texts.",
            file,
            votes.total(),
        )
        return False
    # Excel encloses the cells that hold a comma. Other programs enclose every text.
    return votes["doubled"] > 0 or votes["enclosed"] == 0 or votes.total() > 2 * quoteless


def _count_votes(blocks: Iterable[Block], dialect: Dialect, width: int) -> Counter[str]:
    delimiter = re.escape(dialect.delimiter) + (" *" if dialect.spaced else "")
    enclosed = r'"(?:[^"]|"")*+"'
    cell = rf'(?:{enclosed}|[^"{re.escape(dialect.delimiter)}]*+)'
    well_formed = re.compile(rf"{cell}(?:{delimiter}{cell})*+")
    all_enclosed = re.compile(rf"{enclosed}(?:{delimiter}{enclosed})++")
    opens = re.compile(rf'(?:{cell}{delimiter})*+"(?:[^"]|"")*+')
    doubled = re.compile(r'"[^"]++""|"""')

    votes: Counter[str] = Counter()
    quoteless = undecoded = 0
    lines = (line for block in blocks for line in block.lines)
    for line in lines:
        if ";" in line and not undecoded:
            undecoded = len(_HALF_DECODED.findall(line))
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
            all_enclosed.fullmatch(text)
            or any(len(dialect.split_plainly(part)) != width for part in record)
            or (width == 1 and (len(record) > 1 or "\t" in text))
        ):
            votes["needed"] += 1
        elif doubled.search(text):
            # Only Excel and Python's csv module end lines in CRLF unasked, and both quote.
            votes["needed" if len(record) > 1 or line.endswith("\r\n") else "doubled"] += 1
        elif len(record) > 1:  # Whole rows lie between two stray quotes.
            votes["bare"] += 1
        else:
            votes["enclosed with a comma" if "," in text else "enclosed"] += 1
        if votes.total() == _ENOUGH_VOTES:
            break
    votes["quoteless"], votes["undecoded"] = quoteless, undecoded
    return votes


def _until_quote_closes(lines: Iterable[str]) -> list[str]:
    taken, quotes, size = [], 1, 0
    for line in islice(lines, 10_000):
        taken.append(line)
        quotes += line.count('"')
        size += len(line)
        if quotes % 2 == 0 or size > limits.MAX_LINE_CHARS:
            break
    return taken

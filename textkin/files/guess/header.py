"""Finds the row that names a table's columns, and judges whether there is one."""

import logging
import re
from collections import Counter
from collections.abc import Sequence

from textkin.files.cells import fold
from textkin.files.guess.columns import Sample, count_known_names, count_words
from textkin_schema.rows import ReadOptions

logger = logging.getLogger(__name__)

MAX_TITLE_ROWS = 30
# No class has one of these names, whereas "question" or "review" may be a row's label.
_SURE_NAMES = {"text", "label", "labels", "id"}
_NUMERIC = re.compile(r"[\W\d]*\d[\W\d]*")
_ENOUGH_ROWS = 20


def find_header(rows: Sample, options: ReadOptions) -> int:
    """Return the place of the likeliest header among a table's first rows, none of them empty."""
    filled = list(map(count_filled, rows))
    known = [count_known_names(cells, options) for cells in rows[:MAX_TITLE_ROWS]]

    def could_follow_a_title(at: int) -> bool:
        narrower_above = max(filled[:at]) < filled[at] and fit(rows, at) >= 0.5
        recurs = any(_is_among(rows[at], cells) for cells in rows[at + 1 :])
        if known[0] and filled[0] > 1:
            return known[at] > known[0] and narrower_above
        return known[at] > 1 or (not recurs and (narrower_above or max(filled) == 1))

    named = [at for at, n in enumerate(known) if n and (at == 0 or could_follow_a_title(at))]
    if named:
        return max(named, key=known.__getitem__)
    width = Counter(map(len, rows)).most_common(1)[0][0]
    return next((at for at in range(len(known)) if len(rows[at]) == width and filled[at] > 1), 0)


def fit(rows: Sample, header: int) -> float:
    """Return the share of the rows below the header that are as wide as it."""
    below = rows[header + 1 :]
    return sum(len(cells) == len(rows[header]) for cells in below) / len(below) if below else 0


def count_filled(cells: Sequence[str]) -> int:
    return sum(bool(cell.strip()) for cell in cells)


def is_header(first: Sequence[str], below: Sample, options: ReadOptions) -> bool:
    """Say whether a row holds names, and would not be lost as a row of data."""
    if options.header is not None:
        return options.header
    below = [cells for cells in below if cells != first and len(cells) == len(first)]
    columns = [
        (name.strip(), [cells[at].strip() for cells in below if cells[at].strip()])
        for at, name in enumerate(first[:100])
    ]
    if count_known_names(first, options) > 1 or _are_positions(first):
        return True
    if any(fold(name) in _SURE_NAMES and name not in values for name, values in columns):
        return True
    if any(name in values or _are_numbers([name, *values]) for name, values in columns):
        return False
    if any(count_words(name) and _are_numbers(values) for name, values in columns):
        return True
    if not any(_is_prose(name, len(first)) for name, _ in columns):
        return True
    # A survey's columns are named by its questions, and those are not among the answers.
    return any(name and _is_closed_set(values) for name, values in columns)


def warn_if_unsure(file: str, header: Sequence[str], options: ReadOptions) -> None:
    """With no usual name in it, a header cannot be told from a short first row."""
    is_sure = options.header or not header[0] or _are_positions(header)
    if not (is_sure or count_known_names(header, options)):
        logger.warning(
            "%s was taken to have a header: %s. If that is a row of data, pass --no-header.",
            file,
            ", ".join(repr(name[:60]) for name in header[:10]),
        )


def _is_among(header: Sequence[str], cells: Sequence[str]) -> bool:
    """Say whether a supposed name is also a value of its column."""
    return cells != header and any(
        a == b and a.strip() for a, b in zip(header, cells, strict=False)
    )


def _are_positions(names: Sequence[str]) -> bool:
    """pandas numbers the columns of a frame that has no names."""
    numbered = list(names[1:] if names[0] == "" else names)
    return len(names) > 1 and numbered == [str(at) for at in range(len(numbered))]


def _are_numbers(values: list[str]) -> bool:
    return bool(values) and all(_NUMERIC.fullmatch(value[:40]) for value in values)


def _is_prose(name: str, width: int) -> bool:
    most_words = 1 if width == 1 else 2
    if name.isalpha() and len(name) <= 4:  # A name such as 评论内容 counts as four words.
        most_words = 4
    return count_words(name) > most_words or name.endswith((".", "!", "?"))


def _is_closed_set(values: list[str]) -> bool:
    """Say whether a further row would hardly bring a new value."""
    counts = Counter(values).values()
    return len(values) >= _ENOUGH_ROWS and len(counts) > 1 and min(counts) > 2

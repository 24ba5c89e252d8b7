"""Finds the row that names a table's columns, or with none names them by what they hold."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from textkin.files.cells import MISSING_MARKS, fold
from textkin.files.guess.columns import (
    Sample,
    count_known_names,
    count_words,
    position_of,
    require_few_columns,
    text_part_name,
)
from textkin.files.guess.surveys import further_headers
from textkin_schema.errors import InputError
from textkin_schema.rows import NO_IDS, ReadOptions

logger = logging.getLogger(__name__)

MAX_TITLE_ROWS = 30
_TITLE_ROWS_OF_A_SURVEY = 3
# No class has one of these names, whereas "question" or "review" may be a row's label.
_SURE_NAMES = {"text", "label", "labels", "id"}
_NUMERIC = re.compile(r"[\W\d]*\d[\W\d]*")
_ENOUGH_ROWS = 20

T = TypeVar("T")

SPLIT_NAMES = {"train", "training", "dev", "val", "valid", "validation", "test", "testing"}
_SAMPLE_SIZE = 500
_DATE = re.compile(r"\d{1,4}[-/.]\d\d?[-/.]\d{1,4}\b.*")
_ID = re.compile(r"[A-Za-z\d_\-]{1,64}(?:\.0)?")


def find_header(rows: Sample, options: ReadOptions) -> int:
    """Return the place of the likeliest header among a table's first rows, none of them empty."""
    for at in range(min(len(rows), _TITLE_ROWS_OF_A_SURVEY + 1)):
        if further_headers(rows[at], rows[at + 1 :]):
            return at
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
    if further_headers(first, below):
        return True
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


@dataclass
class Column:
    """A column of a sample is judged by its cells that are not blank."""

    at: int
    values: list[str]
    rows: int

    @cached_property
    def words(self) -> float:
        return sum(map(count_words, self.values)) / max(1, len(self.values))

    @cached_property
    def repeats(self) -> bool:
        return len(self.values) >= 4 and len(set(self.values)) * 3 <= len(self.values) * 2

    @cached_property
    def is_prose(self) -> bool:
        """Cells that stand for "nothing" mark a column of notes or tags."""
        missing = self.rows - len(self.values) + sum(v in MISSING_MARKS for v in self.values)
        return self.words >= 3 and not self.repeats and missing * 10 <= self.rows

    @cached_property
    def could_be_id(self) -> bool:
        usual = [v for v in self.values if _ID.fullmatch(v) and not _DATE.fullmatch(v)]
        return len(set(usual)) == len(usual) >= 0.8 * self.rows

    @cached_property
    def is_numbered(self) -> bool:
        return sum(any(map(str.isdigit, value)) for value in self.values) >= 0.8 * self.rows

    @cached_property
    def could_be_label(self) -> bool:
        if set(self.values) <= SPLIT_NAMES or all(map(_DATE.fullmatch, self.values)):
            return False
        distinct = set(self.values)
        are_short = sum(map(count_words, distinct)) < 5 * len(distinct)
        may_recur = len(self.values) < 30 or len(distinct) < 0.9 * self.rows
        return len(distinct) * 3 <= len(self.values) or (are_short and may_recur)


def columns_of(rows: Sample) -> list[Column]:
    """Turn rows that are all of one width into columns."""
    return [
        Column(at, [cell.strip() for cell in cells if cell.strip()], len(rows))
        for at, cells in enumerate(zip(*rows, strict=True))
    ]


def spread(items: Iterable[T], size: int = _SAMPLE_SIZE) -> list[T]:
    """Sample all over a file, since the head of a sorted one holds only one class."""
    sample: list[T] = []
    step = 1
    for place, item in enumerate(items):
        if place % step == 0:
            sample.append(item)
            if len(sample) == 3 * size:
                # Halving would keep only one of two classes that take turns.
                sample, step = sample[::3], step * 3
    return sample


def name_columns(
    file: str, rows: Sample, options: ReadOptions, *, need_text: bool
) -> tuple[list[str], ReadOptions]:
    """Return a header for rows of one width, and the options that go with it."""
    require_few_columns(file, len(rows[0]))
    columns = columns_of(rows)
    texts = [at for at in map(position_of, options.text_columns) if at is not None]
    labels = [at for at in map(position_of, options.label_columns) if at is not None]
    label, id_ = labels[0] if len(labels) == 1 else None, position_of(options.id_column)
    given = [at for at in (*texts, *labels, id_) if at is not None]
    if len(set(given)) < len(given) or max(given, default=0) >= len(columns):
        raise InputError(
            f"{file} has no header, and its columns are numbered 1 to {len(columns)}. "
            "Give each of --text-column, --label-column and --id-column another of them."
        )
    free = [column for column in columns if column.at not in given and column.values]

    if not (given or need_text or options.id_column == NO_IDS) and _are_ids_and_labels(free):
        id_, label = (column.at for column in free)
    else:
        texts = texts or _guess_texts(file, free)
        free = [column for column in free if column.at not in texts]
        if id_ is None and options.id_column != NO_IDS:
            id_ = _guess_id(free, len(columns), labelled=bool(labels))
        if not labels:
            label = _guess_label(file, [column for column in free if column.at != id_], options)

    parts = {at: text_part_name(part) for part, at in enumerate(texts, 1)}
    roles: dict[int | None, str] = {label: "label", id_: "id"}
    header = [parts.get(at) or roles.get(at, f"column {at + 1}") for at in range(len(columns))]
    if len(columns) > 1 and len(given) < len(columns):
        logger.warning(
            "%s has no header, so its columns were taken as: %s. If that is wrong, give "
            "--text-column, --label-column or --id-column a number, or pass --header.",
            file,
            ", ".join(header[:30]),
        )
    return header, _without_positions(options)


def _without_positions(options: ReadOptions) -> ReadOptions:
    left: dict[str, object] = {
        "text_column": [name for name in options.text_columns if position_of(name) is None]
    }
    if len(options.label_columns) == 1 and position_of(options.label_columns[0]) is not None:
        left["label_column"] = None
    if position_of(options.id_column) is not None:
        left["id_column"] = None
    return options.model_copy(update=left)


def _are_ids_and_labels(columns: list[Column]) -> bool:
    if len(columns) != 2 or not columns[0].could_be_id:
        return False
    ids, labels = columns
    return ids.is_numbered and (labels.repeats or labels.words < 1.5)


def _guess_texts(file: str, columns: list[Column]) -> list[int]:
    worded = [column for column in columns if column.words >= 0.5 or len(columns) == 1]
    if not worded:
        raise InputError(
            f"{file} has no header, and no column that is clearly the text. "
            "Give its number with --text-column."
        )
    main = max(worded, key=lambda c: (c.is_prose, not c.repeats, c.words, sum(map(len, c.values))))
    others = [column for column in columns if column is not main]
    # In a few rows, a label of three words cannot be told from a title.
    keep_one = not any(column.could_be_label and not column.is_prose for column in others)
    parts = [c for c in others if c.is_prose and not (keep_one and c.could_be_label)]
    return sorted(column.at for column in (main, *parts))


def _guess_id(columns: list[Column], width: int, *, labelled: bool) -> int | None:
    for column in sorted(columns, key=lambda column: column.is_numbered, reverse=True):
        if column.at in (0, width - 1) and column.could_be_id:
            # A few rows may each have a label of their own, but hardly in rising order.
            rises = column.values == sorted(column.values, key=lambda value: (len(value), value))
            is_long = min(map(len, column.values)) > 2
            enough = column.rows >= (5 if column.is_numbered and (rises or is_long) else 30)
            if enough or labelled or any(c.could_be_label for c in columns if c is not column):
                return column.at
    return None


def _guess_label(file: str, columns: list[Column], options: ReadOptions) -> int | None:
    likely = [column for column in columns if column.could_be_label]
    likely = [column for column in likely if column.repeats] or likely
    if len(likely) > 1 and not options.no_labels:
        rivals = " or ".join(f"{c.at + 1} ({c.values[0][:30]!r})" for c in likely[:5])
        raise InputError(
            f"{file} has no header, and may have its label in column {rivals}. "
            "Give the number with --label-column, or pass --no-labels."
        )
    return likely[0].at if len(likely) == 1 else None

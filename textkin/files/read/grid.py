"""Makes a table of rows that are lists of cells: CSV, a sheet, or lines that were split."""

import logging
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, dropwhile, islice
from operator import itemgetter

from textkin.files.cells import (
    EXPORT_COLUMNS,
    FLAGS_FAULT,
    LABEL_SEPARATOR,
    NOT_READ,
    PREDICTED_SCORE,
    are_flags,
    fold,
    is_added,
    past_limit,
    split_labels,
    unguard_formula,
)
from textkin.files.guess.columns import Columns, Sample, choose_columns, join_text
from textkin.files.guess.dialect import Heading, parted
from textkin.files.guess.header import find_header, is_header, name_columns, spread, warn_if_unsure
from textkin.files.guess.ragged import RowPattern
from textkin.files.raw.records import Record, Records, is_empty
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout, ReadOptions, Row

logger = logging.getLogger(__name__)

_HEAD_ROWS = 200
_SAMPLE_ROWS = 500
_SAMPLE_CELLS = 100_000
_REMEMBERED_LABEL_CELLS = 10_000
_REFUSED_BEFORE = f"the row was refused before; correct it, and clear its {PREDICTED_SCORE}"
_CLASS_NUMBERS = re.compile(r"(?:0|[1-9]\d?)(?:,(?:0|[1-9]\d?))*")


@dataclass(frozen=True)
class GridTable:
    """A grid table has rows of cells under one header, as CSV files and sheets do."""

    layout: Layout
    columns: Columns
    header: list[str]
    label_separator: str
    records: Records
    pattern: RowPattern
    #: A delimited file keeps its heading, so that the output can be spelled like it.
    heading: Heading | None = None

    def rows(self) -> Iterator[Row]:
        return map(itemgetter(0), self.rows_with_cells())

    def rows_with_cells(self) -> Iterator[tuple[Row, list[str]]]:  # noqa: C901
        # This loop sets the speed of reading, so the usual row takes no calls that it can avoid.
        header, width = self.header, len(self.header)
        text_at, label_at, id_at = self.columns.text, self.columns.label, self.columns.id
        parts_at = self.columns.texts if len(self.columns.texts) > 1 else ()
        extra_at = list(self.columns.extra.items())
        text_name = None if text_at is None else header[text_at]
        max_text, max_id = limits.MAX_TEXT_CHARS, limits.MAX_ID_CHARS
        labels_in: dict[str, tuple[str, ...]] = {}
        text = id_ = None
        labels: tuple[str, ...] | None = ()

        for line, typed, fault in self.records():
            cells = typed
            if len(cells) != width:
                if is_empty(cells) and not fault:
                    continue
                fault = fault or self.pattern.fault(cells)
                cells = cells + [""] * (width - len(cells))
            if text_at is not None:
                text = cells[text_at]
            doubtful = not text or text < "!" or text == text_name or "```" in text
            if doubtful and self._is_no_row(cells, fault):
                continue
            if parts_at:
                text = join_text(cells[at] for at in parts_at)
            if id_at is not None:
                id_ = cells[id_at].strip() or None
            if label_at is not None and (labels := labels_in.get(cells[label_at])) is None:
                labels = split_labels(cells[label_at], self.label_separator)
                if too_long := past_limit(None, None, labels):
                    fault = fault or too_long
                elif self.label_separator and are_flags(cells[label_at]):
                    fault = fault or FLAGS_FAULT
                elif len(labels_in) < _REMEMBERED_LABEL_CELLS and len(cells[label_at]) < 200:
                    labels_in[cells[label_at]] = labels
            if (text and len(text) > max_text) or (id_ and len(id_) > max_id):
                fault = fault or past_limit(text, id_, ())
            extra: dict[str, object] = {}
            for name, at in extra_at:
                if cells[at]:
                    extra[name] = cells[at]
            yield Row(line, text, id_, labels or (), extra, fault), typed

    def _is_no_row(self, cells: list[str], fault: str | None) -> bool:
        """Say whether a row is empty, or is the header again where two files were joined."""
        if fault:
            return False
        repeated = [cells[0].lstrip("\ufeff"), *cells[1:]] == self.header
        return is_empty(cells) or (repeated and len(cells) > 1)


def grid_table(
    layout: Layout, header: list[str], records: Records, options: ReadOptions, need_text: bool
) -> GridTable:
    """Make a table of the records below a header, and choose the roles of its columns."""
    header, records = parted(layout.name, header, records, options)
    if layout.has_header:
        warn_if_unsure(layout.name, header, options)
    # An apostrophe before a formula is ours only in a file that we wrote.
    exported = header[:3] == EXPORT_COLUMNS
    if exported or any(map(is_added, header)):
        header = [unguard_formula(name) for name in header]
        records = partial(_unguarded, header, records)

    width = len(header)
    sound = (cells for _, cells, fault in records() if not fault and cells != header)
    sample = _first_rows(sound, _SAMPLE_ROWS)
    padded = [(cells + [""] * width)[:width] for cells in sample[: _SAMPLE_CELLS // width + 1]]
    columns = choose_columns(
        layout.name, header, padded, options, need_text=need_text, exported=exported
    )
    separator = options.label_separator
    if separator is None:
        separator = LABEL_SEPARATOR
        if not exported and _has_numbers_between_commas(padded, columns.any_label):
            logger.info(
                "Commas part the labels of %s. --label-separator changes that.", layout.name
            )
            separator = ","
    pattern = RowPattern.of(columns, sample)
    return GridTable(columns.added_to(layout), columns, header, separator, records, pattern)


def _unguarded(header: list[str], records: Records) -> Iterator[Record]:
    scores = [at for at, name in enumerate(header) if fold(name) == PREDICTED_SCORE]
    for line, cells, fault in records():
        if scores and cells[scores[0] : scores[0] + 1] == [NOT_READ]:
            fault = _REFUSED_BEFORE
        yield line, [unguard_formula(c) if "'" in c else c for c in cells], fault


def _has_numbers_between_commas(sample: Sample, at: int | None) -> bool:
    """The cell "3,17" holds two labels, but half a star, "4,5", or "1,000" is a single one."""
    cells = [row[at].strip() for row in sample if at is not None and row[at].strip()]
    several = [cell for cell in cells if "," in cell and cell.partition(",")[2] not in "05"]
    return bool(several) and all(map(_CLASS_NUMBERS.fullmatch, cells))


def _first_rows(rows: Iterable[list[str]], most: int) -> list[list[str]]:
    """Take the first rows that are not empty, and fewer of them if they are large."""
    sample: list[list[str]] = []
    size = 0
    for cells in islice((cells for cells in rows if not is_empty(cells)), most):
        sample.append(cells)
        size += sum(map(len, cells)) + 10 * len(cells)
        if size > limits.MAX_LINE_CHARS:
            break
    return sample


def sample_without_header(name: str, records: Records) -> list[list[str]]:
    """Sample rows of the usual width from all over the table, with their cells cut short."""
    sound = (cells for _, cells, fault in records() if not fault and not is_empty(cells))
    cut = ([cell[:200] for cell in cells[: limits.MAX_COLUMNS + 1]] for cells in sound)
    head = list(islice(cut, 10))
    size = min(_SAMPLE_ROWS, _SAMPLE_CELLS // max(map(len, head), default=1))
    rows = spread(chain(head, cut), size)
    if not rows:
        raise InputError(f"{name} has no row that can be read. It needs one for each text.")
    widths = Counter(len(cells) for cells in rows if len(cells) > 1)
    # Rows that have no label yet often end after the text.
    width = max(widths, key=lambda width: (widths[width], -width), default=1)
    return [cells for cells in rows if len(cells) == width]


def table_of_rows(
    layout: Layout, records: Records, options: ReadOptions, need_text: bool
) -> GridTable:
    """Make a table of rows that are not empty, and may start with a title and a header."""
    head = _first_rows((cells for _, cells, _ in records()), _HEAD_ROWS)
    if not head:
        raise InputError(f"{layout.name} is empty. It needs a row for each text.")
    at = find_header(head, options)
    if is_header(head[at], head[at + 1 :], options):

        def below() -> Iterator[Record]:
            return islice(dropwhile(lambda record: record[1] != head[at], records()), 1, None)

        return grid_table(layout, head[at], below, options, need_text)
    sample = sample_without_header(layout.name, records)
    header, options = name_columns(layout.name, sample, options, need_text=need_text)
    layout = layout.model_copy(update={"has_header": False})
    return grid_table(layout, header, records, options, need_text)

"""Makes a table of rows that are lists of cells: CSV, a sheet, or lines that were split."""

import logging
from collections import Counter
from collections.abc import Collection, Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from itertools import chain, dropwhile, islice
from operator import itemgetter
from typing import Self

from textkin.files.cells import (
    EXPORT_COLUMNS,
    LABEL_SEPARATOR,
    NOT_READ,
    PREDICTED_SCORE,
    fold,
    is_added,
    past_limit,
    unguard_formula,
)
from textkin.files.guess.columns import (
    Columns,
    Sample,
    choose_columns,
    count_known_names,
    distinct_names,
    join_text,
)
from textkin.files.guess.dialect import Heading, parted
from textkin.files.guess.header import find_header, is_header, name_columns, spread, warn_if_unsure
from textkin.files.guess.ragged import RowPattern
from textkin.files.guess.surveys import further_headers
from textkin.files.raw.records import Record, Records, is_empty
from textkin.files.read.labelling import Labelling, find_labelling
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import Layout, ReadOptions, Row

logger = logging.getLogger(__name__)

_HEAD_ROWS = 200
_SAMPLE_ROWS = 500
_SAMPLE_CELLS = 100_000
_REFUSED_BEFORE = f"the row was refused before; correct it, and clear its {PREDICTED_SCORE}"


@dataclass(frozen=True)
class GridTable:
    """A grid table has rows of cells under one header, as CSV files and sheets do."""

    layout: Layout
    columns: Columns
    header: list[str]
    labelling: Labelling
    records: Records
    pattern: RowPattern
    #: A delimited file keeps its heading, so that the output can be spelled like it.
    heading: Heading | None = None
    #: A survey has these rows under its header, and the output has them too.
    further_headers: Sample = ()

    def knowing(self, labels: Collection[str]) -> Self:
        return replace(self, labelling=replace(self.labelling, known=labels))

    def rows(self) -> Iterator[Row]:
        return map(itemgetter(0), self.rows_with_cells())

    def rows_with_cells(self) -> Iterator[tuple[Row, list[str]]]:
        return self.labelling.fill(self._unlabelled())

    def _unlabelled(self) -> Iterator[tuple[Row, list[str]]]:  # noqa: C901
        # This loop sets the speed of reading, so the usual row takes no calls that it can avoid.
        header, width = self.header, len(self.header)
        text_at, id_at = self.columns.text, self.columns.id
        parts_at = self.columns.texts if len(self.columns.texts) > 1 else ()
        extra_at = list(self.columns.extra.items())
        text_name = None if text_at is None else header[text_at]
        max_text, max_id = limits.MAX_TEXT_CHARS, limits.MAX_ID_CHARS
        text = id_ = None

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
            if (text and len(text) > max_text) or (id_ and len(id_) > max_id):
                fault = fault or past_limit(text, id_, ())
            extra: dict[str, object] = {}
            for name, at in extra_at:
                if cells[at]:
                    extra[name] = cells[at]
            yield Row(line, text, id_, (), extra, fault), typed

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
    # An apostrophe before a formula is ours only in a file that we wrote.
    exported = header[:3] == EXPORT_COLUMNS
    if exported or any(map(is_added, header)):
        header = [unguard_formula(name) for name in header]
        records = partial(_unguarded, header, records)

    width = len(header)
    sound = (cells for _, cells, fault in records() if not fault and cells != header)
    sample = _first_rows(sound, _SAMPLE_ROWS)
    names, further = header, further_headers(header, sample) if layout.has_header else ()
    if further:
        names = _survey_names(layout.name, header, further, options)
        sample = [cells for cells in sample if cells not in further]
        records = partial(_without, further, records)
    elif layout.has_header:
        warn_if_unsure(layout.name, header, options)
    padded = [(cells + [""] * width)[:width] for cells in sample[: _SAMPLE_CELLS // width + 1]]

    def values() -> Iterator[list[str]]:
        for _, cells, fault in records():
            if len(cells) == width and not fault and cells != header:
                yield cells
            elif not (fault or is_empty(cells) or cells == header or any(cells[width:])):
                yield (cells + [""] * width)[:width]

    def choose(how: ReadOptions) -> Columns:
        return choose_columns(
            layout.name, names, padded, how, need_text=need_text, exported=exported, survey=further
        )

    labelling = find_labelling(layout, distinct_names(names), values, options, choose)
    layout, columns = labelling.layout, labelling.columns
    pattern = RowPattern.of(columns, sample)
    return GridTable(layout, columns, header, labelling, records, pattern, further_headers=further)


def as_joined(options: ReadOptions) -> ReadOptions:
    """Return the options for labels that a reader has joined itself, which need no guessing."""
    missing = options.missing_label or ""
    return options.model_copy(update={"label_separator": LABEL_SEPARATOR, "missing_label": missing})


def _survey_names(file: str, header: list[str], further: Sample, options: ReadOptions) -> list[str]:
    """A column goes by its second heading if it has no first, or if only the second is known."""
    rows = (", ".join([repr(cell[:40]) for cell in cells if cell][:3]) for cells in further)
    logger.info(
        "%s is a survey with %d more header row(s), which hold no texts. They start: %s.",
        file,
        len(further),
        "; ".join(rows),
    )

    def is_known(name: str) -> bool:
        return count_known_names([name], options) > 0

    return [
        second if not first.strip() or (is_known(second) and not is_known(first)) else first
        for first, second in zip(header, further[0], strict=True)
    ]


def _without(rows: Sample, records: Records) -> Iterator[Record]:
    return (record for record in records() if record[1] not in rows)


def _unguarded(header: list[str], records: Records) -> Iterator[Record]:
    scores = [at for at, name in enumerate(header) if fold(name).endswith(PREDICTED_SCORE)]
    for line, cells, fault in records():
        if any(cells[at : at + 1] == [NOT_READ] for at in scores):
            fault = _REFUSED_BEFORE
        yield line, [unguard_formula(c) if "'" in c else c for c in cells], fault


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

"""CSV and TSV files."""

import logging
from collections.abc import Callable, Iterator

from textkin.readers.cells import (
    EXPORT_COLUMNS,
    NOT_READ,
    PREDICTED_SCORE,
    fold,
    is_added,
    past_limit,
    split_labels,
    unguard_formula,
)
from textkin.readers.columns import choose_columns, count_words
from textkin.readers.ragged import RowPattern
from textkin.readers.records import NO_DELIMITER, Record, read_records
from textkin.readers.sniffing import find_heading, is_among, is_empty
from textkin.readers.source import Encoding, Source
from textkin.schema import limits
from textkin.schema.errors import InputError
from textkin.schema.rows import Layout, ReadOptions, Row

logger = logging.getLogger(__name__)

_SAMPLE_ROWS = 500
_REMEMBERED_LABEL_CELLS = 10_000
_REFUSED_BEFORE = f"the row was refused before; correct it, and clear its {PREDICTED_SCORE}"


class DelimitedTable:
    def __init__(
        self,
        source: Source,
        encoding: Encoding,
        format_: str,
        options: ReadOptions,
        need_text: bool,
    ) -> None:
        self._source = source
        self._encoding = encoding
        self.label_separator = options.label_separator
        self.heading = find_heading(source, encoding, options, format_)
        typed = self.heading.header
        # An apostrophe before a formula is ours only in a file that we wrote.
        self._ours = typed[:3] == EXPORT_COLUMNS or any(map(is_added, typed))
        self.header = [unguard_formula(name) for name in typed] if self._ours else typed

        width = len(self.header)
        sample = self._sample()
        padded = [(cells + [""] * width)[:width] for cells in sample[: 100_000 // width + 1]]
        self.columns = choose_columns(
            source.name,
            self.header,
            padded,
            options,
            need_text=need_text,
            exported=typed[:3] == EXPORT_COLUMNS,
        )
        if self.columns.guessed and self.columns.any_label is None and self.columns.id is None:
            self._require_header(sample)
        self._pattern = RowPattern(self.columns, self.heading.dialect, sample)

        delimiter = self.heading.dialect.delimiter
        if delimiter != NO_DELIMITER:
            format_ = "tsv" if delimiter == "\t" else "csv"
        self.layout = Layout(
            name=source.name,
            format=format_,
            encoding=encoding.name,
            delimiter=None if delimiter == NO_DELIMITER else delimiter,
            columns=self.columns.names,
            text_column=self.columns.name_of(self.columns.text),
            label_column=self.columns.name_of(self.columns.label),
            id_column=self.columns.name_of(self.columns.id),
        )
        if self.heading.line > 1 + self.heading.has_sep_line:
            logger.info("%s has its header on line %s.", source.name, self.heading.line)

    def rows(self) -> Iterator[Row]:
        return self._rows(self._records(self._pattern.are_rows))

    def rows_with_cells(self) -> Iterator[tuple[Row, list[str]]]:
        for_row: list[str] = []

        def remembering() -> Iterator[Record]:
            nonlocal for_row
            for record in self._records(self._pattern.are_rows):
                for_row = record[1]
                yield record

        for row in self._rows(remembering()):
            yield row, for_row

    def _records(self, are_rows: Callable[[list[str]], bool]) -> Iterator[Record]:
        blocks = self._source.blocks(self._encoding)
        records = read_records(
            self._source.name, blocks, self.heading.dialect, are_rows, after=self.heading.line
        )
        return self._unguarded(records) if self._ours else records

    def _unguarded(self, records: Iterator[Record]) -> Iterator[Record]:
        scores = [at for at, name in enumerate(self.header) if fold(name) == PREDICTED_SCORE]
        for line, cells, fault in records:
            if scores and cells[scores[0] : scores[0] + 1] == [NOT_READ]:
                fault = _REFUSED_BEFORE
            yield line, [unguard_formula(c) if "'" in c else c for c in cells], fault

    def _rows(self, records: Iterator[Record]) -> Iterator[Row]:  # noqa: C901
        # This loop sets the speed of reading, so the usual row takes no calls that it can avoid.
        header, width = self.header, len(self.header)
        text_at, label_at, id_at = self.columns.text, self.columns.label, self.columns.id
        extra_at = list(self.columns.extra.items())
        text_name = None if text_at is None else header[text_at]
        max_text, max_id = limits.MAX_TEXT_CHARS, limits.MAX_ID_CHARS
        labels_in: dict[str, tuple[str, ...]] = {}
        text = id_ = None
        labels: tuple[str, ...] | None = ()

        for line, cells, fault in records:
            if len(cells) != width:
                if is_empty(cells):
                    continue
                fault = fault or self._pattern.fault(cells)
                cells = cells + [""] * (width - len(cells))
            if text_at is not None:
                text = cells[text_at]
            if (not text or text < "!" or text == text_name) and self._is_no_row(cells, fault):
                continue
            if id_at is not None:
                id_ = cells[id_at].strip() or None
            if label_at is not None and (labels := labels_in.get(cells[label_at])) is None:
                labels = split_labels(cells[label_at], self.label_separator)
                if too_long := past_limit(None, None, labels):
                    fault = fault or too_long
                elif len(labels_in) < _REMEMBERED_LABEL_CELLS and len(cells[label_at]) < 200:
                    labels_in[cells[label_at]] = labels
            if (text and len(text) > max_text) or (id_ and len(id_) > max_id):
                fault = fault or past_limit(text, id_, ())
            extra: dict[str, object] = {}
            for name, at in extra_at:
                if cells[at]:
                    extra[name] = cells[at]
            yield Row(line, text, id_, labels or (), extra, fault)

    def _is_no_row(self, cells: list[str], fault: str | None) -> bool:
        """An empty row, or the header again where two files were joined."""
        if fault:
            return False
        repeated = [cells[0].lstrip("\ufeff"), *cells[1:]] == self.header
        return is_empty(cells) or (repeated and len(cells) > 1)

    def _sample(self) -> list[list[str]]:
        sample: list[list[str]] = []
        size = 0
        for _, cells, fault in self._records(lambda lines: False):
            if fault is None and not is_empty(cells) and cells != self.header:
                sample.append(cells)
                size += sum(map(len, cells)) + 10 * len(cells)
                if len(sample) == _SAMPLE_ROWS or size > limits.MAX_LINE_CHARS:
                    break
        return sample

    def _require_header(self, sample: list[list[str]]) -> None:
        """With no usual name to go by, a first row of data must not be lost as the header."""
        name = self.header[self.columns.text or 0].strip()
        most_words = 1 if len(self.header) == 1 else 2
        if name.isalpha() and len(name) <= 4:  # Such as 评论内容.
            most_words = 4
        if (
            count_words(name) > most_words
            or name.endswith((".", "!", "?"))
            or any(cell.strip().isdigit() for cell in self.header)
            or any(is_among(self.header, cells) for cells in sample)
        ):
            shown = ", ".join(repr(cell[:60]) for cell in self.header[:10])
            raise InputError(
                f"{self._source.name} seems to have no header: line {self.heading.line} holds "
                f"{shown}. Add a first line that names the columns, such as 'text' and 'label'. "
                "If these are the names, pick the text with --text-column."
            )

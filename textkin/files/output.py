"""Writes predictions and exports. Each writer returns the number of rows written.

The path "-" is standard output. `format` is for that case, where there is no ending to go by.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from textkin.files.cells import EXPORT_COLUMNS, LABEL_SEPARATOR, NOT_READ, join_labels, set_aside
from textkin.files.destination import require_writable
from textkin.files.formats import format_of_ending
from textkin.files.formats.delimited import DelimitedTable
from textkin.files.guess.columns import distinct_names
from textkin.files.read.table import Table
from textkin.files.typed import as_cell
from textkin.files.write.answer_columns import AnswerColumns, Kind
from textkin.files.write.labelled import LabelledCells, labelled_record
from textkin.files.write.sink import (
    STANDARD_OUTPUT,
    Style,
    json_lines,
    table_lines,
    write_lines,
    writing,
)
from textkin_schema.errors import InputError
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.rows import Prediction, Row, StoredText

StrPath = str | os.PathLike[str]
Answered = Iterable[tuple[Row, Sequence[object], Prediction]]
T = TypeVar("T")
Stored = TypeVar("Stored", bound=StoredText)

_ON_STANDARD_OUTPUT = {"tsv": "tsv", "json": "jsonl", "jsonl": "jsonl", "python": "jsonl"}


def default_output(source: StrPath) -> Path:
    """NAME.labelled.csv, in the working folder."""
    return Path(f"{'stdin' if os.fspath(source) == '-' else stem_of(source)}.labelled.csv")


def stem_of(source: StrPath) -> str:
    name = Path(os.path.abspath(source)).name  # noqa: PTH100 - A link keeps its name, "." gains one.
    return Path(name[:-3] if name.lower().endswith(".gz") else name).stem


def check_output(path: StrPath, *, force: bool, inputs: Sequence[Path], ledger: Path) -> None:
    """Refuse, before any work is done, a path that could not or should not be written."""
    if os.fspath(path) != STANDARD_OUTPUT:
        if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long.
            _format_for(path, None)
        require_writable(Path(path), force=force, inputs=inputs, ledger=ledger)


def write_labelled(
    path: StrPath,
    table: Table,
    predictions: Iterable[Prediction],
    *,
    force: bool,
    ledger: Path,
    format: str | None = None,
    caution: AbstainOptions = NO_ABSTAINING,
) -> int:
    """Write the table back with one prediction for each of its rows, faulty ones too."""
    answers = AnswerColumns(caution)
    out = _Output(Path(path), _format_for(path, format or table.layout.format), force, ledger)
    pairs = zip(table.rows_with_cells(), predictions, strict=True)
    answered = _Counted((row, cells, prediction) for (row, cells), prediction in pairs)
    if out.format == "jsonl":
        out.records(labelled_record(table, *each) for each in answered)
    elif out.format == "parquet":
        _write_labelled_parquet(out, table, answers, answered)
    else:
        # Where spreadsheets write semicolons, 0.9125 would be 9,125.
        decimal_mark = "," if _style_for(out.format, table).delimiter == ";" else "."
        labelled = LabelledCells(table, answers, decimal_mark)
        out.cells(labelled.header, (labelled.cells(*each) for each in answered), table)
    return answered.count


def write_predictions(
    path: StrPath,
    predictions: Iterable[Prediction],
    *,
    force: bool,
    ledger: Path,
    format: str | None = None,
    caution: AbstainOptions = NO_ABSTAINING,
) -> int:
    """Write predictions that have no table to go back into."""
    out = _Output(Path(path), _format_for(path, format), force, ledger)
    counted, answers = _Counted(predictions), AnswerColumns(caution)
    columns: dict[str, Kind] = {"id": "text", "text": "text", **answers.kinds}
    if out.format == "jsonl":
        out.records(prediction.model_dump() for prediction in counted)
    elif out.format == "parquet":
        out.values(columns, ([p.id, p.text, *answers.values(p, LABEL_SEPARATOR)] for p in counted))
    else:
        rows = ([p.id, p.text, *answers.cells(p, LABEL_SEPARATOR, ".")] for p in counted)
        out.cells(list(columns), rows)
    return counted.count


def write_texts(
    path: StrPath,
    texts: Iterable[Stored],
    columns: Sequence[str],
    *,
    force: bool,
    ledger: Path,
    format: str | None = None,
    answer_of: Callable[[Stored], Prediction] | None = None,
) -> int:
    """Export texts with the labels that people gave them. `columns` names the further columns.

    With `answer_of`, each text gets its prediction too.
    """
    out = _Output(Path(path), _format_for(path, format), force, ledger)
    counted, answers = _Counted(texts), AnswerColumns()
    header = [*EXPORT_COLUMNS, *map(set_aside, columns)]
    added = answers.kinds if answer_of else {}

    def others(text: StoredText) -> list[str]:
        return [as_cell(text.extra.get(name)) for name in columns]

    def values(text: Stored) -> list[str | float | None]:
        return answers.values(answer_of(text), LABEL_SEPARATOR) if answer_of else []

    def cells(text: Stored) -> list[str]:
        own = [text.id, text.text, join_labels(text.labels, LABEL_SEPARATOR), *others(text)]
        return own + (answers.cells(answer_of(text), LABEL_SEPARATOR, ".") if answer_of else [])

    if out.format == "jsonl":
        out.records(
            {"id": t.id, "text": t.text, "labels": t.labels}
            | {set_aside(name): t.extra[name] for name in columns if name in t.extra}
            | dict(zip(added, values(t), strict=True))
            for t in counted
        )
    elif out.format == "parquet":
        kinds: dict[str, Kind] = {name: "list" if name == "labels" else "text" for name in header}
        rows = (
            [t.id, t.text, t.labels, *(cell or None for cell in others(t)), *values(t)]
            for t in counted
        )
        out.values(kinds | added, rows)
    else:
        out.cells([*header, *added], map(cells, counted))
    return counted.count


@dataclass(frozen=True)
class _Output:
    """The libraries for xlsx and Parquet are slow to import, so each waits until it is needed."""

    path: Path
    format: str
    force: bool
    ledger: Path

    def records(self, records: Iterable[Mapping[str, object]]) -> None:
        write_lines(self.path, json_lines(records), Style(), force=self.force, ledger=self.ledger)

    def cells(
        self, header: Sequence[str], rows: Iterable[Sequence[str]], source: Table | None = None
    ) -> None:
        if self.format == "xlsx":
            from textkin.files.formats.workbook_writer import write_workbook

            with writing(self.path, force=self.force, ledger=self.ledger) as file:
                write_workbook(file, header, rows, source.layout.sheet if source else None)
            return
        style = _style_for(self.format, source)
        lines = table_lines(header, rows, style)
        write_lines(self.path, lines, style, force=self.force, ledger=self.ledger)

    def values(self, columns: Mapping[str, Kind], rows: Iterable[Sequence[object]]) -> None:
        from textkin.files.formats.parquet_writer import write_parquet

        with writing(self.path, force=self.force, ledger=self.ledger) as file:
            write_parquet(file, columns, rows)


def _write_labelled_parquet(
    out: _Output, table: Table, answers: AnswerColumns, answered: Answered
) -> None:
    from textkin.files.formats.parquet import ParquetTable
    from textkin.files.formats.parquet_writer import write_parquet_back

    if isinstance(table, ParquetTable):
        rows = (answers.values(answer, table.label_separator) for _, _, answer in answered)
        with writing(out.path, force=out.force, ledger=out.ledger) as file:
            write_parquet_back(file, table, answers.kinds, rows)
        return

    labelled = LabelledCells(table, answers)
    names = distinct_names(labelled.header)
    if table.columns.has_index:
        names[0] = "Unnamed: 0"
    columns: dict[str, Kind] = dict.fromkeys(names, "text")
    columns |= {names[at]: answers.kinds[name] for name, at in labelled.places.items()}
    # A column of numbers has no room for the mark of a refused row.
    if any(row.fault for row in table.rows()):
        columns[NOT_READ] = "text"

    def values(row: Row, source: Sequence[object], answer: Prediction) -> list[object]:
        cells = labelled.cells(row, source, answer)
        typed: list[object] = [cell or None for cell in cells[: len(names)]]
        given = answers.values(answer, table.label_separator)
        for at, value in zip(labelled.places.values(), given, strict=True):
            typed[at] = None if row.fault else value
        return [*typed, row.fault and as_cell([row.fault, *cells[len(names) :]])][: len(columns)]

    out.values(columns, (values(*each) for each in answered))


class _Counted(Generic[T]):
    def __init__(self, items: Iterable[T]) -> None:
        self._items = items
        self.count = 0

    def __iter__(self) -> Iterator[T]:
        for item in self._items:
            self.count += 1
            yield item


def _format_for(path: StrPath, for_standard_output: str | None) -> str:
    name = os.fspath(path)
    if name == STANDARD_OUTPUT:
        return _ON_STANDARD_OUTPUT.get(for_standard_output or "", "csv")
    format_ = format_of_ending(name) or ""
    if format_ in ("csv", "tsv", "jsonl") or name.lower().endswith((".xlsx", ".parquet")):
        return format_
    raise InputError(
        f"The ending of {name} names no format that textkin writes. "
        "End it in .xlsx or .parquet, or in .csv, .tsv or .jsonl with or without .gz."
    )


def _style_for(format_: str, table: Table | None) -> Style:
    """Follow the source, so that the program it came from opens the result."""
    delimiter = "\t" if format_ == "tsv" else ","
    if not isinstance(table, DelimitedTable):
        return Style(delimiter, mark_if_needed=format_ == "csv")
    heading, encoding = table.heading, table.layout.encoding or "utf-8"
    written = "utf-8" if encoding in ("utf-8", "ascii") else "utf-8-sig"
    if table.layout.format != format_ or table.layout.delimiter not in (None, *",;|\t"):
        needs_mark = format_ == "csv" and written == "utf-8"
        return Style(delimiter, True, heading.line_end, False, written, needs_mark)
    # Excel ignores a UTF-8 mark before a "sep=" line, but not a UTF-16 one.
    if encoding.startswith("utf-16") or (heading.has_sep_line and not encoding.startswith("utf-8")):
        written = "utf-16"
    return Style(
        delimiter=table.layout.delimiter or delimiter,
        # Only a TSV file is known again as unquoted when it is read back.
        quoted=heading.dialect.quoted or table.layout.delimiter != "\t",
        line_end=heading.line_end,
        sep_line=heading.has_sep_line,
        encoding=written,
    )

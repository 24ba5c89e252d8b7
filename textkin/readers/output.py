"""Writes predictions and exports. Each writer returns the number of rows written.

The path "-" is standard output. `format` is for that case, where there is no ending to go by.
"""

import os
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Generic, TypeVar

from textkin.readers.cells import (
    EXPORT_COLUMNS,
    NOT_READ,
    PREDICTED_LABEL,
    PREDICTED_SCORE,
    as_cell,
    fold,
    join_labels,
    set_aside,
    tidy_labels,
)
from textkin.readers.delimited import DelimitedTable
from textkin.readers.destination import require_writable
from textkin.readers.formats import format_of_ending, require_known_format
from textkin.readers.jsonlines import spell
from textkin.readers.table import Table
from textkin.readers.writers import STANDARD_OUTPUT, Style, json_lines, table_lines, write_lines
from textkin.schema.errors import InputError
from textkin.schema.rows import Prediction, Row, StoredText

StrPath = str | os.PathLike[str]
Answered = tuple[Row, Sequence[object], Prediction]
T = TypeVar("T")


def default_output(source: StrPath) -> Path:
    """NAME.labelled.csv, in the working folder."""
    name = Path("stdin" if os.fspath(source) == "-" else source).name
    if name.lower().endswith(".gz"):
        name = name[:-3]
    return Path(f"{Path(name).stem}.labelled.csv")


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
) -> int:
    """Write the table back with one prediction for each of its rows, faulty ones too."""
    format_ = _format_for(path, format or table.layout.format)
    pairs = zip(table.rows_with_cells(), predictions, strict=True)
    answered = _Counted((row, cells, prediction) for (row, cells), prediction in pairs)
    style = _style_for(format_, table)
    if format_ == "jsonl":
        lines = json_lines(_labelled_record(table, *each) for each in answered)
    else:
        header, label_at, score_at = _labelled_header(table)
        rows = _labelled_cells(table, answered, len(header), label_at, score_at, style)
        lines = table_lines(header, rows, style)
    write_lines(Path(path), lines, style, force=force, ledger=ledger)
    return answered.count


def write_predictions(
    path: StrPath,
    predictions: Iterable[Prediction],
    *,
    force: bool,
    ledger: Path,
    format: str | None = None,
) -> int:
    """Write predictions that have no table to go back into."""
    format_ = _format_for(path, format)
    counted, style = _Counted(predictions), _style_for(format_, None)
    if format_ == "jsonl":
        lines = json_lines(prediction.model_dump() for prediction in counted)
    else:
        rows = ([p.id, p.text, *_answer_cells(p, "|", style)] for p in counted)
        lines = table_lines(["id", "text", PREDICTED_LABEL, PREDICTED_SCORE], rows, style)
    write_lines(Path(path), lines, style, force=force, ledger=ledger)
    return counted.count


def write_texts(
    path: StrPath,
    texts: Iterable[StoredText],
    columns: Sequence[str],
    *,
    force: bool,
    ledger: Path,
    format: str | None = None,
) -> int:
    """Export texts with the labels that people gave them. `columns` names the further columns."""
    format_ = _format_for(path, format)
    counted, style = _Counted(texts), _style_for(format_, None)
    if format_ == "jsonl":
        lines = json_lines(
            {"id": t.id, "text": t.text, "labels": t.labels}
            | {set_aside(name): t.extra[name] for name in columns if name in t.extra}
            for t in counted
        )
    else:
        rows = (
            [t.id, t.text, join_labels(t.labels, "|"), *(as_cell(t.extra.get(c)) for c in columns)]
            for t in counted
        )
        lines = table_lines([*EXPORT_COLUMNS, *map(set_aside, columns)], rows, style)
    write_lines(Path(path), lines, style, force=force, ledger=ledger)
    return counted.count


class _Counted(Generic[T]):
    def __init__(self, items: Iterable[T]) -> None:
        self._items = items
        self.count = 0

    def __iter__(self) -> Iterator[T]:
        for item in self._items:
            self.count += 1
            yield item


def _format_for(path: StrPath, for_standard_output: str | None) -> str:
    if os.fspath(path) == STANDARD_OUTPUT:
        return require_known_format(for_standard_output or "csv")
    if (format_ := format_of_ending(os.fspath(path))) is None:
        raise InputError(
            f"The ending of {os.fspath(path)} names no format that textkin writes. "
            "End it in .csv, .tsv or .jsonl, with or without .gz."
        )
    return format_


def _style_for(format_: str, table: Table | None) -> Style:
    """Follow the source, so that the program it came from opens the result."""
    if format_ == "jsonl":
        return Style()
    delimiter = "\t" if format_ == "tsv" else ","
    if not isinstance(table, DelimitedTable):
        return Style(delimiter, mark_if_needed=format_ == "csv")
    heading, encoding = table.heading, table.layout.encoding or "utf-8"
    written = "utf-8" if encoding in ("utf-8", "ascii") else "utf-8-sig"
    if table.layout.format != format_:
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


def _answer_cells(prediction: Prediction, separator: str, style: Style) -> tuple[str, str]:
    scores = [f"{prediction.scores[n]:.4f}" for n in prediction.labels if n in prediction.scores]
    if style.delimiter == ";":  # Where spreadsheets write semicolons, 0.9125 would be 9,125.
        scores = [score.replace(".", ",") for score in scores]
    return join_labels(prediction.labels, separator), (separator or "|").join(scores)


def _labelled_header(table: Table) -> tuple[list[str], int, int]:
    header = list(table.header)
    folded = [fold(name) for name in header]
    for name in (PREDICTED_LABEL, PREDICTED_SCORE):
        if name not in folded:
            header.append(name)
            folded.append(name)
    return header, folded.index(PREDICTED_LABEL), folded.index(PREDICTED_SCORE)


def _labelled_cells(
    table: Table,
    answered: Iterable[Answered],
    width: int,
    label_at: int,
    score_at: int,
    style: Style,
) -> Iterator[list[str]]:
    own_width, separator = len(table.header), table.label_separator
    listed_at = table.columns.any_label if table.layout.format == "jsonl" else None
    for row, values, prediction in answered:
        cells = [spell(value) for value in values[:own_width]]
        cells += [""] * (width - len(cells))
        if listed_at is not None:
            cells[listed_at] = join_labels(_as_labels(values[listed_at]), separator)
        if row.fault:
            cells[label_at], cells[score_at] = "", NOT_READ
            cells += map(spell, values[own_width:])
        else:
            cells[label_at], cells[score_at] = _answer_cells(prediction, separator, style)
        yield cells


def _as_labels(value: object) -> tuple[str, ...]:
    return tidy_labels(map(spell, value if isinstance(value, list) else [value]))


def _labelled_record(
    table: Table, row: Row, values: Sequence[object], prediction: Prediction
) -> dict[str, object]:
    columns = table.columns
    record = prediction.model_dump()
    if row.text is not None:
        record["text"] = row.text
    if row.fault:
        record |= {"labels": [], "scores": {}, "abstained": row.fault, NOT_READ: list(values)}
        return record
    if columns.label is not None:
        record["label"] = list(row.labels) if len(row.labels) > 1 else next(iter(row.labels), None)
    names = {at: name for name, at in columns.extra.items()}
    for at, value in enumerate(values[: len(columns.names)]):
        if at == columns.unread_label:
            record["label"] = value
        elif at in names and value is not None:
            # A number such as 1.10 would lose its spelling, and so read back as a change.
            exact = spell(value) == as_cell(value)
            record[set_aside(names[at])] = value if exact else spell(value)
        elif at == 0 and columns.has_index:
            record[table.header[0]] = value
    return record

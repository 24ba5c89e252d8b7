"""Reads workbooks, and writes them as xlsx.

calamine reads xls and ods. openpyxl reads xlsx, because calamine gives neither a cell's format,
which makes 007 of 7, nor the text of a false formula such as "=) thanks", and does not stream.
"""

import logging
import re
import warnings
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import dataclass
from datetime import date, datetime, time, timedelta
from functools import cached_property
from itertools import chain, islice, zip_longest
from typing import IO, Any

import openpyxl
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.utils.datetime import to_excel
from openpyxl.utils.escape import unescape
from openpyxl.writer.excel import ExcelWriter

from textkin.files.cells import SheetCell, as_cell, encodable, fold, guard_formula, plain
from textkin.files.formats.calamine import read_sheets
from textkin.files.guess.columns import count_known_names, require_few_columns
from textkin.files.guess.header import MAX_TITLE_ROWS
from textkin.files.raw.input_file import InputFile
from textkin.files.raw.records import Record, is_empty, spool_records
from textkin.files.read.grid import GridTable, table_of_rows
from textkin.files.read.table import ReadRequest
from textkin.files.write.contents import Contents, Sink, for_sheet
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.rows import Layout, ReadOptions

logger = logging.getLogger(__name__)

MAX_SHEET_ROWS = 2**20
_LEADING_ZEROS = re.compile(r"00+")
_MAX_CELL_CHARS = 32_767
_MAX_SHEET_COLUMNS = 2**14
_WIDEST = 70
_USUAL_FORMATS = {
    date: "yyyy-mm-dd",
    datetime: "yyyy-mm-dd hh:mm:ss",
    time: "hh:mm:ss",
    timedelta: "[h]:mm:ss",
}
# XML cannot hold these characters or would change them, and _x0000_ looks like an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def read(request: ReadRequest) -> GridTable:
    file = request.file
    with _reporting_damage(file.name), ExitStack() as opened:
        plain_file = file.unpacked(opened)
        stream = opened.enter_context(plain_file.open())
        format_ = "xls" if request.format == "xls" else _format_of_archive(file, stream)
        if format_ == "xlsx":
            xlsx = _Xlsx(file.name, stream, opened)
            workbook = _Workbook(file.name, xlsx.sheets(), xlsx.rows)
        else:
            sheets, rows = read_sheets(file, plain_file.path, opened)
            workbook = _Workbook(file.name, sheets, lambda sheet: _spelled(rows(sheet)))
        sheet = workbook.choose_sheet(request.options)
        spooled = spool_records(file.name, workbook.records(sheet), request.stack)
    left, right = workbook.filled_columns

    def records() -> Iterator[Record]:
        for line, cells, fault in spooled():
            yield line, cells[left:] + [""] * (right - len(cells)), fault

    layout = Layout(name=file.name, format=format_, sheet=sheet, sheets=workbook.names, unit="row")
    return table_of_rows(layout, records, request.options, request.need_text)


def _format_of_archive(file: InputFile, stream: Any) -> str:
    with zipfile.ZipFile(stream) as archive:
        # zipfile never gives more bytes than an entry declares.
        file.require_modest(sum(e.file_size for e in archive.infolist()), "save it as CSV")
        names = archive.namelist()
        if any(name.startswith("xl/") for name in names):
            return "xlsx"
        if "mimetype" in names and b"opendocument.spreadsheet" in archive.read("mimetype"):
            return "ods"
    raise InputError(
        f"{file.name} is a zip archive or a document, and not a workbook. "
        "Unpack it, or save it as xlsx or CSV."
    )


@dataclass
class _Workbook:
    _name: str
    #: This says of each sheet whether it is visible.
    _sheets: dict[str, bool]
    _rows: Callable[[str], Iterator[tuple[int, list[str]]]]
    #: This range of columns holds all the cells of the sheet that was read last.
    filled_columns: tuple[int, int] = (0, 0)

    @property
    def names(self) -> list[str]:
        return list(self._sheets)

    def choose_sheet(self, options: ReadOptions) -> str:
        names = self.names
        if options.sheet is not None:
            found = [name for name in names if fold(name) == fold(options.sheet)]
            if not found:
                shown = ", ".join(map(repr, names[:30]))
                raise InputError(f"{self._name} has no such sheet. Give --sheet one of: {shown}.")
            return options.sheet if options.sheet in found else found[0]

        known: dict[str, int] = {}
        for sheet in [name for name in names if self._sheets[name]] or names:
            if head := [cells for _, cells, _ in islice(self.records(sheet), MAX_TITLE_ROWS)]:
                known[sheet] = max(count_known_names(cells, options) for cells in head)
        if not known:
            raise InputError(f"{self._name} is empty. It needs a row for each text.")
        # A sheet of notes or of totals often comes first.
        best = max(known, key=lambda name: min(known[name], 2))
        if others := [repr(name) for name in known if name != best]:
            logger.warning(
                "Only the sheet %r of %s was read. --sheet picks another: %s.",
                best,
                self._name,
                ", ".join(others[:30]),
            )
        return best

    def records(self, sheet: str) -> Iterator[Record]:
        """Yield the rows that are not empty."""
        left, right = MAX_SHEET_ROWS, 0
        for number, cells in self._rows(sheet):
            while cells and not cells[-1]:
                cells.pop()
            if not is_empty(cells):
                require_few_columns(self._name, len(cells))
                left = min(left, next(at for at, cell in enumerate(cells) if cell))
                right = max(right, len(cells))
                yield number, cells, None
        self.filled_columns = left, right


@dataclass
class _Xlsx:
    _name: str
    _file: Any
    _stack: ExitStack

    def sheets(self) -> dict[str, bool]:
        return {sheet.title: sheet.sheet_state == "visible" for sheet in self._formulas.worksheets}

    def rows(self, sheet: str) -> Iterator[tuple[int, list[str]]]:
        results: Iterator[tuple[int, Any]] | None = None
        for number, row in self._rows(self._formulas, sheet):
            if any(cell.data_type == "f" for cell in row):
                results = results or self._rows(self._results, sheet)
                computed = next(cells for at, cells in results if at == number)
                row = list(map(_result_or_formula, computed, row))
            yield number, list(map(_spell_cell, row))

    @cached_property
    def _formulas(self) -> Any:
        return self._load(data_only=False)

    @cached_property
    def _results(self) -> Any:
        """openpyxl gives either formulas or their results. Most workbooks need only one pass."""
        return self._load(data_only=True)

    def _load(self, *, data_only: bool) -> Any:
        book = openpyxl.load_workbook(
            self._file, read_only=True, data_only=data_only, keep_links=False
        )
        return self._stack.enter_context(closing(book))

    def _rows(self, book: Any, sheet: str) -> Iterator[tuple[int, Any]]:
        # Some programs state a size of one cell, and openpyxl would stop there.
        book[sheet].reset_dimensions()
        for number, row in enumerate(book[sheet].iter_rows(), 1):
            if number > MAX_SHEET_ROWS:
                raise InputError(f"{self._name} has more rows than a sheet can. Save it as CSV.")
            if row:
                yield number, row


def _result_or_formula(result: Any, formula: Any) -> Any:
    """A text that starts with = or - becomes a formula, which then has no result or a wrong one."""
    has_none = result.value is None and result.data_type == "n"
    is_text = isinstance(formula.value, str) and (has_none or result.value == "#NAME?")
    return formula if is_text else result


def _spelled(rows: Iterable[tuple[int, list[Any]]]) -> Iterator[tuple[int, list[str]]]:
    for number, row in rows:
        yield number, [_spell(value, _USUAL_FORMATS.get(type(value), "General")) for value in row]


def _spell_cell(cell: Any) -> str:
    value = cell.value
    if isinstance(value, str):
        return encodable(unescape(value)) if "_x" in value else value
    return "" if value is None else _spell(value, cell.number_format)


def _spell(value: Any, number_format: str) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, date | time | timedelta):
        return SheetCell.of(as_cell(plain(value)), to_excel(value), number_format)
    # Excel shows 15 digits, which hide the error in 0.1 + 0.2.
    shown = as_cell(plain(float(f"{value:.15g}") if isinstance(value, float) else value))
    if _LEADING_ZEROS.fullmatch(number_format) and shown.isdigit():
        shown = shown.zfill(len(number_format))
    return SheetCell.of(shown, value, number_format)


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            # openpyxl warns of the styles that it cannot keep.
            warnings.filterwarnings("ignore", module="openpyxl")
            yield
    except (TextkinError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever zipfile and the XML parser raise.
        raise InputError(
            f"{name} is a damaged or incomplete workbook. Fetch or save it again."
        ) from error


def write(contents: Contents, sink: Sink) -> None:
    with sink.open() as file:
        _write_sheet(
            file,
            *contents.cells(for_sheet),
            contents.table.layout.sheet if contents.table else None,
        )


def _write_sheet(
    file: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[str]], title: str | None
) -> None:
    book = openpyxl.Workbook(write_only=True)
    sheet = book.create_sheet(title and re.sub(r"[\\*?:/\[\]]", " ", title)[:31])
    sheet.freeze_panes = "A2"
    rest = iter(rows)
    head = [header, *islice(rest, 100)]
    for at, cells in enumerate(islice(zip_longest(*head, fillvalue=""), len(header)), 1):
        sheet.column_dimensions[get_column_letter(at)].width = min(
            max(map(len, cells)) + 2, _WIDEST
        )
    try:
        for number, row in enumerate(chain(head, rest), 1):
            if number > MAX_SHEET_ROWS or len(row) > _MAX_SHEET_COLUMNS:
                raise _does_not_fit(f"Row {number:,} is past the size of a sheet")
            sheet.append([_cell(sheet, cell, number) for cell in row])
        # Workbook.save would leave the archive open if the disk fills.
        with zipfile.ZipFile(file, "w", zipfile.ZIP_DEFLATED) as archive:
            ExcelWriter(book, archive).write_data()
    except BaseException:
        _discard(sheet)
        raise


def _cell(sheet: Any, text: str, row: int) -> object:
    if isinstance(text, SheetCell):
        cell = WriteOnlyCell(sheet, text.value)
        cell.number_format = text.number_format
        return cell
    if not text:
        return None
    if text.startswith("'"):  # Otherwise the apostrophe would be read back as our own guard.
        text = guard_formula(text)
    escaped = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", encodable(text))
    if len(escaped) > _MAX_CELL_CHARS:
        raise _does_not_fit(f"Row {row:,} has a cell of more than {_MAX_CELL_CHARS:,} characters")
    is_formula = guard_formula(text) != text and not text.startswith("'")
    if not (is_formula or text.startswith("#")):
        return escaped
    cell = WriteOnlyCell(sheet, escaped)
    cell.data_type = "s"  # openpyxl would make a formula of =1+1, and an error of #N/A.
    cell.quotePrefix = is_formula  # The prefix keeps it text when it is edited, too.
    return cell


def _does_not_fit(cause: str) -> InputError:
    return InputError(f"{cause}, which xlsx cannot hold. End --out in .csv or .parquet.")


def _discard(sheet: Any) -> None:
    """openpyxl would keep its temporary file until the process ends."""
    if writer := sheet._writer:
        for step in (sheet.close, writer.close, writer.cleanup):
            with suppress(Exception):
                step()

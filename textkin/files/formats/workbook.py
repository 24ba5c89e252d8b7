"""Excel workbooks, read with openpyxl."""

import logging
import re
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import ExitStack, closing, contextmanager
from datetime import date, time, timedelta
from functools import cached_property
from itertools import islice
from typing import Any

import openpyxl
from openpyxl.utils.datetime import to_excel
from openpyxl.utils.escape import unescape

from textkin.files.cells import encodable, fold
from textkin.files.guess.columns import count_known_names, require_few_columns
from textkin.files.guess.header import MAX_TITLE_ROWS
from textkin.files.raw.input_file import InputFile
from textkin.files.raw.records import Record, is_empty
from textkin.files.read.grid import GridTable, table_of_rows
from textkin.files.read.spooled import spool_records
from textkin.files.typed import SheetCell, as_cell, plain
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.rows import Layout, ReadOptions

logger = logging.getLogger(__name__)

MAX_SHEET_ROWS = 2**20
_LEADING_ZEROS = re.compile(r"00+")


def workbook_table(
    source: InputFile, options: ReadOptions, need_text: bool, stack: ExitStack
) -> GridTable:
    with _reporting_damage(source.name), ExitStack() as opened:
        workbook = _Workbook(source, opened)
        sheet = workbook.choose_sheet(options)
        spooled = spool_records(source.name, workbook.records(sheet), stack)
    left, right = workbook.filled_columns

    def records() -> Iterator[Record]:
        for line, cells, fault in spooled():
            yield line, cells[left:] + [""] * (right - len(cells)), fault

    layout = Layout(name=source.name, format="xlsx", sheet=sheet, unit="row")
    return table_of_rows(layout, records, options, need_text)


class _Workbook:
    def __init__(self, source: InputFile, stack: ExitStack) -> None:
        self._name, self._stack = source.name, stack
        self._file = stack.enter_context(source.unpacked(stack).open())
        with zipfile.ZipFile(self._file) as archive:
            # zipfile never gives more bytes than an entry declares.
            size = sum(entry.file_size for entry in archive.infolist())
            source.require_modest(size, "save it as CSV")
            if not any(name.startswith("xl/") for name in archive.namelist()):
                raise InputError(
                    f"{source.name} is a zip archive or an OpenDocument file, and not an Excel "
                    "workbook. Unpack it, or save it as xlsx or CSV."
                )
        self._formulas = self._load(data_only=False)
        #: The range of columns that hold anything, in the sheet that was read last.
        self.filled_columns = 0, 0

    def choose_sheet(self, options: ReadOptions) -> str:
        sheets = self._formulas.worksheets
        if options.sheet is not None:
            names: list[str] = [sheet.title for sheet in sheets]
            found = [name for name in names if fold(name) == fold(options.sheet)]
            if not found:
                shown = ", ".join(map(repr, names[:30]))
                raise InputError(f"{self._name} has no such sheet. Give --sheet one of: {shown}.")
            return options.sheet if options.sheet in found else found[0]

        known: dict[str, int] = {}
        for sheet in [sheet for sheet in sheets if sheet.sheet_state == "visible"] or sheets:
            if head := [cells for _, cells, _ in islice(self.records(sheet.title), MAX_TITLE_ROWS)]:
                known[sheet.title] = max(count_known_names(cells, options) for cells in head)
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
        """The rows that are not empty."""
        results: Iterator[tuple[int, Any]] | None = None
        left, right = MAX_SHEET_ROWS, 0
        for number, row in self._rows(self._formulas, sheet):
            if any(cell.data_type == "f" for cell in row):
                results = results or self._rows(self._results, sheet)
                computed = next(cells for at, cells in results if at == number)
                row = list(map(_result_or_formula, computed, row))
            cells = list(map(_spell, row))
            while cells and not cells[-1]:
                cells.pop()
            if not is_empty(cells):
                require_few_columns(self._name, len(cells))
                left = min(left, next(at for at, cell in enumerate(cells) if cell))
                right = max(right, len(cells))
                yield number, cells, None
        self.filled_columns = left, right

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


def _spell(cell: Any) -> str:
    value = cell.value
    if value is None:
        return ""
    if isinstance(value, str):
        return encodable(unescape(value)) if "_x" in value else value
    if isinstance(value, date | time | timedelta):
        return SheetCell.of(as_cell(plain(value)), to_excel(value), cell.number_format)
    # Excel shows 15 digits, which hide the error in 0.1 + 0.2.
    shown = as_cell(plain(float(f"{value:.15g}") if isinstance(value, float) else value))
    if _LEADING_ZEROS.fullmatch(cell.number_format) and shown.isdigit():
        shown = shown.zfill(len(cell.number_format))
    return SheetCell.of(shown, value, cell.number_format)


@contextmanager
def _reporting_damage(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", module="openpyxl")  # Of styles that it cannot keep.
            yield
    except (TextkinError, MemoryError):
        raise
    except Exception as error:  # openpyxl lets through whatever zipfile and the XML parser raise.
        raise InputError(
            f"{name} is a damaged or incomplete workbook. Fetch or save it again."
        ) from error

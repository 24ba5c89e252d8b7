"""Writes a table as an Excel workbook."""

import re
import zipfile
from collections.abc import Iterable, Sequence
from contextlib import suppress
from itertools import chain, islice, zip_longest
from typing import IO, Any

from openpyxl import Workbook
from openpyxl.cell import WriteOnlyCell
from openpyxl.utils import get_column_letter
from openpyxl.writer.excel import ExcelWriter

from textkin.files.cells import encodable, guard_formula
from textkin.files.formats.workbook import MAX_SHEET_ROWS
from textkin.files.typed import SheetCell
from textkin_schema.errors import InputError

_MAX_CELL_CHARS = 32_767
_MAX_SHEET_COLUMNS = 2**14
_WIDEST = 70
# What XML cannot hold or would change, and what would be taken for such an escape.
_NEEDS_ESCAPE = re.compile(r"[\x00-\x08\x0b-\x1f\ufffe\uffff]|_(?=x[0-9A-Fa-f]{4})")


def write_workbook(
    file: IO[bytes], header: Sequence[str], rows: Iterable[Sequence[str]], title: str | None
) -> None:
    book = Workbook(write_only=True)
    sheet = book.create_sheet(title)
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
    if text.startswith("'"):  # Otherwise it would be read back as our own guard.
        text = guard_formula(text)
    escaped = _NEEDS_ESCAPE.sub(lambda found: f"_x{ord(found[0]):04X}_", encodable(text))
    if len(escaped) > _MAX_CELL_CHARS:
        raise _does_not_fit(f"Row {row:,} has a cell of more than {_MAX_CELL_CHARS:,} characters")
    is_formula = guard_formula(text) != text and not text.startswith("'")
    if not (is_formula or text.startswith("#")):
        return escaped
    cell = WriteOnlyCell(sheet, escaped)
    cell.data_type = "s"  # openpyxl would make a formula of =1+1, and an error of #N/A.
    cell.quotePrefix = is_formula  # So that it stays text when it is edited, too.
    return cell


def _does_not_fit(cause: str) -> InputError:
    return InputError(f"{cause}, which xlsx cannot hold. End --out in .csv or .parquet.")


def _discard(sheet: Any) -> None:
    """openpyxl would keep its temporary file until the process ends."""
    if writer := sheet._writer:
        for step in (sheet.close, writer.close, writer.cleanup):
            with suppress(Exception):
                step()

"""Workbooks in the formats xls and ods."""

import gzip
import zipfile
from datetime import datetime

import openpyxl
import pytest
import xlwt

from textkin_schema import limits
from textkin_schema.errors import InputError

WHEN = datetime(2024, 3, 1, 9, 30)
TABLE = [["id", "text", "label", "when"], [7, "café, s’il vous plaît", 1.0, WHEN], [8, "=1+1"]]
ROWS = [("7", "café, s’il vous plaît", ("1",)), ("8", "=1+1", ())]


def xls(path, **sheets):
    book = xlwt.Workbook()
    for name, rows in sheets.items():
        sheet = book.add_sheet(name)
        for number, row in enumerate(rows):
            for at, value in enumerate(row):
                style = xlwt.easyxf(num_format_str="yyyy-mm-dd" if value is WHEN else "General")
                sheet.write(number, at, value, style)
    book.save(path)
    return path


def ods(path, repeats=1, kind="spreadsheet", **sheets):
    def cell(value):
        start = f'<table:table-cell table:number-columns-repeated="{repeats}" office:value-type='
        if isinstance(value, str):
            return f'{start}"string"><text:p>{value}</text:p></table:table-cell>'
        if value is WHEN:
            return f'{start}"date" office:date-value="{value.isoformat()}"/>'
        return f'{start}"float" office:value="{value}"/>'

    def row(values):
        start = f'<table:table-row table:number-rows-repeated="{repeats}">'
        return f"{start}{''.join(map(cell, values))}</table:table-row>"

    tables = (
        f'<table:table table:name="{name}">{"".join(map(row, rows))}</table:table>'
        for name, rows in sheets.items()
    )
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("mimetype", f"application/vnd.oasis.opendocument.{kind}")
        archive.writestr("META-INF/manifest.xml", "<manifest:manifest/>")
        archive.writestr("content.xml", f"<office:body>{''.join(tables)}</office:body>")
    return path


@pytest.mark.parametrize("write", [xls, ods])
def test_it_reads_and_is_written_back_as_xlsx_is(write, tmp_path, read, values, answered):
    path = write(tmp_path / "upload", Notes=[["Read this first"]], Data=[[], *TABLE], Blank=[])
    assert values(path) == values(gzip.compress(path.read_bytes())) == ROWS
    assert (read(path)[0].line, read(path)[0].extra) == (3, {"when": "2024-03-01 09:30:00"})
    _, first, _ = openpyxl.load_workbook(answered(path, "out.xlsx"))["Data"].values
    assert list(first) == [*TABLE[1], "bug", 0.5]
    with pytest.raises(InputError, match="'Notes', 'Data'"):
        read(path, sheet="absent")
    with pytest.raises(InputError, match="damaged"):
        read(path.read_bytes()[:600])


def test_a_few_bytes_that_ask_for_millions_of_cells_are_refused(tmp_path, read, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(ods(tmp_path / "in.ods", repeats=4_000, s=[["word"]]))


def test_a_text_document_is_no_workbook(tmp_path, read):
    with pytest.raises(InputError, match="not a workbook"):
        read(ods(tmp_path / "in.odt", kind="text", s=TABLE))

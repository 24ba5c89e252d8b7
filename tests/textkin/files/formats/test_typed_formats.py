"""Workbooks, Parquet files and Python values, whose cells are not all strings."""

import json
import re
import zipfile
from datetime import datetime
from types import SimpleNamespace

import numpy
import openpyxl
import pandas
import pyarrow
import pyarrow.parquet
import pytest

from textkin_schema import limits
from textkin_schema.errors import InputError, TextkinError

TABLE = [["id", "text", "label"], [1, "hello there", 1.0], [2, "NA", None]]
ROWS = [("1", "hello there", ("1",)), ("2", "NA", ())]


@pytest.fixture
def workbook(tmp_path):
    def workbook(edit=lambda xml: xml, **sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for name, rows in sheets.items():
            sheet = book.create_sheet(name)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "saved.xlsx")
        with (
            zipfile.ZipFile(tmp_path / "saved.xlsx") as saved,
            zipfile.ZipFile(tmp_path / "in.xlsx", "w", zipfile.ZIP_DEFLATED) as edited,
        ):
            for name in saved.namelist():
                content = saved.read(name).decode()
                edited.writestr(name, edit(content) if "worksheets/" in name else content)
        return tmp_path / "in.xlsx"

    return workbook


def test_a_table_under_a_title_and_away_from_the_corner(workbook, read, values):
    path = workbook(s=[[None, "Tickets"], [], *([None, None, *row] for row in TABLE)])
    assert values(path) == ROWS
    assert [(row.line, row.extra) for row in read(path)] == [(4, {}), (5, {})]


def test_a_sheet_with_no_header(workbook, values):
    path = workbook(s=[["my card was declined", "billing"], ["it will not start"]])
    assert values(path) == [
        (None, "my card was declined", ("billing",)),
        (None, "it will not start", ()),
    ]


def test_a_sheet_is_chosen_by_its_header_or_by_name(workbook, values, caplog):
    path = workbook(Notes=[["Read this first"]], Data=TABLE, More=TABLE[:2], Blank=[])
    assert values(path) == ROWS
    assert "--sheet picks another: 'Notes', 'More'." in caplog.text
    assert values(path, sheet="more") == ROWS[:1]
    with pytest.raises(InputError, match="'Notes', 'Data'"):
        values(path, sheet="absent")


def test_a_wrong_stated_size_loses_no_row(workbook, values):
    assert values(workbook(lambda xml: xml.replace('ref="A1:C3"', 'ref="A1"'), s=TABLE)) == ROWS


def test_a_formula_reads_as_its_result_unless_it_was_meant_as_a_text(workbook, read):
    results = {"A2": ("str", "hi"), "A3": ("e", "#NAME?"), "A4": ("str", "")}

    def computed(xml):
        for at, (kind, value) in results.items():
            cell = rf'<c r="{at}" t="{kind}">\1<v>{value}</v>'
            xml = re.sub(rf'<c r="{at}">(<f>.*?</f>)<v ?/>', cell, xml)
        return xml

    texts = ["text", "=B1", "=very good", "=B2", "=) thanks", "one_x000D_\ntwo"]
    rows = read(workbook(computed, s=[[text, "n"] for text in texts]))
    assert [row.text for row in rows] == ["hi", "=very good", "", "=) thanks", "one\r\ntwo"]


def test_a_workbook_past_a_limit_is_refused(workbook, read, monkeypatch):
    with pytest.raises(InputError, match="more than 5,000 columns"):
        read(workbook(s=[{"A": "text", "XFD": "far"}]))
    monkeypatch.setattr("textkin.files.formats.workbook.MAX_SHEET_ROWS", 100)
    with pytest.raises(InputError, match="more rows than"):
        read(workbook(lambda xml: xml.replace('<row r="3"', '<row r="99999999999"'), s=TABLE))
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(workbook(lambda xml: xml + " " * 5_000_000, s=TABLE))


def test_other_columns_come_out_alike_from_every_format(tmp_path, read):
    frame = pandas.DataFrame(
        {
            "text": ["a", "b"],
            "author": [7, None],
            "day": [datetime(2024, 3, 1), None],
            "time": [datetime(2024, 3, 1, 9, 30), None],
            "share": [0.1, None],
            "paid": [True, None],
        }
    )
    frame.to_excel(tmp_path / "in.xlsx", engine="openpyxl")
    frame.astype({"share": "float32"}).set_axis([5, 3]).to_parquet(tmp_path / "in.parquet")
    typed = "text,author,day,time,share,paid\na,7,2024-03-01,2024-03-01 09:30:00,0.1,true\nb,,,,,"
    expected = [row.extra for row in read(typed)]
    for source in (frame, frame.to_dict("records"), tmp_path / "in.xlsx", tmp_path / "in.parquet"):
        assert [row.extra for row in read(source)] == expected


@pytest.mark.parametrize("listed", [False, True])
def test_class_labels_of_hugging_face_have_their_names(listed, tmp_path, read):
    records = [{"text": "a", "label": [n] if listed else n} for n in (1, 0, -1)]
    feature = {"names": ["neg", "pos"], "_type": "ClassLabel"}
    described = {"feature": feature, "_type": "List"} if listed else feature
    metadata = {"huggingface": json.dumps({"info": {"features": {"label": described}}})}
    table = pyarrow.Table.from_pylist(records).replace_schema_metadata(metadata)
    pyarrow.parquet.write_table(table, tmp_path / "in.parquet")

    # All that textkin asks of a dataset.
    classes = SimpleNamespace(**feature)
    features = {"text": None, "label": SimpleNamespace(feature=classes) if listed else classes}
    dataset = SimpleNamespace(features=features, with_format=lambda _: records)
    for source in (tmp_path / "in.parquet", dataset):
        assert [row.labels for row in read(source)] == [("pos",), ("neg",), ()]
    with pytest.raises(InputError, match="splits: 'train'"):
        read({"train": dataset})


@pytest.mark.parametrize(
    "source",
    [
        pandas.DataFrame(TABLE[1:], columns=TABLE[0]),
        pandas.DataFrame(TABLE[1:], columns=TABLE[0]).set_index("id").convert_dtypes(),
        {"id": numpy.array([1, 2]), "text": ("hello there", "NA"), "label": [numpy.int8(1), None]},
        pyarrow.table({"id": [1, 2], "text": ["hello there", "NA"], "label": [1, None]}),
        TABLE,
    ],
    ids=lambda source: type(source).__name__,
)
def test_python_tables(source, values):
    assert values(source) == ROWS


def test_a_missing_text_keeps_its_place(read):
    for source in (iter(["a", None, "", "b"]), pandas.Series(["a", numpy.nan, "", "b"])):
        assert [row.text for row in read(source)] == ["a", "", "", "b"]


def test_one_column_of_a_dataset_is_a_list_of_texts(read):
    class Column(list):
        features = SimpleNamespace(dtype="string")

    for source in (Column(["a"]), {"text": Column(["a"])}):
        assert [row.text for row in read(source)] == ["a"]


def test_pairs_of_a_text_and_a_label(values):
    pairs = [("my card was declined", "billing"), ("it will not start", None)]
    assert values(pairs) == [(None, pairs[0][0], ("billing",)), (None, pairs[1][0], ())]


def test_no_room_for_a_temporary_copy_is_an_error_with_a_remedy(read, room):
    with pytest.raises(TextkinError, match="TMPDIR"), room(200_000):
        read(["x" * 1_000] * 1_000)

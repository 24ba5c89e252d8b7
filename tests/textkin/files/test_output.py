import codecs
import csv
import errno
import json
import os
import secrets
import sys
import tempfile
from datetime import datetime
from pathlib import Path

import openpyxl
import pandas
import pytest

from textkin.files.output import (
    check_output,
    default_output,
    write_labelled,
    write_predictions,
    write_texts,
)
from textkin.files.table import open_table
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.rows import Prediction, ReadOptions, StoredText

ALL_FORMATS = ["out.csv", "out.tsv.gz", "out.xlsx", "out.jsonl", "out.parquet"]
ANSWER = Prediction(id="1", text="hi", labels=["bug"], scores={"bug": 0.75, "other": 0.25})
ABSTAINED = Prediction(id="2", text="", labels=[], scores={}, abstained="empty text")


@pytest.fixture
def safely(tmp_path):
    return {"force": False, "ledger": tmp_path / "ledger"}


@pytest.fixture
def label(tmp_path, safely):
    def label(source, name="out.csv", **options):
        with open_table(source, ReadOptions(**options)) as table:
            answers = [
                ANSWER.model_copy(update={"id": row.id}) if row.text else ABSTAINED
                for row in table.rows()
            ]
            assert write_labelled(tmp_path / name, table, answers, **safely) == len(answers)
        return tmp_path / name

    return label


def test_a_table_keeps_its_cells_and_gains_two_columns(save, label):
    source = save(',id,text,label\n0,1,"a, b", x \n1,2,,\n2,3,short\n3,4,too,many,cells\n')
    expected = (
        ",id,text,label,predicted_label,predicted_score\n"
        '0,1,"a, b", x ,bug,0.7500\n1,2,,,,\n2,3,short,,bug,0.7500\n3,4,too,many,,not_read,cells\n'
    )
    assert label(source).read_text() == expected
    assert label(label(source), "again.csv").read_text() == expected


@pytest.mark.parametrize("name", ALL_FORMATS)
def test_refused_rows_stay_refused(name, save, label, values):
    source = save('id,text,label\n1,fine,bug\n2\n3,a, b,c\n4,"open,bug\n')
    assert values(label(source, name))[0] == ("1", "fine", ("bug",))
    assert [type(row) for row in values(label(source, name))] == [tuple, int, int, int]


def test_a_text_that_is_its_columns_name_reads_back(label, values):
    assert values(label(["text", "other"])) == [(None, "text", ()), (None, "other", ())]


def test_output_opens_where_the_input_came_from(save, label):
    written = label(save("text;label\r\ncafé;a\r\n".encode("cp1252"))).read_bytes()
    expected = "text;label;predicted_label;predicted_score\r\ncafé;a;bug;0,7500\r\n"
    assert written == expected.encode("utf-8-sig")
    written = label(save('text\tlabel\n5" screen\ta\n'), "out.tsv").read_text()
    assert written.endswith('\n5" screen\ta\tbug\t0.7500\n')
    written = label(save("sep=;\ntext;n\né;1\n".encode("cp1252"))).read_text("utf-16")
    assert written.startswith("sep=;\ntext;n;")


def test_formulas_stay_text_and_read_back_after_editing(save, label, read):
    texts = ["=1+1", "@you", "- item", "+x", " =x", "'=typed", "'tis", "-5", "-1.5e3"]
    out = label(save("text,label\n" + "".join(f"{text},\n" for text in texts)))
    with out.open(newline="") as file:
        cells = list(csv.reader(file))
    assert [row[0] for row in cells[1:]] == [f"'{text}" for text in texts[:6]] + texts[6:]
    cells[1][1] = "filled in"
    with out.open("w", newline="") as file:
        csv.writer(file, delimiter=";").writerows(cells)
    assert [row.text for row in read(out)] == texts
    assert [row.labels for row in read(out)] == [("filled in",)] + [()] * 8


def test_json_lines_keep_other_columns_without_clashing(save, label, read):
    source = save("id,body,kind,scores,who\n1,hi,a|b,high,Ann\n")
    out = label(source, "out.jsonl", label_column="kind")
    others = {"label": ["a", "b"], "scores (source)": "high", "who": "Ann"}
    assert json.loads(out.read_text()) == ANSWER.model_dump() | others
    assert (read(out)[0].labels, read(out)[0].extra) == (
        ("a", "b"),
        {"scores": "high", "who": "Ann"},
    )


@pytest.mark.parametrize("name", ALL_FORMATS)
def test_json_values_read_back_unchanged(name, save, label, read):
    source = save('{"id": 1, "text": "hi", "labels": ["a|b", 2], "n": 1.10, "o": {"k": [1]}}')
    (before,), (after,) = read(source), read(label(source, name))
    assert (after.id, after.labels, after.extra) == (before.id, before.labels, before.extra)


def test_a_csv_without_a_source_is_marked_only_if_excel_needs_it(tmp_path, safely):
    out = tmp_path / "out.csv"
    write_texts(out, [StoredText(id="1", text="tea", labels=["a", "b"])], [], **safely)
    assert out.read_bytes() == b"id,text,labels\n1,tea,a|b\n"
    write_texts(out, [StoredText(id="1", text="thé", labels=[])], [], **safely)
    assert out.read_bytes().startswith(codecs.BOM_UTF8 + b"id,")


def test_standard_output(capsys, safely):
    assert write_predictions("-", [ANSWER, ABSTAINED], **safely) == 2
    assert capsys.readouterr().out == (
        "id,text,predicted_label,predicted_score\n1,hi,bug,0.7500\n2,,,\n"
    )


def test_only_our_own_unedited_output_is_replaced(tmp_path, safely):
    out = tmp_path / "out.csv"
    write_predictions(out, [ANSWER], **safely)
    check_output(out, inputs=[], **safely)
    with pytest.raises(InputError, match="also an input"):
        check_output(out, inputs=[tmp_path / "ledger/../out.csv"], **safely)
    out.write_text(out.read_text().replace("bug", "bag"))
    with pytest.raises(InputError, match="--force"):
        check_output(out, inputs=[], **safely)
    out.chmod(0o600)
    write_predictions(out, [ANSWER], force=True, ledger=safely["ledger"])
    assert ("bug" in out.read_text(), out.stat().st_mode & 0o777) == (True, 0o600)


@pytest.mark.parametrize(
    ("name", "message"), [("out.xlsx.gz", "ending"), ("no/out.csv", "not exist"), (".", "a folder")]
)
def test_an_unusable_path_is_refused_first(name, message, tmp_path, safely):
    with pytest.raises(InputError, match=message):
        check_output(tmp_path / name, inputs=[], **safely)


def test_a_file_saved_during_the_work_survives(tmp_path, safely):
    out = tmp_path / "out.csv"

    def answers():
        yield ANSWER
        out.write_text("mine")

    with pytest.raises(InputError, match="--force"):
        write_predictions(out, answers(), **safely)
    assert (out.read_text(), list(tmp_path.iterdir())) == ("mine", [out])


def test_a_full_disk_leaves_no_file(tmp_path, safely, monkeypatch):
    def full(descriptor):
        raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))

    monkeypatch.setattr(os, "fsync", full)
    with pytest.raises(TextkinError, match="No space left"):
        write_predictions(tmp_path / "out.csv.gz", [ANSWER], **safely)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("name", ALL_FORMATS)
def test_a_disk_that_fills_halfway_keeps_the_old_file(name, tmp_path, safely, monkeypatch, room):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(folder))
    write_predictions(out := folder / name, [ANSWER], **safely)
    before = out.read_bytes()
    answers = [ANSWER.model_copy(update={"text": secrets.token_hex(2_000)}) for _ in range(300)]
    with pytest.raises(TextkinError, match=r"Cannot write.*disk has room"), room(200_000):
        write_predictions(out, answers, **safely)
    assert (list(folder.iterdir()), out.read_bytes()) == ([out], before)


@pytest.mark.parametrize("name", ALL_FORMATS)
@pytest.mark.parametrize("answers", [1, 3])
def test_predictions_out_of_step_leave_no_file(name, answers, tmp_path, safely):
    pandas.DataFrame({"text": ["a", "b"]}).to_parquet(source := tmp_path / "in.parquet")
    with open_table(source, ReadOptions()) as table, pytest.raises(ValueError, match="zip"):
        write_labelled(tmp_path / name, table, [ANSWER] * answers, **safely)
    assert list(tmp_path.iterdir()) == [source]


def test_a_workbook_keeps_its_types_and_runs_no_formula(tmp_path, label):
    book = openpyxl.Workbook()
    book.active.title = "March"
    book.active.append(["id", "text", "when", "paid"])
    book.active.append([7, "=1+1", datetime(2024, 3, 1, 9, 30), True])
    book.active["A2"].number_format = "000"
    book.save(tmp_path / "in.xlsx")
    _, row = openpyxl.load_workbook(label(tmp_path / "in.xlsx", "out.xlsx"))["March"].rows
    assert [cell.value for cell in row] == [
        7,
        "=1+1",
        datetime(2024, 3, 1, 9, 30),
        True,
        "bug",
        0.75,
    ]
    assert (row[0].number_format, row[1].data_type, row[1].quotePrefix) == ("000", "s", True)


def test_a_text_too_long_for_a_sheet_is_not_cut(save, label, tmp_path):
    with pytest.raises(InputError, match=r"Row 2.*32,767.*\.csv"):
        label(save("text\n" + "x" * 40_000), "out.xlsx")
    assert not (tmp_path / "out.xlsx").exists()


def test_parquet_keeps_its_types_and_index(tmp_path, label):
    frame = pandas.DataFrame({"text": ["hi", ""], "n": [1, 2], "tags": [["a"], []]}, index=[5, 3])
    frame.to_parquet(tmp_path / "in.parquet")
    once = label(tmp_path / "in.parquet", "out.parquet")
    written = pandas.read_parquet(label(once, "again.parquet"))
    assert list(written) == ["text", "n", "tags", "predicted_label", "predicted_score"]
    assert written.loc[5].tolist() == ["hi", 1, ["a"], "bug", 0.75]
    assert written["predicted_score"].isna().tolist() == [False, True]


def test_a_quoted_tsv_with_few_quotes_reads_back(tmp_path, safely, read):
    texts = ['say "hi"', *["plain"] * 2_000, 'and "bye"']
    answers = [ANSWER.model_copy(update={"text": text}) for text in texts]
    write_predictions(tmp_path / "out.tsv", answers, **safely)
    assert [row.text for row in read(tmp_path / "out.tsv")] == texts


@pytest.mark.parametrize(
    ("labels", "cells"), [(["a", "b"], "a|b,0.6000"), (["a"], "a,0.8000"), ([], ",0.2000")]
)
def test_the_score_is_one_number_however_many_labels(labels, cells, capsys, safely):
    answer = Prediction(id="1", text="x", labels=labels, scores={"a": 0.8, "b": 0.6, "c": 0.1})
    write_predictions("-", [answer], **safely)
    assert capsys.readouterr().out.splitlines()[1] == f"1,x,{cells}"


def test_rows_on_a_terminal_hold_no_escape_code(capsys, safely, monkeypatch):
    monkeypatch.setattr(sys.stdout, "isatty", lambda: True)
    write_predictions("-", [ANSWER.model_copy(update={"text": "\x1b[2J\x9b"})], **safely)
    assert capsys.readouterr().out.splitlines()[1] == "1,\\x1b[2J\\x9b,bug,0.7500"


@pytest.mark.parametrize(("source", "name"), [("data/a.b.tsv.gz", "a.b"), ("-", "stdin")])
def test_default_output(source, name):
    assert default_output(source) == Path(f"{name}.labelled.csv")

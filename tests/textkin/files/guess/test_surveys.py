"""Surveys have further header rows."""

import csv
import io

import openpyxl
import pytest

TEXTS = ["I was charged twice, sadly", "The lamp never arrived", "", "", "", "It crashes on start"]
TEAMS = ["billing", "delivery", "", "", "", "bug"]
ANSWERS = [
    [f"2025-03-0{n + 1} 10:00:00", f"R_{n}x", str(n), text, team]
    for n, (text, team) in enumerate(zip(TEXTS, TEAMS, strict=True))
]
NAMES = ["StartDate", "ResponseId", "Q1", "Q2", "category"]
ASKED = ["Start Date", "Response ID", "Would you recommend us?", "What went wrong", "Which area?"]
IMPORTS = [f'{{"ImportId":"{one}"}}' for one in ("startDate", "_id", "QID1", "QID2_TEXT", "QID3")]
HEADERS = {
    "qualtrics": [NAMES, ASKED, IMPORTS],
    "a name is repeated": [NAMES, [*ASKED[:4], "category"], IMPORTS],
    "only the second row has usual names": [
        [*NAMES[:4], "Q3"],
        [*ASKED[:3], "Comments", "Category"],
        IMPORTS,
    ],
    "two rows": [NAMES, ASKED],
    "in German": [NAMES, ["Startdatum", "Antwort-ID", "Note", "Was ging schief", "Bereich"]],
    "surveymonkey": [
        ["Start Date", "Respondent ID", "Would you recommend us?", "What went wrong?", "category"],
        ["", "", "Response", "Open-Ended Response", "Response"],
    ],
    "surveymonkey with a blank name": [
        ["Start Date", "Respondent ID", "What went wrong?", "", "category"],
        ["", "", "Response", "Other (please specify)", ""],
    ],
}
ROWS = [(row[1], row[3], (row[4],) if row[4] else ()) for row in ANSWERS]


def spelled(rows, **dialect):
    content = io.StringIO()
    csv.writer(content, lineterminator="\n", **dialect).writerows(rows)
    return content.getvalue()


@pytest.mark.parametrize("kind", HEADERS)
def test_further_header_rows_are_named_and_hold_no_texts(kind, values, tmp_path, caplog):
    caplog.set_level("INFO")
    rows = [*HEADERS[kind], *ANSWERS]
    assert values(spelled(rows)) == ROWS
    assert f"{len(HEADERS[kind]) - 1} more header row(s)" in caplog.text
    assert values(spelled(rows, delimiter="\t").encode("utf-16")) == ROWS
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(tmp_path / "in.xlsx")
    assert values(tmp_path / "in.xlsx") == ROWS


@pytest.mark.parametrize("kind", HEADERS)
def test_the_output_keeps_them(kind, save, answered, values):
    rows = [*HEADERS[kind], *ANSWERS]
    source = save(spelled(rows))
    with answered(answered(source), "again.csv").open(newline="") as file:
        assert [row[:-2] for row in csv.reader(file)] == rows
    for name in ("out.csv", "out.xlsx", "out.jsonl"):
        assert values(answered(source, name)) == ROWS


def test_a_column_can_be_named_by_its_question(values):
    content = spelled([[*NAMES[:4], "Q3"], ASKED, IMPORTS, *ANSWERS])
    assert values(content, label_column="Which area?") == values(content, label_column="Q3") == ROWS


@pytest.mark.parametrize(
    ("header", "first"),
    [
        (NAMES, ["unknown", "R_9", "7", "Why was I charged?", "billing"]),
        (NAMES, ["", "", "no idea", "Start Date", "Response"]),
        (["Start Date", "Respondent ID", "n", "text", "label"], ["", "", "1", "Which one?", "a"]),
    ],
)
def test_a_first_row_that_looks_like_a_header_is_read(header, first, read):
    rows = read(spelled([header, first, *ANSWERS]), text_column=4)
    assert [row.text for row in rows] == [first[3], *TEXTS]

"""A label cell is judged by the rest of its column."""

import csv
import io
import json

import pytest

from textkin_schema.errors import InputError


def column(cells, name="label", delimiter=","):
    content = io.StringIO()
    rows = ([n, f"this is text {n}", cell] for n, cell in enumerate(cells))
    csv.writer(content, delimiter=delimiter).writerows([["id", "text", name], *rows])
    return content.getvalue()


@pytest.mark.parametrize("name", ["label", "labels"])
@pytest.mark.parametrize(
    "join",
    [
        *(mark.join for mark in ("#", ", ", ",", "; ", "\n")),
        lambda two: json.dumps({"choices": two}),
    ],
)
def test_several_labels_as_tools_and_people_join_them(join, name, labels):
    cells = [join(["billing", "urgent"]), "billing", "delivery", join(["bug", "urgent"]), "bug", ""]
    expected = ["billing+urgent", "billing", "delivery", "bug+urgent", "bug", ""]
    assert labels(column(cells, name)) == expected


@pytest.mark.parametrize(
    "cells",
    [
        ["C#", "C", "F#", "C#m", "F#m", "C# basics"],
        ["Food, drink", "Travel", "Food, drink", "Home, garden"],
        ["Food, drink", "Home, garden"],
        ["Yes, often", "Yes, rarely", "No"],
        ["Payday loan", "Payday loan, title loan, or personal loan"],
        ["Other (tax, fees)", "fees", "Other (tax"],
        ["1,000-5,000", "5,000-9,000", "1"],
        ["Food &amp; Drink", "Home &amp; Drink", "Drink"],
        ["Yes", "Yes, partly", "No"],
        ["No, mostly", "Yes, mostly", "Yes", "No"],
        ["Other", "Other, specify", "Billing"],
        ["NA", "EMEA", "APAC", ""],
        ["NA", "Europe", "Asia"],
        ["NA", "Gold", "Silver", ""],
        ["None", "Low", "High"],
        ["none", "na", "Nan", "unknown", "-"],
    ],
    ids=lambda cells: cells[0],
)
def test_a_name_that_only_looks_like_several_or_none_stays(cells, labels):
    assert labels(column(cells)) == cells


@pytest.mark.parametrize(
    ("cells", "last"),
    [
        (["C#", "Java", "C##Java"], "C#+Java"),
        (["a, b", "b, c", "a, c"], "a+c"),
        (["billing", "billing#urgent"], "billing+urgent"),
        (["Food, drink", "Travel", "Food, drink#Travel"], "Food, drink+Travel"),
        (["a", "b", *[""] * 2_000, "a, b"], "a+b"),
    ],
)
def test_the_other_cells_decide(cells, last, labels):
    assert labels(column(cells))[-1] == last


@pytest.mark.parametrize(
    "cells",
    [
        ["Food, drink", "drink"],
        ["billing, urgent", "bug, urgent"],
        ["a, b", "a", "b", *["Food, drink"] * 3],
    ],
)
def test_where_they_cannot_the_flag_must(cells, labels):
    with pytest.raises(InputError, match=r"one label or several.*--label-separator ','"):
        labels(column(cells))
    assert labels(column(cells), label_separator="|") == cells
    assert labels(column(cells), label_separator=",")[0] == cells[0].replace(", ", "+")


@pytest.mark.parametrize("delimiter", ";,\t")
@pytest.mark.parametrize(
    "cells",
    [["1,0", "1,3", "1,7", "2,3"], ["0,25", "0,5", "0,75", "1"], ["1", "1,3", "3", "3,3"]],
)
def test_a_decimal_comma_parts_nothing(cells, delimiter, labels):
    assert labels(column(cells, delimiter=delimiter)) == cells


def test_between_semicolons_class_numbers_need_proof(labels):
    def between(*cells, **options):
        return labels(column(cells, delimiter=";"), **options)

    assert between("1", "1,3", "1,7", "2") == ["1", "1,3", "1,7", "2"]
    assert between("1", "1,3", "1,3,7") == ["1", "1+3", "1+3+7"]
    with pytest.raises(InputError, match=r"'1,3' may be one label or several.*--label-separator"):
        between("1", "1,3", "3")
    assert between("1", "1,3", "3", label_separator=",") == ["1", "1+3", "3"]
    assert between("1", "1,3", "3", known=["1,3"]) == ["1", "1,3", "3"]


@pytest.mark.parametrize(
    "others",
    [
        ["Billing", "Bug"],
        ["billing", "bug", ""],
        ["0", "1", ""],
        ["Europe", "Sport", "Politics"],
        ["Europe", "Asia", "North America"],
    ],
)
def test_na_is_no_label_where_nothing_makes_it_one(others, labels):
    assert labels(column([*others, "NA"])) == [*others, ""]


def test_a_projects_labels_decide_too(labels):
    cells = ["Food, drink", "Food", "NA"]
    assert labels(column(cells), known=cells) == cells
    assert labels(column(["billing, bug"]), known=["billing", "bug"]) == ["billing+bug"]


@pytest.mark.parametrize("mark", ["NA", "nan", "<NA>", "NULL", "\\N", "#N/A", "N/A", "None"])
def test_a_mark_for_a_missing_value_is_no_label(mark, labels, read, caplog):
    content = f'"","text","label"\n"1","NA","billing"\n"2","b c","bug"\n"3","c d",{mark}\n'
    assert labels(content) == ["billing", "bug", ""]
    assert "--missing-label" in caplog.text
    assert read(content)[0].text == "NA"
    assert labels(content, missing_label="") == ["billing", "bug", mark]
    assert labels(content, missing_label="bug") == ["billing", "", mark]


def test_a_folder_and_a_list_name_their_classes_outright(save, labels, tmp_path):
    for name in ("NA", "bug"):
        save(f"about {name}", f"texts/{name}/1.txt")
    assert labels(tmp_path / "texts") == ["NA", "bug"]
    assert labels([{"text": "x", "label": ["NA"]}]) == ["NA"]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.xlsx"])
def test_listed_labels_read_back_whole(name, answered, labels):
    names = ["NA", "a", "b", "a, b"]
    source = [{"text": f"text {n}", "labels": [one]} for n, one in enumerate(names)]
    assert labels(answered(source, name)) == names

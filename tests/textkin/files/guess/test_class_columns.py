"""A table may have a 0/1 column for each class, and 0/1 columns that are none."""

import random

import pandas
import pytest

CLASSES = ["billing", "delivery", "bug"]
ONE_EACH = ["1,0,0", "0,1,0", "0,0,1"] * 2


def table(names, rows):
    lines = (f"{n},this is text {n},{row}\n" for n, row in enumerate(rows))
    return f"id,text,{','.join(names)}\n" + "".join(lines)


@pytest.mark.parametrize("told", [None, CLASSES, [3, 4, 5]])
@pytest.mark.parametrize(
    ("one", "zero"), [("1", "0"), ("1.0", "0.0"), ("True", "False"), ("x", "")]
)
def test_the_columns_names_are_the_classes(told, one, zero, labels):
    rows = [",".join(one if bit == "1" else zero for bit in row.split(",")) for row in ONE_EACH]
    content = table(CLASSES, [*rows, ",,", f"{zero},{zero},{zero}"])
    assert labels(content, label_column=told) == [*CLASSES, *CLASSES, "", ""]


def test_a_second_label_is_taken_and_a_property_is_not(labels, read):
    rows = [f"{row},{n % 2},{int(n < 3)}" for n, row in enumerate(ONE_EACH)]
    content = table([*CLASSES, "urgent", "is_vip"], rows)
    assert labels(content)[:3] == ["billing", "delivery+urgent", "bug"]
    assert read(content)[0].extra == {"is_vip": "1"}


def test_classes_that_overlap_but_leave_no_row_out(labels):
    rows = ["1,1,0", "0,1,0", "0,0,1", "1,0,0", "1,0,1", "0,1,1", "1,0,0", "0,1,0", "0,0,1"] * 3
    assert labels(table(CLASSES, rows))[:2] == ["billing+delivery", "delivery"]
    assert labels(table(["spam", "ham"], ["1,0", "0,1"] * 6))[:2] == ["spam", "ham"]


@pytest.mark.parametrize("rate", [0.2, 0.5, 0.9])
@pytest.mark.parametrize("seed", range(5))
def test_independent_columns_are_no_classes(rate, seed, labels, caplog):
    draw = random.Random(seed).random
    rows = [",".join(str(int(draw() < rate)) for _ in range(3)) for _ in range(100)]
    assert set(labels(table(["mobile", "weekend", "photo"], rows))) == {""}
    assert "--label-column" in caplog.text


@pytest.mark.parametrize(
    "names",
    [["channel_web", "channel_mail", "channel_app"], ["solved", "escalated", "has_photo"]],
)
def test_properties_are_no_classes_even_if_they_shun_each_other(names, labels):
    assert set(labels(table(names, ONE_EACH * 5))) == {""}


def test_a_label_column_comes_first(labels):
    assert set(labels(table([*CLASSES, "label"], [f"{row},a" for row in ONE_EACH]))) == {"a"}
    assert labels(table(CLASSES, ONE_EACH), label_column="bug")[:3] == ["0", "0", "1"]


def test_named_columns_may_hold_labels_instead(labels):
    content = table(["first", "second"], ["a,b", "b,NA", ","])
    assert labels(content, label_column=["first", "second"]) == ["a+b", "b", ""]


def test_a_stray_value_refuses_its_row(labels):
    found = labels(table(CLASSES, [*ONE_EACH, "0,2,0"]), label_column=CLASSES)
    assert found[-2:] == ["bug", "the column 'delivery' holds neither 0 nor 1"]


def test_one_slip_hides_no_class(labels):
    content = table(CLASSES, [*ONE_EACH * 3, "0,1?,0"])
    assert labels(content)[-3:] == [
        "delivery",
        "bug",
        "the column 'delivery' holds neither 0 nor 1",
    ]
    assert labels(content, known_texts=[])[-1] == ""


def test_with_no_header(labels):
    content = "my card was declined,1,0\nthe app will not start,0,1\n"
    assert labels(content, label_column=[2, 3]) == ["column 2", "column 3"]


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.xlsx", "out.parquet"])
def test_the_output_reads_back(name, save, answered, labels):
    source = save(table(CLASSES, ONE_EACH))
    for given in (source, pandas.read_csv(source)):
        assert labels(answered(given, name)) == CLASSES * 2
    assert answered(source).read_text().splitlines()[1] == "0,this is text 0,1,0,0,bug,0.5000"

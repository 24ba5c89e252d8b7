"""Files with no header, in the layouts of research data."""

import pytest

from textkin.files.output import write_labelled
from textkin.files.table import open_table
from textkin_schema.errors import InputError
from textkin_schema.rows import Prediction, ReadOptions

TEXTS = [
    "my card was declined, twice",
    '"Dune" will not play on a 5" screen',
    "where is the refund you promised",
    "cannot log in since Monday",
    "charged two times for one order",
    "app closes when I open settings",
]
LABELS = ["billing", "bug"] * 3
ROWS = list(zip(TEXTS, LABELS, strict=True))
PLAIN = [row for row in ROWS if '"' not in row[0]]


def lines(layout, rows=ROWS):
    return "".join(layout.format(n=n, text=t, label=c) + "\n" for n, (t, c) in enumerate(rows))


def pairs(rows):
    return [(row.text, "|".join(row.labels)) for row in rows if not row.fault]


@pytest.mark.parametrize(
    "layout",
    [
        "{n}\t{label}\t{text}",
        "{label}\t{text}",
        "{text}\t{label}",
        "{text}\t{label}\tid{n}",
        "{text}######{label}",
        "{label} {text}",
        "{text} {label}",
        "__label__{label} {text}",
        "{text}\t__label__{label}",
        "{text}\t{label}\ttrain",
    ],
)
@pytest.mark.parametrize("ending", ["csv", "tsv", "xlsx"])
def test_a_layout_is_read_and_its_output_reads_back(layout, ending, save, read, tmp_path):
    source, out = save(lines(layout), "in.txt"), tmp_path / f"out.{ending}"
    with open_table(source, ReadOptions()) as table:
        answers = [Prediction(id="1", text="", labels=["x"], scores={"x": 1})] * len(ROWS)
        write_labelled(out, table, answers, force=True, ledger=tmp_path)
    assert pairs(read(source)) == pairs(read(out)) == ROWS
    ids = (
        [layout.split("\t")[0 if layout[1] == "n" else -1].format(n=n) for n in range(6)]
        if "{n}" in layout
        else [None] * 6
    )
    assert [row.id for row in read(source)] == [row.id for row in read(out)] == ids


@pytest.mark.parametrize(
    "texts",
    [
        TEXTS,
        ["hi, there", "well, then", "yes, please"],
        ["hello", "question", "help", "where is my card"],
        [f"{word} is thing {n} ?" for n in range(30) for word in ("What", "Where")],
        [f"{n} things happened in one day" for n in range(1, 9)],
        ["[urgent] my card", "{name} was not filled in", "the same twice", "the same twice"],
        ["我的银行卡被拒绝了,怎么办才好呢", "请帮我重置密码", "退款还没有到账"],
    ],
)
def test_one_text_a_line(texts, read):
    assert pairs(read("\n\n".join(texts), "in.txt")) == [(text, "") for text in texts]


def test_a_guess_at_a_label_word_is_announced_and_can_be_overruled(read, caplog):
    content = lines("{label} {text}")
    assert pairs(read(content, "in.txt")) == ROWS
    assert "--format lines" in caplog.text
    assert read(content, "in.txt", format="lines")[0].text == f"billing {TEXTS[0]}"
    assert pairs(read("odd some text\n", "in.txt", label_column=1)) == [("some text", "odd")]
    assert pairs(read("some text odd\n", "in.txt", label_column=2)) == [("some text", "odd")]


def test_a_label_with_no_text_is_a_row_with_an_empty_text(read):
    rows = read(lines("1 {text}") + "0 \n0\n" + lines("0 {text} too"), "in.all")
    assert pairs(rows)[5:8] == [(TEXTS[5], "1"), ("", "0"), ("", "0")]


def test_a_line_without_the_usual_label_is_refused_alone(read):
    rows = read(lines("NUM:date {text}") + "forgot the label\n", "in.txt")
    assert [row.line for row in rows if row.fault] == [7]
    assert pairs(rows) == [(text, "NUM:date") for text in TEXTS]


@pytest.mark.parametrize("top", ["Tickets of March\n\n", "# Exported today\n", "```tsv\n"])
def test_a_title_above_no_header_is_not_a_text(top, read):
    rows = read(top + lines("{text}\t{label}"), "in.txt")
    assert (pairs(rows), len(rows)) == (ROWS, len(ROWS))


def test_one_missing_id_does_not_cost_the_others(read):
    rows = read(lines("{n}\t{label}\t{text}").replace("2\t", "\t"), "in.txt")
    assert [row.id for row in rows] == ["0", "1", None, "3", "4", "5"]


def test_numbers_in_no_order_are_labels_even_if_none_repeats(read):
    rows = list(zip(TEXTS, ["31", "4", "70", "12", "9", "55"], strict=True))
    assert pairs(read(lines("{label}\t{text}", rows), "in.txt")) == rows


def test_classes_are_seen_in_a_sorted_file(read):
    rows = [(f"w{n} some words z{n}", "arts" if n < 2_000 else "sport") for n in range(2_300)]
    assert pairs(read(lines("{text} {label}", rows), "in.txt")) == rows


@pytest.mark.parametrize("first", ["", "review", "question"])
def test_the_first_row_is_not_lost_as_a_header(first, read):
    rows = [(TEXTS[2], first), (TEXTS[3], ""), (TEXTS[4], "question"), (TEXTS[5], "review")]
    assert pairs(read(lines("{text},{label}", rows))) == rows


def test_rows_with_no_label_yet_may_end_after_the_text(read):
    rows = read(lines("{text} again", PLAIN) * 3 + lines("{text}\t{label}", PLAIN), "in.txt")
    assert pairs(rows) == [(f"{text} again", "") for text, _ in PLAIN] * 3 + PLAIN


def test_the_header_can_be_settled_by_hand(read):
    assert pairs(read("hello,bug\nthanks,other\n", header=False, text_column=1))[0] == (
        "hello",
        "bug",
    )
    assert pairs(read(f"What did you think of us?\n{TEXTS[2]}\n", header=True)) == [(TEXTS[2], "")]


def test_a_title_and_a_description_are_joined(save, read):
    content = "".join(
        f'"{n % 2 + 1}","Title of story {n}","What happened on day {n}"\n' for n in range(6)
    )
    assert pairs(read(content))[1] == ("Title of story 1 What happened on day 1", "2")
    save("World\nSports\n", "classes.txt")
    assert pairs(read(content, text_column=2))[1] == ("Title of story 1", "Sports")


def test_a_column_of_concepts_is_not_the_text(read):
    concepts = ["None", "many more words than any text has got in it"] * 3
    content = "".join(
        f"{t}\t{c}{n * (c != 'None') or ''}\t{k}\n"
        for n, ((t, k), c) in enumerate(zip(ROWS, concepts, strict=True))
    )
    assert pairs(read(content, "in.tsv")) == ROWS


def test_numbers_between_commas_are_several_labels(read):
    rows = read(
        '"He said ""no"" to it"\t27\teebbqej\nI love that so much\t8,20\ted00q6i\n', "in.tsv"
    )
    assert [(row.id, row.text, row.labels) for row in rows] == [
        ("eebbqej", 'He said "no" to it', ("27",)),
        ("ed00q6i", "I love that so much", ("8", "20")),
    ]


def test_ids_and_labels_alone_do_not_replace_texts(values):
    assert values("007,spy\n8,cook\n", need_text=False) == [
        ("007", None, ("spy",)),
        ("8", None, ("cook",)),
    ]


def test_two_columns_that_could_be_the_label(read):
    content = lines("{label}\t{text}\tAnn")
    with pytest.raises(InputError, match=r"column 1 \('billing'\) or 3 \('Ann'\).*--label-column"):
        read(content)
    assert pairs(read(content, label_column=1)) == ROWS
    with pytest.raises(InputError, match="numbered 1 to 3"):
        read(content, label_column=4)


@pytest.mark.parametrize("layout", ["{label}\t{text}", "{text}\t{label}", "{label} {text}"])
def test_class_numbers_take_their_names_from_the_file_beside(layout, save, read):
    save("billing\nbug\n", "class.txt")
    assert (
        pairs(read(lines(layout, [(t, n % 2) for n, t in enumerate(TEXTS)]), "train.txt")) == ROWS
    )


def test_short_chinese_texts(read):
    rows = [("哈哈哈哈", "0"), ("前方高能", "1"), ("好看", "0"), ("泪目了", "1"), ("233333", "0")]
    assert pairs(read(lines("{label}\t{text}", rows), "train.txt")) == rows


def test_fasttext_with_several_labels_or_none(read):
    content = "__label__a __label__b|c both, of them\nnone\n__label__a,__label__d  joined\n"
    assert [(row.text, row.labels) for row in read(content, "in.txt")] == [
        ("both, of them", ("a", "b|c")),
        ("none", ()),
        ("joined", ("a", "d")),
    ]


def test_the_ending_names_the_class(save, read):
    save("x\n", "mail.ham")
    assert pairs(read("so, so good \n", "reviews.pos")) == [("so, so good", "pos")]
    assert pairs(read("buy it now\n", "mail.spam")) == [("buy it now", "spam")]
    save("x\n", "mail.test")
    assert pairs(read("buy it now\n", "mail.train")) == [("buy it now", "")]


def test_labels_in_a_parallel_file(save, read):
    save("0\n1\n2\n", "val_labels.txt")
    rows = read('"opens, here\n\ncloses", there\n', "val_text.txt")
    assert pairs(rows) == [('"opens, here', "0"), ("", "1"), ('closes", there', "2")]
    with pytest.raises(InputError, match="differ in length from line 3"):
        read("one\ntwo\n", "val_text.txt")
    assert len(read("one\ntwo\n", "val_text.txt", no_labels=True)) == 2

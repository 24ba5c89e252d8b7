"""Ordinary files that look like another kind of file."""

import gzip
import json
import random
import struct

import openpyxl
import pyarrow
import pyarrow.parquet
import pytest

from textkin.files.table import open_table
from textkin_schema.errors import InputError
from textkin_schema.rows import ReadOptions

TWO_ROWS = [("1", "hello, there", ("a",)), ("2", "good bye", ("b",))]


def test_a_header_with_no_usual_name_brings_a_warning(read, caplog):
    content = "app crashes,bug\ncharged me twice today,billing\nwhere is my parcel,delivery\n"
    read("text,bug\nwhere is my parcel,delivery\n")
    assert len(read(content, header=False)) == 3
    assert "--no-header" not in caplog.text
    read(content)
    assert "--no-header" in caplog.text


@pytest.mark.parametrize(
    "content",
    [
        '"id,text,label"\n"1,""hello, there"",a"\n"2,good bye,b"\n',
        'id,text,label\n1, "hello, there", a\n2, "good bye", b\n',
        'id,text,label\n1,"hello, there" ,a\n2, "good bye" ,b\n',
        "id|text|label\n---|:---|---:\n1|hello, there|a\n2|good bye|b\n",
    ],
)
def test_tables_as_typed_or_saved_again(values, content):
    assert values(content) == TWO_ROWS


def test_a_sheet_with_a_csv_file_in_its_first_column(values, tmp_path):
    book = openpyxl.Workbook()
    for line in ("id,text,label", '1,"hello, there",a', "2,good bye,b"):
        book.active.append([line])
    book.save(tmp_path / "in.xlsx")
    assert values(tmp_path / "in.xlsx") == TWO_ROWS


@pytest.mark.parametrize("odd", ["parcel number {} costs 1,000", "好吃,送餐很快{}味道也好"])
def test_a_comma_in_some_lines_makes_no_table(read, odd):
    lines = [(odd if n % 4 == 0 else "the parcel is {} days late.").format(n) for n in range(40)]
    assert [row.text for row in read("\n".join(lines), "in.txt")] == lines


@pytest.mark.parametrize(
    ("text", "encoding"),
    [("很快，好吃，味道足，太慢了", "gb18030"), ("배송이 너무 늦어요 환불해 주세요", "cp949")],
)
def test_a_few_words_of_chinese_or_korean(read, text, encoding):
    assert read(f"label,review\n1,{text}\n".encode(encoding))[0].text == text


def test_labels_as_python_prints_them(values):
    content = "text\tlabel\nx\t('a', 'b')\ny\t{'a', 'b'}\nz\t('a',)\n"
    assert [labels for *_, labels in values(content)] == [("a", "b"), ("a", "b"), ("a",)]


def test_a_one_hot_list_is_not_the_labels_0_and_1(values):
    assert values('text,labels\nx,"[0, 1, 0]"\ny,[1. 0. 0.]\n') == [2, 3]
    rows = [{"text": "x", "labels": [0, 1, 0]}, {"text": "y", "labels": [0, 1]}]
    assert values(rows) == [1, (None, "y", ("0", "1"))]


def test_a_comma_in_a_fasttext_label(values):
    content = "__label__Food,_Drink,__label__b good soup\n"
    assert values(content, "in.txt") == [(None, "good soup", ("Food,_Drink", "b"))]


@pytest.mark.parametrize("header", [[], [["text", "label"]]])
def test_json_rows_under_splits(read, header):
    rows = [[f"the parcel is {n} days late", "ab"[n % 2]] for n in range(12)]
    found = read(json.dumps({"train": header + rows[:8], "val": header + rows[8:]}), "in.json")
    assert [[row.text, *row.labels] for row in found] == rows


@pytest.mark.parametrize("split", ["", "test/"])
def test_a_class_that_is_named_like_a_split(save, read, tmp_path, split):
    for name in ("billing", "training"):
        save(f"about {name}", f"texts/{split}{name}/1.txt")
    assert [row.labels for row in read(tmp_path / "texts")] == [("billing",), ("training",)]


def test_parquet_that_repeats_one_huge_string(tmp_path):
    path = tmp_path / "in.parquet"
    column = pyarrow.DictionaryArray.from_arrays([0] * 5_000, ["word " * 400_000])
    for store_schema in (True, False):
        table = pyarrow.table({"text": column})
        pyarrow.parquet.write_table(table, path, store_schema=store_schema, write_statistics=False)
        with pytest.raises(InputError, match="unpacks to"), open_table(path, ReadOptions()):
            pass


NOISE = random.Random(0).randbytes(3000)
NO_TEXTS = {
    "webp": b"RIFF\xc4\x0b\0\0WEBPVP8 " + NOISE,
    "avif": b"\0\0\0\x1cftypavif\0\0\0\0avifmif1miaf" + NOISE,
    "white bmp": b"BM"
    + struct.pack("<3I3i2H6I", 3054, 0, 54, 40, 10, 100, 1, 24, *[1, 2] * 3)
    + b"\xff" * 3000,
    "grey tiff": b"II*\0\x08\0\0\0\x01\0\0\x01\x03\0\x01\0\0\0" + b"xyz\n" * 900,
    "silent wav": b"RIFF$\x08\0\0WAVEfmt \x10\0\0\0\x01\0\x02\0" + bytes(2000),
    "encrypted": NOISE,
    "ppm": b"P3\n2 1\n255\n0 0 0\n9 9 9\n",
    "eps": b"%!PS-Adobe-3.0 EPSF-3.0\n0 0 moveto\n",
    "svg": b'<svg xmlns="http://www.w3.org/2000/svg">\n<path d="M0 0"/>\n</svg>\n',
    "svg after a comment": b'<!-- a > b -->\n<svg\n width="1"/>',
    "svgz": gzip.compress(b"<svg><g/></svg>"),
    "feed": b'<rss version="2.0"><channel>\n<title>News</title>\n</channel></rss>',
    "wide xml": "<rows>\n<row>one text</row>\n</rows>".encode("utf-16"),
    "long xml": b"<rows><row>one text</row>\n" + b"<row>one text</row>\n" * 20_000 + b"</rows>",
    "part of a page": b"<div>\n<div>one</div>\n<div>two</div>\n</div>\n",
}


@pytest.mark.parametrize("name", ["upload", "in.csv", "in.txt"])
@pytest.mark.parametrize("kind", NO_TEXTS)
def test_a_picture_or_a_document_is_not_read_as_texts(read, kind, name):
    with pytest.raises(InputError, match=r"is not text|which textkin does not read"):
        read(NO_TEXTS[kind], name)


@pytest.mark.parametrize(
    "line",
    [
        '<div dir="ltr">parcel {} is late</div>',
        "<user> parcel {} is late <url>",
        "<b>Parcel</b> {} is late",
        "\x1b[31mparcel {} is late\x1b[0m\x07",
        "RIFF and BM are how parcel {} starts",
    ],
)
def test_texts_with_tags_or_control_characters_are_still_texts(read, line):
    lines = [line.format(number) for number in range(5)]
    assert [row.text for row in read("\n".join(lines), "in.txt")] == lines

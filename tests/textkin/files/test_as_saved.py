"""However an ordinary file was saved, it reads like a clean one."""

import gzip
import io
import os
import sys
import threading

import pytest

from textkin.files.table import open_table
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.rows import ReadOptions

CLEAN = 'id,text,label\n007,"Café, s’il vous plaît",None\n7,NA,\n8,"say ""hi""",a|b\n'
ROWS = [("007", "Café, s’il vous plaît", ("None",)), ("7", "NA", ()), ("8", 'say "hi"', ("a", "b"))]


def separated_by(delimiter):
    return CLEAN.replace(", ", "\0").replace(",", delimiter).replace("\0", ", ")


SAVED = {
    "clean": CLEAN,
    **{name: CLEAN.encode(name) for name in ("utf-8-sig", "utf-16", "utf-16-be", "utf-32")},
    "cp1252": CLEAN.encode("cp1252"),
    "gzip under a plain name": gzip.compress(CLEAN.encode()),
    "crlf": CLEAN.replace("\n", "\r\n"),
    "cr": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "ctrl-z": CLEAN + "\x1a",
    "semicolons": separated_by(";"),
    "tabs": separated_by("\t"),
    "spaces after commas": separated_by(", "),
    "long delimiter": "id###text###label\n007###Café, s’il vous plaît###None\n7###NA###\n"
    '8###say "hi"###a|b\n',
    "row names from R": "".join(
        f"{n},{line}\n" if n else f"{line}\n" for n, line in enumerate(CLEAN.splitlines())
    ),
    "list from pandas": CLEAN.replace("a|b", "\"['a', 'b']\"").replace("NA,", "NA,[]"),
    "sep line": "sep=:\n" + separated_by(":"),
    "title": "Tickets, March\n\n" + CLEAN,
    "title that is a usual name": "Comments,,\n,,\n" + CLEAN,
    "empty rows": CLEAN.replace("\n", "\n,,\n\n  \n"),
    "header in capitals": CLEAN.replace("id,text,label", " ID,Text ,LABEL "),
    "header again": CLEAN.replace("\n7,", "\n\ufeffid,text,label\n7,"),
    "index": "".join(f"{n or ''},{line}\n" for n, line in enumerate(CLEAN.splitlines())),
    "delimiter after each row": CLEAN.replace("\n", ",\n").replace("label,", "label"),
    "markdown fence": f"```csv\n{CLEAN}```\n",
    "backslash before a quote": CLEAN.replace('""hi""', '\\"hi\\"'),
}


@pytest.mark.parametrize("way", SAVED)
def test_reads_like_the_clean_file(way, read, values):
    assert values(SAVED[way]) == ROWS
    assert not any(row.extra for row in read(SAVED[way]))


def test_control_characters_do_not_end_a_line(values):
    text = "a\x00b\x08\x0b\x0c\x1c\x85\u2028c"
    assert values(f"text,label\n{text},x\n") == [(None, text, ("x",))]


@pytest.mark.parametrize(
    "texts",
    [
        ['"opens', "between", 'closes"'],
        ['"Dune" is long', "plain"],
        ['"all in quotes"', "plain", "plain too"],
        ['"a ""b"""', 'a 5" screen', 'the "best" one'],
    ],
)
def test_unquoted_tsv_keeps_its_quotes(texts, read):
    content = "text\tlabel\n" + "".join(f"{text}\tx\n" for text in texts)
    assert [row.text for row in read(content, "in.tsv")] == texts


def test_quoting_can_be_given(read):
    content = 'text\tlabel\n"a ""b"""\tx\n'
    assert read(content)[0].text == 'a "b"'
    assert read(content, quoted=False)[0].text == '"a ""b"""'


def test_rare_quotes_are_kept_only_among_texts_that_were_never_decoded(read, caplog):
    content = 'text\tlabel\n"a ""b"""\tx\n' + "plain\tx\n" * 600
    assert read(content + "it&#39;s\tx\n")[0].text == 'a "b"'
    content += "it #39;s\tx\n"
    assert read(content)[0].text == '"a ""b"""'
    assert "--quoted" in caplog.text
    assert read(content, quoted=True)[0].text == 'a "b"'
    for proven in (content.replace("\n", "\r\n"), content + '"two\nlines"\tx\n'):
        assert read(proven)[0].text == 'a "b"'


def test_one_column_keeps_its_commas(read):
    rows = read('text\nhi, there\nwell, then\n"quoted, too"\n')
    assert [row.text for row in rows] == ["hi, there", "well, then", "quoted, too"]


def test_standard_input_is_read_by_two_iterators_at_once(monkeypatch):
    monkeypatch.setattr(sys, "stdin", io.TextIOWrapper(io.BytesIO(gzip.compress(CLEAN.encode()))))
    with open_table("-", ReadOptions()) as table:
        pairs = [(a.id, b.id) for a, b in zip(table.rows(), table.rows(), strict=True)]
    assert pairs == [("007", "007"), ("7", "7"), ("8", "8")]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_named_pipe(tmp_path, values):
    os.mkfifo(pipe := tmp_path / "pipe")
    threading.Thread(target=pipe.write_bytes, args=[CLEAN.encode()], daemon=True).start()
    assert values(pipe) == ROWS


def test_a_file_that_changes_between_readings_is_refused(save):
    with open_table(save(CLEAN), ReadOptions()) as table:
        save(CLEAN + "9,new,\n")
        with pytest.raises(InputError, match="changed while"):
            list(table.rows())


@pytest.mark.parametrize(
    ("content", "options", "message"),
    [
        (b"", {}, "is empty"),
        (b"PK\x03\x04rest", {}, "incomplete workbook"),
        (b"PAR1\x15\x00", {}, "incomplete Parquet"),
        (b"\xd0\xcf\x11\xe0", {}, "password-protected.*xlsx"),
        ("<html><table>", {}, "HTML"),
        (gzip.compress(CLEAN.encode(), mtime=0)[:-9], {}, "incomplete gzip"),
        (CLEAN.encode("cp1252"), {"encoding": "utf-8"}, "line 2.*--encoding"),
        (CLEAN, {"encoding": "zip"}, "not a known encoding"),
        (CLEAN, {"delimiter": '"'}, "--delimiter"),
        (CLEAN, {"format": "xlsx"}, "not xlsx.*--format"),
        (CLEAN, {"format": "doc"}, "Choose from"),
        (CLEAN, {"format": "jsonl"}, "not JSON Lines"),
    ],
)
def test_what_cannot_be_read_is_named(content, options, message, read):
    with pytest.raises(InputError, match=message):
        read(content, **options)


def test_missing_files_and_folders(tmp_path, read):
    with pytest.raises(InputError, match="does not exist"):
        read(tmp_path / "absent.csv")
    with pytest.raises(InputError, match="is a folder"):
        read(tmp_path)


def test_unpacked_size_is_limited(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than 10,000"):
        read(gzip.compress(b"text\n" * 3_000))


def test_a_file_that_packs_too_well_is_refused_long_before_that_limit(read, monkeypatch):
    monkeypatch.setattr(limits, "ANY_RATIO_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(gzip.compress(b"text\n" * 300_000))
    assert (
        len(read(gzip.compress(b"text\n" + b"".join(b"n%d\n" % n for n in range(9_000))))) == 9_000
    )

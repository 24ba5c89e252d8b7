"""A bad row is refused alone, with its line number."""

import json
import tracemalloc

import pytest

from textkin_schema import limits
from textkin_schema.errors import InputError

FIRST, LAST = ("1", "first", ("bug",)), ("9", "last", ("billing",))


def around(lines):
    return f"id,text,label\n1,first,bug\n{lines}\n9,last,billing\n"


@pytest.mark.parametrize(
    "line",
    [
        "2",
        "2,bug",
        "the id is missing,billing maybe",
        "2,hello, world,bug",
        "2,hello, world,",
        '2,"never closed,bug',
        '2,"he said "hi" to me",bug',
        f"2,{'x' * (limits.MAX_TEXT_CHARS + 1)},bug",
        f"2,text,{'x' * (limits.MAX_LABEL_CHARS + 1)}",
        f"{'2' * (limits.MAX_ID_CHARS + 1)},text,bug",
    ],
    ids=lambda line: line[:30],
)
def test_a_bad_row_is_refused_alone(line, values):
    assert values(around(line)) == [FIRST, 3, LAST]


@pytest.mark.parametrize(
    ("line", "text", "labels"),
    [
        ("2,no label yet", "no label yet", ()),
        ("2,hello,bug,,", "hello", ("bug",)),
        ("2,,bug", "", ("bug",)),
        ('2,"Dune" is long,bug', '"Dune" is long', ("bug",)),
        ('2,"Hi,\nthanks, Ann",bug', "Hi,\nthanks, Ann", ("bug",)),
        (f"2,{'x' * 40_000},", "x" * 40_000, ()),
    ],
    ids=lambda value: str(value)[:30],
)
def test_an_odd_row_with_a_plain_meaning_is_read(line, text, labels, values):
    assert values(around(line)) == [FIRST, ("2", text, labels), LAST]


def test_two_stray_quotes_do_not_swallow_the_rows_between(values):
    rows = values(around('2,"opens,\n3,between,\n4,a screen of 5",'))
    assert rows == [FIRST, 3, ("3", "between", ()), ("4", 'a screen of 5"', ()), LAST]
    rows = values('text,label\nfirst,bug\n"opens,\nbetween,bug\ncloses",bug\n')
    assert rows[1:] == [3, (None, "between", ("bug",)), (None, 'closes"', ("bug",))]


def test_an_unclosed_quote_in_a_long_file(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARS", 200_000)
    rows = read('text,label\n"opens,a\n' + f"{'word ' * 50},a\n" * 1_000)
    assert (len(rows), [row.line for row in rows if row.fault]) == (1_001, [2])


def test_line_numbers_count_quoted_line_ends_across_blocks(read):
    rows = read("text,label\r\n" + '"one\ntwo\r\nthree",a\r\n' * 20_000)
    assert [row.line for row in rows] == list(range(2, 60_002, 3))
    assert {(row.text, row.fault) for row in rows} == {("one\ntwo\r\nthree", None)}


def test_endless_unclosed_quotes_are_refused_rather_than_reread_for_ever(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARS", 20_000)
    with pytest.raises(InputError, match="unclosed quotes"):
        read("text,label\n" + 'x","y\n' * 20_000)


def test_a_huge_line_is_refused_in_little_memory(save, values, monkeypatch):
    monkeypatch.setattr(limits, "MAX_LINE_CHARS", 200_000)
    path = save(around("2," + "x" * 20 * limits.MAX_LINE_CHARS))
    tracemalloc.start()
    try:
        assert values(path) == [FIRST, 3, LAST]
        assert tracemalloc.get_traced_memory()[1] < 12 * limits.MAX_LINE_CHARS
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize(
    "line",
    [
        '{"text": "cut',
        '["text"]',
        '{"id": 2}',
        '{"text": {"nested": 1}}',
        '{"text": "a", "text": "b"}',
        '{"text": "a", "labels": [["b"]]}',
        '{"text": "a", "n": ' + "9" * 5_000 + "}",
        '{"text": "a", "deep": ' + "[" * 60 + "]" * 60 + "}",
        '{"text": ' + "[" * 100_000,
    ],
    ids=lambda line: line[:30],
)
def test_a_bad_json_line_is_refused_alone(line, values):
    first, last = (json.dumps({"id": i, "text": t, "labels": ls}) for i, t, ls in (FIRST, LAST))
    assert values(f"{first}\n\n{line}\n{last}") == [FIRST, 3, LAST]

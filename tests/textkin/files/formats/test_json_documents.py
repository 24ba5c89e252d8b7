import json

import pytest

from textkin_schema import limits
from textkin_schema.errors import InputError

A, B = {"text": "two\nlines", "label": "a"}, {"text": "plain", "label": "b"}
ROWS = [("two\nlines", ("a",)), ("plain", ("b",))]


@pytest.mark.parametrize(
    "document",
    [
        [A, B],
        {"version": 2, "meta": {"by": "Ann"}, "data": [A, B]},
        {"tickets": [A, B], "labels": ["a", "b"]},
        {"response": {"items": [A, B]}},
        {"train": [A], "test": [B]},
        {"train": {"0": A}, "test": {"0": B}},
        {"k1": A, "k2": B},
        {"a": [A["text"]], "b": [B["text"]]},
        [["text", "label"], list(A.values()), list(B.values())],
    ],
    ids=lambda document: str(document)[:30],
)
@pytest.mark.parametrize("indent", [None, 2])
def test_the_records_are_found(document, indent, read):
    rows = read(json.dumps(document, indent=indent), "in")
    assert [(row.text, row.labels) for row in rows] == ROWS


def test_ids_gain_their_split_only_if_they_restart(read):
    rows = read(json.dumps({"train": {"0": A}, "test": {"0": B}}))
    assert [(row.id, row.extra["split"]) for row in rows] == [
        ("train/0", "train"),
        ("test/0", "test"),
    ]
    assert [row.id for row in read(json.dumps({"train": {"0": A}, "test": {"1": B}}))] == ["0", "1"]


@pytest.mark.parametrize(
    "content",
    [
        f"{json.dumps(A, indent=1)}\n{json.dumps(B, indent=1)}",
        f"// tickets\n[{json.dumps(A)}, /* next */ {json.dumps(B)},]",
        f'{{"data": [{json.dumps(A)},\n{json.dumps(B)}]}}',
        f"```json\n{json.dumps([A, B])}\n```",
        f"{json.dumps(A)}\n{json.dumps(B)}",
    ],
)
def test_json_as_typed(content, read):
    assert [(row.text, row.labels) for row in read(content, "in.json")] == ROWS


def test_a_list_of_texts_and_a_bad_record(values):
    assert values('["a, // b", null, ["x"]]') == [(None, "a, // b", ()), (None, "", ()), 3]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('[\n{"text": "a"}\n{"text": "b"}]', "line 3"),
        ("[" * 100_000, "nested"),
        ("[" * 60 + "]" * 60, "nested"),
        ('{"text": ["a", "b"], "label": ["x"]}', "differ in length"),
        ("[]", "empty"),
        ("7", "no list of texts"),
    ],
    ids=lambda value: value[:20],
)
def test_a_document_that_cannot_be_read(content, message, read):
    with pytest.raises(InputError, match=message):
        read(content, "in.json")


def test_a_document_is_limited_in_size(read, monkeypatch):
    monkeypatch.setattr(limits, "MAX_DOCUMENT_BYTES", 10)
    with pytest.raises(InputError, match="JSON Lines"):
        read(json.dumps([A, B]))

def test_values_become_strings_as_typed(read):
    (row,) = read('{"id": 1.10, "text": 42, "labels": [0, " a ", true, null], "n": 3, "o": [1]}')
    assert (row.id, row.text, row.labels) == ("1.10", "42", ("0", "a", "true"))
    assert row.extra == {"n": "3", "o": "[1]"}


def test_null_and_nan_are_blank(values):
    assert values('{"id": null, "text": null, "label": NaN}') == [(None, "", ())]


def test_a_string_is_one_label(read):
    assert read('{"text": "x", "label": "a|b"}')[0].labels == ("a", "b")
    assert read('{"text": "x", "label": ["a|b"]}')[0].labels == ("a|b",)


def test_the_first_label_may_be_on_the_last_line(read):
    rows = read('{"sentence": "x"}\n' * 2_000 + '{"sentence": "y", "label": "a"}', "in.json")
    assert rows[-1].labels == ("a",)


def test_half_surrogates_are_replaced_everywhere(read):
    (row,) = read(
        r'{"id": "\ud83d", "text": "\ud83d\ude00\ud83d", "label": ["\udc00"], "\ud83d": ["\ud83d"]}'
    )
    assert (row.id, row.text, row.labels) == ("\ufffd", "😀\ufffd", ("\ufffd",))
    assert row.extra == {"\ufffd": '["\ufffd"]'}


def test_a_predictions_labels_are_not_a_persons(read):
    rows = read(
        '{"text": "x", "labels": ["a"], "scores": {"a": 1}, "abstained": null, "flags": []}\n'
        '{"text": "y", "labels": ["b"]}\n'
    )
    assert [(row.labels, row.extra) for row in rows] == [((), {}), (("b",), {})]


def test_comments_fences_and_trailing_commas_are_passed_over(values):
    assert values('```\n// note\n{"text": "x",},\n```', "in.jsonl") == [(None, "x", ())]

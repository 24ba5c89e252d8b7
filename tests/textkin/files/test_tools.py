"""Annotation tools' exports, each in the shape that the tool itself writes."""

import json

import pandas
import pytest

from textkin_schema.errors import InputError

TEXTS = ["I was charged twice today", "The lamp never came here", "It crashes when I start it"]
TEXTS += ["Nobody has looked at this one", "They could not agree on this one"]
EXPECTED = ["billing+urgent", "delivery", "", "", ""]
#: People said this of each text. The third was turned down.
SAID = [
    [["billing", "urgent"]],
    [["delivery"], ["bug"], ["delivery"]],
    [["bug"]],
    [],
    [["a"], ["b"]],
]


def studio_full(question="team"):
    def annotation(n, chosen):
        result = {"from_name": question, "type": "choices", "value": {"choices": chosen}}
        note = {"from_name": "note", "type": "textarea", "value": {"text": ["hm"]}}
        return {"result": [result, note], "was_cancelled": n == 2}

    return [
        {
            "id": n,
            "annotations": [annotation(n, chosen) for chosen in SAID[n]],
            "predictions": [annotation(0, ["guess"])],
            "data": {"text": text, "category": "web"},
        }
        for n, text in enumerate(TEXTS)
    ]


def studio_short():
    rows = []
    for n, text in enumerate(TEXTS):
        for chosen in SAID[n] if SAID[n] and n != 2 else [None]:
            row = {"text": text, "id": n, "channel": "web", "annotator": 1, "annotation_id": None}
            if chosen:
                value = chosen[0] if len(chosen) == 1 else {"choices": chosen}
                row |= {"team": value, "annotation_id": len(rows) + 1}
            rows.append(row)
    return rows


def prodigy_binary():
    asked = [(0, "bug", "reject"), (0, "billing", "accept"), (1, "delivery", "accept")]
    asked += [(0, "urgent", "accept"), (2, "bug", "reject"), (3, "bug", "ignore")]
    asked += [(4, "a", "accept"), (4, "a", "reject")]
    return [{"text": TEXTS[n], "label": label, "answer": answer} for n, label, answer in asked]


def prodigy_choices(numbered=False):
    names = ["billing", "urgent", "delivery", "bug", "a", "b"]
    ids = {name: n if numbered else name for n, name in enumerate(names)}
    return [
        {
            "text": text,
            "options": [{"id": ids[name], "text": name} for name in names],
            "accept": [ids[name] for name in chosen],
            "answer": "reject" if n == 2 else "accept",
        }
        for n, text in enumerate(TEXTS)
        for chosen in SAID[n] or [[]]
    ]


def argilla_nested():
    return [
        {
            "id": f"r{n}",
            "fields": {"text": text},
            "suggestions": {"team": {"value": "guess", "score": 0.9}},
            "responses": {"team": [{"value": one, "user_id": "u"} for one in SAID[n]]},
            "status": "pending" if n in (2, 3) else "completed",
        }
        for n, text in enumerate(TEXTS)
    ]


def argilla_flat():
    return [
        {
            "id": f"r{n}",
            "text": text,
            "team.responses": SAID[n] or None,
            "team.responses.status": ["discarded" if n == 2 else "submitted"] * len(SAID[n]),
            "team.suggestion": "guess",
        }
        for n, text in enumerate(TEXTS)
    ]


def argilla_feedback():
    return [
        {
            "text": text,
            "label": [
                {"value": v, "status": "discarded" if n == 2 else "submitted"} for v in SAID[n]
            ],
            "label-suggestion": "guess",
        }
        for n, text in enumerate(TEXTS)
    ]


def argilla_first():
    given = [["billing", "urgent"], ["delivery"], ["bug"], None, None]
    states = ["Validated", "Validated", "Discarded", "Default", "Default"]
    return [
        {"text": text, "annotation": labels, "annotation_agent": "ann", "status": state}
        for text, labels, state in zip(TEXTS, given, states, strict=True)
    ]


TABLES = {
    "label studio, short": studio_short(),
    "prodigy, yes or no": prodigy_binary(),
    "prodigy, choices": prodigy_choices(),
    "prodigy, numbered choices": prodigy_choices(numbered=True),
    "argilla, flat": argilla_flat(),
    "argilla, feedback": argilla_feedback(),
    "argilla, first": argilla_first(),
}
EXPORTS = TABLES | {"label studio, full": studio_full(), "argilla, nested": argilla_nested()}


@pytest.mark.parametrize("tool", EXPORTS)
def test_only_what_people_accepted_is_a_label(tool, labels, read):
    records = EXPORTS[tool]
    assert labels(json.dumps(records), "in.json") == EXPECTED
    assert labels("\n".join(map(json.dumps, records)), "in.jsonl") == EXPECTED
    assert labels(records) == EXPECTED
    assert [row.text for row in read(records) if not row.repeats] == TEXTS


@pytest.mark.parametrize("tool", TABLES)
def test_a_tools_table_as_csv(tool, labels):
    assert labels(pandas.DataFrame(TABLES[tool]).to_csv(index=False)) == EXPECTED


@pytest.mark.parametrize("name", ["out.csv", "out.jsonl", "out.xlsx", "out.parquet"])
@pytest.mark.parametrize("tool", EXPORTS)
def test_the_output_has_every_record_and_reads_back(tool, name, answered, labels, read):
    out = answered(EXPORTS[tool], name)
    assert labels(out) == EXPECTED
    assert len(read(out)) == len(EXPORTS[tool])


def test_a_rejected_label_stays_in_the_output(answered):
    lines = answered(prodigy_binary()).read_text().splitlines()
    assert lines[:2] == [
        "text,label,answer,predicted_label,predicted_score",
        f"{TEXTS[0]},bug,reject,bug,0.5000",
    ]


def test_what_was_passed_over_is_counted(labels, caplog):
    labels(studio_full())
    assert "1 annotation(s)" in caplog.text and "1 text(s)" in caplog.text


def test_of_two_questions_one_must_be_named(labels):
    tasks = studio_full()
    mood = {"from_name": "mood", "value": {"choices": ["calm"]}}
    tasks[0]["annotations"][0]["result"].append(mood)
    with pytest.raises(InputError, match=r"'team' or 'mood'.*--label-column"):
        labels(tasks)
    assert labels(tasks, label_column="team") == EXPECTED
    assert labels(tasks, label_column="category") == ["web"] * 5


def test_a_usual_name_goes_before_a_column_that_repeats(labels):
    rows = (f"{n},1,{n},web,{TEXTS[n]},{mood}\n" for n, mood in enumerate(["calm", "cross"]))
    content = "annotation_id,annotator,id,channel,text,sentiment\n" + "".join(rows)
    assert labels(content) == ["calm", "cross"]


def test_a_ground_truth_outvotes_the_rest(labels):
    tasks = studio_full()
    tasks[1]["annotations"][1]["ground_truth"] = True
    assert labels(tasks)[1] == "bug"


def test_a_taxonomy_gives_paths_and_spans_give_nothing(labels):
    cells = [[{"taxonomy": [["money", "refund"]]}], [{"start": 0, "end": 2, "labels": ["NAME"]}]]
    frame = pandas.DataFrame({"text": TEXTS[:2], "label": map(json.dumps, cells)})
    path, span = labels(frame.to_csv(index=False))
    assert path == "money > refund" and "not a string" in span


def test_an_ordinary_answer_column_is_no_verdict(labels):
    assert labels("text,label,answer\nmay I,a,reject\nwhy so,b,because\n") == ["a", "b"]

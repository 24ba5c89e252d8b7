import json
import sqlite3

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.corpus import made_up, new_project, stored
from textkin import InputError, Project
from textkin.client import feeding
from textkin_graphstore.corpus.history import Cause
from textkin_graphstore.corpus.ingestion import write_texts
from textkin_graphstore.corpus.precedence import Fate
from textkin_schema import limits
from textkin_schema.errors import TextkinError
from textkin_schema.payloads import IncomingText
from textkin_schema.records.sources import Intake, Provenance


def counts(report):
    assert report.read == report.new + report.updated + report.unchanged + report.refused
    return report.new, report.updated, report.unchanged, report.refused


def test_each_label_lands_on_its_own_text(tmp_path):
    (tmp_path / "texts.csv").write_text(
        'id,text,label\n007,"two\nlines",\n7,NA,None\n8\n9,a,b,c,d\n'
        '7,again,x\n10,"\'}) DELETE t //",\n'
    )
    (tmp_path / "labels.csv").write_text("id,label\n007,spy\n404,lost\n")
    project = new_project()
    report = project.ingest(tmp_path / "texts.csv")
    assert counts(report) == (3, 0, 0, 3)
    assert [refusal.line for refusal in report.refusals] == [5, 6, 7]
    assert report.refusals[2].reason == "line 4 has the same id"

    report = project.ingest(tmp_path / "labels.csv")
    assert counts(report) == (0, 1, 0, 1)
    assert [(r.line, r.id, r.reason) for r in report.refusals] == [
        (3, "404", "no text has this id")
    ]
    assert stored(project) == {
        "007": ("two\nlines", ["spy"]),
        "7": ("NA", ["None"]),
        "10": ("'}) DELETE t //", []),
    }
    assert project.status().labels == {"None": 1, "spy": 1}


def test_repeating_changes_nothing(store):
    records = [{"text": text, "label": "a"} for text in ("one", "two", "one", " one ")]
    project = new_project(records)
    snapshot = """
    MATCH (n:Text|Label {project: $name})
    RETURN elementId(n) AS id, properties(n), [(n)-[r]->() | elementId(r)] ORDER BY id
    """
    before = store.read(snapshot, name=project.name)
    assert counts(project.ingest(records)) == (0, 0, 4, 0)
    assert store.read(snapshot, name=project.name) == before


records = st.lists(
    st.fixed_dictionaries(
        {
            "id": st.sampled_from(["1", "01", "2", "3"]),
            "text": st.sampled_from(["a", "b", "é 😀"]),
            "label": st.sampled_from(["", "x", "y"]),
        }
    ),
    min_size=2,
    unique_by=lambda record: record["id"],
)


@settings(max_examples=4)
@given(st.lists(st.tuples(records, st.booleans()), min_size=2, max_size=4))
def test_a_series_of_ingests_as_one_source_acts_like_a_dictionary(files):
    project = new_project([{"id": name, "text": "c"} for name in ("1", "01")])
    expected = stored(project)
    for file, sync in files:
        before = expected
        expected = {} if sync else dict(before)
        for record in file:
            kept = expected.get(record["id"], (None, []))[1]
            expected[record["id"]] = record["text"], [record["label"]] if record["label"] else kept
        report = project.ingest(file, sync=sync, as_source=1)
        assert stored(project) == expected
        assert report.new == len(expected.keys() - before.keys())
        assert report.texts_removed == len(before.keys() - expected.keys())


def test_a_declined_sync_changes_nothing():
    project, asked = new_project(made_up(9, labelled=9)), []
    before = stored(project)
    with pytest.raises(InputError, match="declined"):
        project.ingest(made_up(7, labelled=4), sync=lambda *numbers: asked.append(numbers))
    assert asked == [(2, 3)]
    assert stored(project) == before


def test_spellings_of_a_label_are_one_label():
    project = new_project([{"text": "a", "label": "Café"}, {"text": "b", "label": "CAFE\u0301 "}])
    project.ingest([{"text": "c", "label": "café"}])
    assert project.status().labels == {"Café": 3}


def test_a_whole_number_is_one_label_with_or_without_its_point(caplog):
    caplog.set_level("INFO")
    records = [{"text": "a", "label": label} for label in ("1", "1.0", "1.5", "01")]
    assert Project().preview(records).labels == {"01": 1, "1": 2, "1.5": 1}
    assert "The label '1.0' is read as '1'." in caplog.text


def test_a_text_under_two_labels_is_reported_once_and_stored_under_each():
    pairs = [
        ("same", "a"),
        ("other", "a"),
        ("same", ""),
        (" same", "A"),
        ("same", "b"),
        ("same", "c"),
    ]
    report = new_project().ingest([{"text": text, "label": label} for text, label in pairs])
    assert (report.new, report.conflicting) == (6, 1)
    assert [(c.text, c.lines, c.labels) for c in report.conflicts] == [
        ("same", (1, 5), (["a"], ["b"]))
    ]


def test_labels_that_seem_to_be_several_get_a_warning(caplog):
    Project().preview([{"text": "x", "label": label} for label in ("101", "205", "101,205")])
    assert "'101,205' was read as one label. If it is several, pass --label-sep" in caplog.text


def test_no_room_for_the_list_of_ids_is_an_error_with_a_remedy(monkeypatch):
    def cramped(name, connect=sqlite3.connect):
        connection = connect(name)
        connection.execute("PRAGMA max_page_count = 4")
        return connection

    monkeypatch.setattr(sqlite3, "connect", cramped)
    with pytest.raises(TextkinError, match=r"disk is full.*TMPDIR"):
        Project().preview([f"text {n}" for n in range(1_000)])


def test_a_very_long_token_does_not_harm_its_batch():
    project = new_project(["short", "x" * 40_000, "y" * 200_000, "last"])
    assert sorted(len(body) for body, _ in stored(project).values()) == [4, 5, 40_000]


def test_a_repeated_part_reports_the_same_changes(store):
    project = new_project([{"id": "a", "text": "old"}, {"id": "b", "text": "same"}])
    bodies = {"a": "changed", "b": "same", "c": "added"}
    part = [IncomingText(1, name, body, [], {}, 9) for name, body in bodies.items()]
    intake = Intake(number=1, source=Provenance(name="part"), rewording="always")
    for _ in range(2):
        fates = write_texts(store, project.name, part, intake, Cause("job", "ingest", "part"))
        assert fates == [Fate.REWORDED, Fate.UNCHANGED, Fate.NEW]


def test_export_keeps_order_labels_and_columns(tmp_path, monkeypatch):
    monkeypatch.setattr(feeding, "TEXTS_PER_PART", 7)
    monkeypatch.setattr("textkin_graphstore.corpus.texts.PAGE", 4)
    records = made_up(20, labelled=5)
    project = new_project(records)
    project.ingest([{"id": "n3", "text": "edited"}], as_source=1)
    records[3]["text"] = "edited"
    assert project.export(tmp_path / "all.jsonl") == 20
    exported = [json.loads(line) for line in (tmp_path / "all.jsonl").read_text().splitlines()]
    assert exported == [
        {
            "id": r["id"],
            "text": r["text"],
            "labels": [r["label"]] * bool(r["label"]),
            "truth": r["truth"],
        }
        for r in records
    ]
    project.export(tmp_path / "all.csv")
    for name in ("all.csv", "all.jsonl"):
        assert counts(project.ingest(tmp_path / name)) == (0, 0, 20, 0)


def test_too_many_labels_are_refused_before_anything_is_stored(monkeypatch):
    monkeypatch.setattr(limits, "MAX_LABELS", 2)
    project = new_project()
    with pytest.raises(InputError, match="--label-column"):
        project.ingest(made_up())
    with pytest.raises(InputError, match="no project"):
        project.status()


def test_an_unknown_project_lists_the_choices():
    names = [new_project(["a"]).name for _ in range(2)]
    for project in (Project("missing"), Project()):
        with pytest.raises(InputError, match=names[1]):
            project.status()


def test_comments_do_not_replace_texts_unasked():
    project = new_project([{"id": "1", "text": "card declined", "label": "billing"}])
    noted = [{"id": "1", "label": "", "comment": "checked this one twice"}]
    with pytest.raises(InputError, match="--text-column 'comment'"):
        project.ingest(noted)
    with pytest.raises(InputError, match="needs its texts"):
        project.ingest([{"id": "2", "label": "bug"}], sync=True)
    assert stored(project) == {"1": ("card declined", ["billing"])}
    assert project.ingest(noted, text_column="comment").set_apart == 1


@pytest.mark.parametrize("source", [{"id": "1", "text": "one record"}, 7, [7]])
def test_what_is_not_a_source_is_refused(source):
    with pytest.raises(InputError, match="dictionaries"):
        new_project().ingest(source)

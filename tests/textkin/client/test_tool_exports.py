"""What other tools write reaches a project alike by each way in, and is remembered."""

import json

import pytest

from tests.corpus import QUICK, made_up, new_name, new_project, read_csv, stored, write_csv
from tests.textkin.web.client import Api, running
from textkin import InputError, Project, Settings
from textkin.web.app import create_app


def labels_of(project):
    return sorted((text, sorted(labels)) for text, labels in stored(project).values())


def test_class_columns_by_each_way_in(command, tmp_path):
    rows = [{"id": n, "text": f"text {n}", "a": n % 2, "b": n // 2 % 2} for n in range(8)]
    path = write_csv(tmp_path / "in.csv", rows)
    expected = [(row["text"], [name for name in "ab" if row[name]]) for row in rows]
    typed, called, sent = new_name(), new_project(), new_name()
    flags = "--label-column", "a", "--label-column", "b"
    assert command("ingest", str(path), "--project", typed, *flags)[0] == 0
    called.ingest(path, label_column=["a", "b"])
    with running(create_app(Settings())) as address, Api(address) as api:
        route = f"/api/projects/{sent}/ingest?label_column=a&label_column=b"
        api.finish(api.post(route, files={"file": ("in.csv", path.read_bytes())}))
    for project in (Project(typed), called, Project(sent)):
        assert labels_of(project) == expected
        again = project.ingest(path)
        assert (again.layout.label_column, again.unchanged) == ("a + b", 8)


def test_columns_that_stood_beside_the_labels_do_not_become_classes(tmp_path):
    def rows(start, **label):
        flags = ({name: int(n % 3 == at) for at, name in enumerate("xyz")} for n in range(6))
        return [{"id": n, "text": f"text {n}", **f, **label} for n, f in enumerate(flags, start)]

    project = new_project()
    project.ingest(write_csv(tmp_path / "one.csv", rows(0, label="a")))
    assert project.ingest(write_csv(tmp_path / "two.csv", rows(10))).labels == {}


def test_a_text_that_was_asked_about_twice_is_stored_once(tmp_path):
    records = [
        {"text": row["text"], "label": label, "answer": answer}
        for row in made_up(18, 18)
        for label, answer in [("wrong", "reject"), (row["label"], "accept")]
    ]
    (path := tmp_path / "in.jsonl").write_text("\n".join(map(json.dumps, records)))
    project, out = new_project(), tmp_path / "out.csv"
    report = project.run(path, out, **QUICK).ingest
    assert (report.new, report.refused, report.conflicting) == (18, 0, 0)
    expected = sorted((record["text"], [record["label"]]) for record in records[1::2])
    assert labels_of(project) == expected
    written = read_csv(out)
    assert [{key: row[key] for key in records[0]} for row in written] == records
    assert all(row["predicted_label"] for row in written)
    assert project.ingest(out).unchanged == 18


def test_unclear_labels_stop_an_ingest_and_not_a_classification(tmp_path):
    rows = [{"text": "rice and tea", "label": "Food, drink"}, {"text": "tea", "label": "drink"}]
    project, path = new_project(made_up(30)), write_csv(tmp_path / "in.csv", rows)
    project.train(**QUICK)
    assert len(project.classify(path)) == 2
    for verb in (project.ingest, project.evaluate):
        with pytest.raises(InputError, match="--label-separator"):
            verb(path)


def test_odd_labels_survive_an_export_and_a_later_file(tmp_path):
    names = ["NA", "a", "b", "a, b"]
    project, copy = new_project(), new_project()
    project.ingest([{"text": f"text {n}", "labels": [name]} for n, name in enumerate(names)])
    project.export(out := tmp_path / "out.csv")
    copy.ingest(out)
    assert labels_of(copy) == labels_of(project)
    later = write_csv(tmp_path / "later.csv", [{"text": f"on {n}", "label": n} for n in names])
    assert set(project.ingest(later).labels) == set(names)


def test_a_subject_is_joined_unless_the_project_has_left_it_out(tmp_path):
    rows = [{"id": r["id"], "subject": f"about {r['id']}", "body": r["text"]} for r in made_up(8)]
    path, joining, older = write_csv(tmp_path / "in.csv", rows), new_project(), new_project()
    assert joining.ingest(path).layout.text_column == "subject + body"
    # Records leave the project no file whose columns it could go by.
    older.ingest([{"body": "one two three", "subject": "four five"}], text_column="body")
    older.ingest([{"text": "six seven"}])
    assert older.ingest(path).layout.text_column == "body"

import json

import pytest

from tests.corpus import QUICK, made_up, new_project, rows, stored
from textkin import InputError, Project, Projects, TextkinError
from textkin_graphstore.corpus import history, relabelling

EDGES = """
MATCH (t:Text {project: $project})-[r:LABELED|PREDICTED]->(l)
RETURN t.id, t.body, type(r), l.name, r.source, r.model, r.score ORDER BY t.id, type(r), l.name
"""


def state(project):
    status = project.status()
    behind = [model.behind for model in status.models]
    return rows(project, EDGES), status.labels, project.labels.descriptions(), behind


def test_each_change_is_taken_back_in_turn_with_what_models_were_told(trained):
    labels, texts = trained.labels, trained.texts
    labels.add({"birds": "They fly."})
    changes = [
        lambda: texts.relabel("n0", "n20", labels=["tools", "birds", "nuts"]),
        lambda: labels.rename("tools", "hardware"),
        lambda: labels.merge("fruit", into="hardware"),
        lambda: (labels.merge("birds", "hardware", into="things"), trained.classify()),
        lambda: texts.relabel("n1", labels=[]),
        lambda: labels.delete("nuts"),
    ]
    states = []
    for change in changes:
        states.append(state(trained))
        change()
    listed = labels.history()
    assert [(one.kind, one.subject) for one in listed[:5]] == [
        ("delete", "'nuts'"),
        ("relabel", "no label"),
        ("merge", "'birds', 'hardware' into 'things'"),
        ("merge", "'fruit' into 'hardware'"),
        ("rename", "'tools' to 'hardware'"),
    ]
    for before, change in zip(states[::-1], listed, strict=False):
        assert labels.undo().change == change
        assert state(trained) == before
    assert "nuts" not in labels.list()


def test_a_sync_is_taken_back_after_its_texts_have_left_every_graph(project):
    before, records = state(project), made_up(30)
    records[1] |= {"text": records[1]["text"] + "s", "label": "nuts"}
    records[2]["label"] = ""
    project.ingest([*records[1:20], {"id": "late", "text": "pear", "label": "fruit"}], sync=True)
    project.models.delete(project.train(**QUICK).number)
    undone = project.labels.undo()
    assert (undone.change.kind, undone.brought_back, undone.pruned) == ("sync", 12, 0)
    assert state(project) == before
    assert (stored(project)["late"], project.status().texts) == (("pear", []), 31)
    assert rows(project, "MATCH (p:Project {name: $project}) RETURN p.texts") == [[31]]


def test_an_undo_says_which_texts_cannot_come_back_and_labels_no_other(monkeypatch, caplog):
    records = made_up(9, labelled=9)
    project = new_project(records)
    for kept in (8, 7):
        project.ingest(records[:kept], sync=True)
    project.ingest([{"id": "n7", "text": "quite another matter"}])
    monkeypatch.setattr(history, "REMOVALS_KEPT", 1)
    project.models.delete()
    assert (project.labels.undo().displaced, project.labels.undo().pruned) == (1, 1)
    assert "other texts now have their ids" in caplog.text
    assert "has pruned them" in caplog.text
    assert (stored(project)["n7"], project.status().texts) == (("quite another matter", []), 8)


def test_a_name_that_was_added_since_gives_way_to_the_label_that_had_it(project):
    before = stored(project)
    project.labels.rename("fruit", "produce")
    project.labels.add({"Fruit": "It grows."})
    project.labels.undo()
    assert (stored(project), project.labels.descriptions()) == (before, {"fruit": "It grows."})
    assert list(project.labels.list()) == ["birds", "fruit", "tools"]


def test_an_interrupted_undo_goes_on_with_the_same_change(trained, interrupted, monkeypatch):
    monkeypatch.setattr(relabelling, "EDGES_PER_WRITE", 3)
    trained.texts.relabel("n0", labels=["fruit", "tools"])
    before = state(trained)
    trained.labels.merge("fruit", into="tools")
    merge = trained.labels.history()[0]
    for number in range(1, 100):
        with interrupted(number):
            trained.labels.undo(merge.id)
        assert trained.status().labelled == 18
        if trained.labels.history()[0].id != merge.id:
            break
    assert number > 4
    with pytest.raises(TextkinError, match="nothing was taken back"):
        trained.labels.undo(merge.id)
    assert state(trained) == before


def test_the_history_travels_in_a_backup_and_the_commands_show_it(command, tmp_path):
    project = new_project(made_up(3, labelled=0))
    project.texts.relabel("n0", "n1", labels="nuts")
    project.backup(tmp_path / "backup")
    project = Project(Projects().restore(tmp_path / "backup", replace=True).project)
    named = ("--project", project.name)
    assert "relabelling to 'nuts'" in command("labels", "history", *named)[1]
    (change,) = json.loads(command("labels", "history", *named, "--json")[1])["changes"]
    assert (change["kind"], change["texts"]) == ("relabel", 2)
    assert "Took back the relabelling to 'nuts' (2 texts" in command("labels", "undo", *named)[1]
    assert project.labels.list() == {}
    with pytest.raises(InputError, match="no change of labels left"):
        project.labels.undo()


def test_a_deleted_text_leaves_the_history():
    records = made_up(3, labelled=0)
    project = new_project(records)
    project.texts.relabel("n0", "n1", labels="nuts")
    project.texts.relabel("n0", labels="private")
    project.texts.relabel("n2", labels="nuts")
    project.texts.delete("n0")
    assert [(one.subject, one.texts) for one in project.labels.history()] == [("'nuts'", 1)] * 2
    project.ingest(records)
    for labelled in (1, 0):
        project.labels.undo()
        assert project.status().labelled == labelled

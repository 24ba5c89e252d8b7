from collections import Counter

import pytest

from tests.corpus import QUICK, made_up, new_project, rows, stored
from tests.rounding import about
from textkin import InputError
from textkin_graphstore.corpus import relabelling, texts
from textkin_workers.steps import train

PROBE = ["apple pear plum", "hammer drill saw", "robin heron owl"]


def predicted(project):
    query = "MATCH (:Text {project: $project})-[:PREDICTED {model: 1}]->(l) RETURN l.name"
    return Counter(row[0] for row in rows(project, query))


def behind(project):
    return project.status().models[-1].behind


def test_an_old_model_keeps_its_answers_and_its_edges_follow_the_labels(trained):
    answers = trained.classify(PROBE)
    assert predicted(trained) == {"fruit": 4, "tools": 4, "birds": 4}
    assert behind(trained) == []

    # A swap, so that a model's name for one class is now the project's name for another.
    for old, new in (("fruit", "x"), ("TOOLS", "fruit"), ("x", "tools")):
        trained.labels.rename(old, new)
    assert stored(trained)["n0"][1] == ["tools"]
    trained.classify()
    assert [p.label for p in trained.texts.get("n18").predictions] == ["tools"]
    assert "'fruit' is now 'tools'" in behind(trained)

    trained.labels.merge("tools", into="fruit")
    assert trained.labels.list() == {"birds": 6, "fruit": 12}
    assert predicted(trained) == {"fruit": 8, "birds": 4}
    trained.classify()
    assert predicted(trained) == {"fruit": 8, "birds": 4}

    trained.labels.delete("birds")
    trained.labels.rename("fruit", "birds")
    trained.classify()
    assert predicted(trained) == {"birds": 8}
    assert (trained.status().texts, trained.status().labelled) == (30, 12)
    assert trained.classify(PROBE) == about(answers)


def test_a_file_with_old_or_new_names_scores_as_before_a_rename(trained):
    def file(first):
        return {"text": PROBE, "label": [first, "tools", "birds"]}

    before = trained.evaluate(file("fruit")).accuracy.value
    assert trained.classify(PROBE)[0].labels == ["fruit"]
    trained.labels.rename("fruit", "produce")
    for name in ("fruit", "Produce"):
        assert trained.evaluate(file(name)).accuracy.value == before
        assert trained.models.compare(1, 1, file(name)).scores.accuracy[0].value == before


def test_status_says_how_a_model_is_behind_until_the_change_is_undone(trained):
    trained.texts.relabel("n0", labels="tools")
    trained.texts.relabel("n1", labels="fruit")
    assert behind(trained) == ["the labels have changed"]
    trained.labels.undo()
    trained.labels.undo()
    assert behind(trained) == []
    trained.ingest([{"id": "n29", "text": "reworded"}], as_source=1)
    assert behind(trained) == ["the texts have changed"]
    trained.labels.undo()
    assert behind(trained) == []
    trained.ingest(made_up(31))
    assert behind(trained) == ["the texts have changed (30 texts then, 31 now)"]
    trained.ingest(made_up(30), sync=True)
    trained.labels.rename("fruit", "Fruit")
    assert behind(trained) == ["'fruit' is now 'Fruit'"]
    trained.train(**QUICK)
    assert behind(trained) == []


def test_a_label_that_changes_during_a_training_leaves_the_model_behind(project, monkeypatch):
    def list_and_relabel(store, name, real=texts.list_texts, **how):
        listing = real(store, name, **how)
        monkeypatch.undo()
        project.texts.relabel("n0", labels="tools")
        return listing

    def fit(*arguments, real=train.fit):
        monkeypatch.setattr(texts, "list_texts", list_and_relabel)
        return real(*arguments)

    monkeypatch.setattr(train, "fit", fit)
    assert project.train(**QUICK).labels["tools"] == 6
    assert behind(project) == ["the labels have changed"]


def test_an_interrupted_merge_loses_no_label_and_can_be_repeated(project, interrupted, monkeypatch):
    monkeypatch.setattr(relabelling, "EDGES_PER_WRITE", 2)
    project.texts.relabel("n20", labels=["fruit", "tools"])
    for number in range(1, 100):
        with interrupted(number):
            project.labels.merge("fruit", into="tools")
        assert project.status().labelled == 19
        if "fruit" not in project.labels.list():
            break
    assert number > 3
    assert project.labels.list() == {"birds": 6, "tools": 13}


def test_labels_can_be_merged_into_a_new_one(project):
    name = "a`}) DETACH DELETE n //"
    project.labels.merge("fruit", "Birds ", "fruit", into=name)
    assert project.labels.list() == {name: 12, "tools": 6}


@pytest.fixture(scope="module")
def unchanged():
    return new_project(made_up(30))


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda labels: labels.rename("fruit", "TOOLS"), "labels merge"),
        (lambda labels: labels.rename("nuts", "x"), "has: birds, fruit, tools"),
        (lambda labels: labels.rename("fruit", "  "), "1 to 500"),
        (lambda labels: labels.rename("fruit", "caf\udce9"), "Unicode"),
        (lambda labels: labels.merge("fruit", "nuts", into="tools"), "no label 'nuts'"),
        (lambda labels: labels.merge("fruit", into="FRUIT"), "other than"),
        (lambda labels: labels.delete("fruit", "nuts"), "no label 'nuts'"),
    ],
)
def test_a_wrong_name_changes_nothing(unchanged, change, message):
    with pytest.raises(InputError, match=message):
        change(unchanged.labels)
    assert unchanged.labels.list() == {"birds": 6, "fruit": 6, "tools": 6}

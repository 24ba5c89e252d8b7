import pytest

from tests.corpus import QUICK, THOROUGH, made_up, new_project, read_csv, rows, stored, write_csv
from tests.rounding import about
from textkin import InputError, Project
from textkin_graphstore.graph import hin
from textkin_models.hgat.network import Hgat
from textkin_schema.payloads import Question
from textkin_workers.classifier import read_classifier

PROBE = ["my apple and one hammer", "a small wren"]


def scores(project, model=None):
    return [prediction.scores for prediction in project.classify(PROBE, model=model)]


def with_labels(*labels):
    records = made_up(30, labelled=0)
    for record, label in zip(records, labels, strict=False):
        record["label"] = label
    return new_project(records)


@pytest.mark.parametrize(
    ("labels", "reason"),
    [
        ((), "has a label"),
        (("a", "a"), "nothing to tell apart"),
    ],
)
def test_training_with_nothing_to_learn_is_refused(labels, reason):
    project = with_labels(*labels)
    with pytest.raises(InputError, match=reason):
        project.train()
    assert project.status().models == []


@pytest.mark.parametrize(
    ("labels", "named", "held_out"),
    [
        ("aaaaab", "b (1)", None),
        ("aaaaabcc", "b (1), c (2)", 7),
        ("abab", "a (2), b (2)", 4),
        ("ab", "a (1), b (1)", None),
    ],
)
def test_thin_classes_train_with_a_warning(labels, named, held_out):
    model = with_labels(*labels).train(**THOROUGH | {"evaluate": True})
    assert model.labels == {name: labels.count(name) for name in set(labels)}
    assert model.warnings[0].endswith(f": {named}.")
    assert (model.evaluation and model.evaluation.texts) == held_out


def test_a_diverged_training_saves_no_model(monkeypatch):
    monkeypatch.setattr(Hgat, "embed", lambda network, inputs: network.project(1, inputs) / 0)
    project = new_project(made_up())
    with pytest.raises(InputError, match="not a number"):
        project.train(**QUICK)
    assert project.status().models == []


@pytest.mark.parametrize(
    ("asked", "message"),
    [
        ({"method": "magic"}, "Choose from: hgat"),
        ({"options": {"topicz": 3}}, "no setting 'topicz'"),
        ({"options": {"dropout": "2"}}, "dropout=2"),
        ({"seed": -1}, "seed=-1"),
    ],
)
def test_wrong_options_are_named(asked, message):
    with pytest.raises(InputError, match=message):
        new_project().train(**asked)


def test_a_corpus_with_no_word_in_common_still_trains():
    project = new_project([{"text": "alpha", "label": "a"}, {"text": "beta", "label": "b"}])
    model = project.train(**THOROUGH)
    assert model.graph.nodes == {"Text": 2, "Topic": 0, "Word": 0}
    assert "lower min_texts" in model.warnings[-1]
    assert project.classify(["gamma"])[0].flags == ["no known word"]


def test_a_model_depends_on_neither_file_order_nor_other_trainings():
    records = made_up()
    records += [
        records[0] | {"id": "copy", "label": ""},
        records[1] | {"id": "x", "label": "birds"},
    ]
    first, second = new_project(records), new_project(records[::-1])
    first.train(**THOROUGH, seed=5)
    first.train(**THOROUGH)
    assert "1 text(s) occur under more than one label" in second.train(**THOROUGH).warnings[0]
    assert scores(first) == about(scores(second))
    assert scores(first) != about(scores(first, model=1))


def test_a_model_keeps_its_answers_and_old_ones_are_pruned(store, monkeypatch):
    monkeypatch.setattr("textkin_graphstore.corpus.history.REMOVALS_KEPT", 0)
    records = made_up()
    project = new_project(records)
    first = project.train(**QUICK)
    project.classify()
    before = scores(project)

    project.ingest(made_up(labelled=30))
    assert project.train(**QUICK).graph.id == first.graph.id
    project.ingest(made_up(60, seed=1), sync=True)
    assert project.train(**QUICK).graph.id != first.graph.id
    cold = read_classifier(store, project.name, 1)
    assert [p.scores for p in cold.answer([Question("", text) for text in PROBE])] == about(before)
    retired = "MATCH (t:RetiredText {project: $project}) RETURN count(t)"
    assert rows(project, retired)[0][0] > 80

    project.train(**QUICK)
    project.train(**QUICK)
    assert [model.number for model in project.status().models] == [3, 4, 5]
    assert rows(project, retired) == [[0]]
    assert rows(project, "MATCH (g:Graph {project: $project}) RETURN g.id = $graph") == [[True]]
    assert rows(project, "MATCH (:Label {project: $project})<-[r:PREDICTED]-() RETURN r") == []
    with pytest.raises(InputError, match="It has: 3, 4, 5"):
        project.classify(PROBE, model=1)


def test_an_interrupted_build_is_never_used_and_is_cleared_away(monkeypatch):
    project, write_edges = new_project(made_up()), hin.write_edges

    def interrupted(*arguments):
        write_edges(*arguments)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(hin, "write_edges", interrupted)
        project.train(**THOROUGH)
    assert project.status().models == []
    model = project.train(**THOROUGH)
    query = "MATCH (:Text {project: $project})-[r:USES|ABOUT]->() RETURN r.graph, count(*)"
    assert rows(project, query) == [[model.graph.id, sum(model.graph.edges.values())]]


def test_running_a_corrected_file_takes_its_changes_and_removes_no_text(tmp_path, caplog):
    project, out = new_project(), tmp_path / "out.csv"
    first = project.run(write_csv(tmp_path / "in.csv", made_up()), out, **QUICK)
    labelled = read_csv(out)
    assert [row["predicted_label"] for row in labelled] == [r["truth"] for r in made_up()]
    again = project.run(tmp_path / "in.csv", out, **QUICK)
    assert (again.ingest.unchanged, again.model.number) == (90, first.model.number)

    labelled[0]["label"] = ""
    labelled[1]["label"] = labelled[50]["label"] = "birds"
    labelled[89] |= {"id": "extra", "text": "one more owl"}
    write_csv(out, labelled)
    with pytest.raises(InputError, match="--force"):
        project.run(tmp_path / "in.csv", out, **QUICK)
    assert read_csv(out) == labelled

    report = Project().run(out, tmp_path / "next.csv", **QUICK)
    assert "also learnt from 1 text(s) and 0 label(s)" in caplog.text
    assert (report.ingest.new, report.ingest.updated, report.model.number) == (1, 3, 2)
    texts = stored(project)
    assert len(texts) == 91
    assert [texts[name][1] for name in ("n0", "n1", "n50", "n51")] == [
        [],
        ["birds"],
        ["birds"],
        [],
    ]

import pytest

from tests.corpus import QUICK, SUBJECTS, made_up, new_project
from textkin import InputError

BRIEF = {"options": {"entities": "none", "topics": 0, "self_training_rounds": 0}}


def accuracy(project, names):
    truth = [r | {"label": names.get(r["truth"], r["truth"])} for r in made_up(labelled=0, seed=1)]
    return project.evaluate(truth).accuracy.value


def test_names_and_descriptions_give_a_first_model(tmp_path):
    project, names = new_project(), {"fruit": "Q1", "tools": "hand_tools"}
    asked = {"Q1": "kinds of fruit", "hand_tools": None, "birds": ""}
    first = project.run(made_up(labelled=0), tmp_path / "o.csv", label_names=asked, **BRIEF).model
    assert (first.labelled, first.evaluation, first.calibration.texts) == (0, None, 0)
    assert "learnt from their names" in first.warnings[0]
    assert accuracy(project, names) > 0.9
    assert project.status().labelled == 0
    assert project.explain("a ripe pear").label == "Q1"

    # The names stay, and a label that has no text yet stays in the model.
    project.ingest([{"id": "n0", "label": "q1"}, {"id": "n1", "label": "hand_tools"}])
    project.labels.rename("birds", "wild birds")
    second = project.train(**BRIEF)
    assert second.labels == {"Q1": 1, "hand_tools": 1, "wild birds": 0}
    assert accuracy(project, names | {"birds": "wild birds"}) > 0.9

    # Birds are unlike all that is labelled, and yet they fit a label.
    project.ingest([r | {"label": names[r["truth"]]} for r in made_up(18) if r["truth"] in names])
    project.train(evaluate=False, **BRIEF)
    (bird,) = project.classify(["a heron and a wren"])
    assert (bird.labels, bird.flags, bird.novelty) == (["wild birds"], [], None)
    assert "'wild birds' has only a name" in project.audit().notes[-1]


def test_other_methods_say_that_they_cannot(caplog):
    project = new_project(made_up(labelled=0))
    with pytest.raises(InputError, match="--label-names needs --method hgat"):
        project.train(method="pathwalk", label_names=["never stored"])
    project.labels.add(SUBJECTS.keys())
    with pytest.raises(InputError, match="can learn from a name alone: birds, fruit, tools"):
        project.train(**QUICK)
    project.ingest(made_up(2))
    assert list(project.train(**QUICK).labels) == ["fruit", "tools"]
    assert "will not give these labels" in caplog.text


def test_names_are_checked_and_descriptions_kept():
    labels = new_project(made_up(3)).labels
    labels.add({"FRUIT": "sweet things"})
    labels.add(["fruit", "nuts"])
    assert labels.descriptions() == {"fruit": "sweet things", "nuts": ""}
    for wrong in (["a", " A"], [""], {"a": 1}, {"a": "x" * 2001}, 7):
        with pytest.raises(InputError):
            labels.add(wrong)
    assert "a" not in labels.list()

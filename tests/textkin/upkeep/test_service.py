"""Promoting and rolling back, and what is said of a new model beside the one in service."""

import pytest

from tests.corpus import QUICK, made_up, new_project
from textkin import InputError, Project, Projects
from textkin_schema.errors import StaleError


def answering(project):
    """Return the models behind a classification, an explanation and `$model`."""
    return {
        project.classify_to(None, ["a plum"]).model,
        project.explain("a plum").model,
        project.cypher("RETURN $model").rows[0][0],
    }


def test_a_promoted_model_answers_and_is_kept_until_it_is_deleted(trained, command, tmp_path):
    models, named = trained.models, ("--project", trained.name)
    with pytest.raises(InputError, match="no earlier model"):
        models.rollback()
    assert trained.train(**QUICK, seed=2).against is None
    assert answering(trained) == {2}
    assert "Model 1 is in service" in command("models", "rollback", *named)[1]
    for seed in (3, 4, 5, 6):
        assert trained.train(**QUICK, seed=seed).against.model == 1
    assert answering(trained) == {1}
    assert [(m.number, m.in_service, m.served) for m in models.list()] == [
        (1, True, True),
        (2, False, True),
        *((number, False, False) for number in (4, 5, 6)),
    ]
    assert "was in service" in command("models", *named)[1]

    assert "A rollback brings model 1" in command("models", "promote", "4", *named)[1]
    assert models.promote(6) == models.promote(6)
    for refused, fault in (
        (lambda: models.promote(3), "no model 3"),
        (lambda: models.delete(6, 5), "in service"),
    ):
        with pytest.raises(InputError, match=fault):
            refused()
    trained.backup(tmp_path / "backup")
    Projects().restore(tmp_path / "backup", replace=True)
    assert answering(Project(trained.name)) == {6}

    models.delete(4)
    assert models.rollback(6).model == 1
    with pytest.raises(StaleError):
        models.rollback(6)
    assert answering(trained) == {1}
    assert "now model 6" in command("models", "demote", *named)[1]
    assert [m.number for m in models.list()] == [1, 2, 5, 6]


def stone_or_not(record):
    if record["truth"] != "fruit":
        return record["truth"]
    return "stone" if {"plum", "cherry"} & set(record["text"].split()) else "fruit"


def test_the_parts_of_a_split_label_are_compared_as_one(command):
    project = new_project(records := made_up(120, 45))
    project.models.promote(project.train(**QUICK).number)
    project.ingest([one | {"label": stone_or_not(one)} for one in records[:75]], as_source=1)
    flags = ("--encoder", "none", "--set", "steps=30", "--set", "topics=0", "--entities", "none")
    said = command("train", "--project", project.name, *flags, "--set", "self_training_rounds=0")[1]
    assert "Model 1 stays in service" in said and "agree on 45 of 45" in said
    assert "On the 30 labelled texts that it has not learnt from, it gets 100.0%" in said
    assert "'fruit' has become 'fruit', 'stone'" in said
    assert {tuple(one.labels) for one in project.classify(model=2)} >= {("stone",), ("fruit",)}

    for truth in (stone_or_not, lambda record: record["truth"]):
        test = [{"text": one["text"], "label": truth(one)} for one in made_up(30, seed=5)]
        found = project.models.compare(2, 1, test)
        assert [(s.model, s.label, s.into) for s in found.splits] == [
            (1, "fruit", ["fruit", "stone"])
        ]
        assert (found.agreed, found.scores.only_right) == (30, (0, 0))


def test_a_new_kind_of_text_is_no_split(trained):
    jams = [f"plum and {word} jam, jar {n}" for n, word in enumerate(["pear", "apple"] * 4)]
    trained.ingest([{"text": text, "label": "jam"} for text in jams])
    trained.train(**QUICK)
    found = trained.models.compare(1, 2, ["plum jam in a jar"])
    assert (found.splits, found.disagreements[0].answers) == ([], (["fruit"], ["jam"]))


def test_no_rollback_leads_to_a_model_that_never_answered(trained):
    models = trained.models
    models.promote(1)
    for seed in (2, 3):
        trained.train(**QUICK, seed=seed)
    assert (models.demote().model, models.serving().previous) == (3, 1)
    trained.train(**QUICK, seed=4)
    assert [models.rollback().model for _ in range(2)] == [3, 1]

"""Backups that earlier releases wrote. Every later one must restore them, with the same answers."""

import json
from pathlib import Path

import pytest

from tests.snapshots import fresh_answers
from textkin import Project, Projects

FIXTURES = sorted((Path(__file__).parent.parent / "fixtures").glob("*.textkin"))


def test_there_is_a_fixture():
    assert FIXTURES


@pytest.mark.parametrize("backup", FIXTURES, ids=lambda path: path.stem)
def test_a_fixture_restores_with_its_texts_and_predictions(backup):
    expected = json.loads(backup.with_suffix(".json").read_text("utf-8"))
    info = Projects().restore(backup, replace=True)
    project = Project(info.project)
    try:
        texts = project.texts.list(limit=info.texts)
        assert {text.id: [text.text, text.labels] for text in texts} == expected["texts"]
        assert [model.method for model in project.models.list()] == [
            model["method"] for model in expected["models"]
        ]
        for model in expected["models"]:
            answers = fresh_answers(project, expected["questions"], model["number"])
            for answer, (labels, scores) in zip(answers, model["answers"], strict=True):
                assert answer.labels == labels
                assert answer.scores == pytest.approx(scores, abs=1e-4)
    finally:
        Projects().delete(info.project)

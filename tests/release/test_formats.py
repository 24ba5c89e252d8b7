"""Backups, exports and stores that releases wrote. Later ones must open them and answer alike."""

import subprocess
import sys

import pytest

from tests.release import runs
from tests.release.runs import FIXTURES, QUESTIONS, differences, load
from textkin import FastModel, Project, Projects
from textkin.client.remembering import renewed_defaults

#: The weights are stored, so only the rounding of one forward pass can differ between machines.
TOLERANCE = 1e-4
KILLED_MIGRATION = """
import os, sys
from textkin import Projects, Settings
from textkin_graphstore.corpus import sources, texts

texts.PAGE, steps = 10, iter([sources.close_rows, lambda *_: os._exit(137)])
sources.close_rows = lambda *arguments: next(steps)(*arguments)
Projects(settings=Settings(home=sys.argv[1])).list()
"""


def names(kind):
    found = sorted(path.stem for path in FIXTURES.glob(f"{kind}-*.json"))
    assert found, f"tests/fixtures holds no {kind}."
    return found


@pytest.mark.parametrize("name", names("backup"))
def test_a_backup_restores_with_its_texts_and_answers(name):
    expected = load(FIXTURES / f"{name}.json")
    info = Projects().restore(FIXTURES / f"{name}.textkin", replace=True)
    project = Project(info.project)
    try:
        texts = project.texts.list(limit=info.texts)
        assert {text.id: [text.text, text.labels] for text in texts} == expected["texts"]
        assert [model.method for model in project.models.list()] == [
            model["method"] for model in expected["models"]
        ]
        for model in expected["models"]:
            answers = project.classify(expected["questions"], model=model["number"])
            for answer, (labels, scores) in zip(answers, model["answers"], strict=True):
                assert answer.labels == labels
                assert answer.scores == pytest.approx(scores, abs=TOLERANCE)
            drift = project.drift([text.text for text in texts], model=model["number"])
            assert (drift.texts, drift.groups) == (len(texts), [])
    finally:
        Projects().delete(info.project)


def test_an_old_model_has_its_own_settings_and_a_retraining_has_todays_defaults(store):
    info = Projects().restore(FIXTURES / f"{names('backup')[0]}.textkin", replace=True)
    project = Project(info.project)
    try:
        models = {model.method: model for model in project.models.list()}
        for method in ("hgat", "hgat-paper"):
            own = models[method].recipe.settings()
            assert (own["edge_attention"], own["loss"]) == (False, "margin")
        assert not models["pathwalk"].recipe.network.ngrams
        later = [one.number for one in models.values() if one.number > models["hgat"].number]
        for number in later:
            project.models.unpin(number)
        project.models.delete(*later)
        renewed = renewed_defaults(store, project.name)
        assert (renewed["loss"], renewed["smoothing"]) == ("cross-entropy", None)
        # Its width was set by hand.
        assert "hidden" not in renewed
    finally:
        Projects().delete(info.project)


@pytest.mark.parametrize("name", names("export"))
def test_an_export_gives_its_answers(name):
    expected, model = load(FIXTURES / f"{name}.json"), FastModel(FIXTURES / name)
    assert model.labels == expected["labels"]
    assert model.predict(QUESTIONS) == expected["answers"]
    assert differences(model.scores(QUESTIONS[:-1]).tolist(), expected["scores"], TOLERANCE) == []


@pytest.fixture(scope="module", params=names("store"))
def old_store(request, tmp_path_factory):
    """Yield the settings of an unpacked store, and what its release found in it."""
    archive, home = FIXTURES / f"{request.param}.tar.xz", tmp_path_factory.mktemp("old-home")
    with runs.unpacked_store(archive, home) as settings:
        yield settings, load(FIXTURES / f"{request.param}.json")


@pytest.mark.slow
def test_a_store_keeps_its_texts_labels_predictions_models_and_jobs(old_store):
    settings, expected = old_store
    assert differences(runs.contents(settings), expected["contents"], TOLERANCE) == []


@pytest.mark.slow
def test_a_stores_models_give_their_answers(old_store):
    settings, expected = old_store
    assert differences(runs.model_answers(settings), expected["answers"], TOLERANCE) == []


@pytest.mark.slow
def test_a_stores_cancelled_classification_can_be_finished(old_store, tmp_path):
    settings, expected = old_store
    found = runs.retried_classification(settings, tmp_path)
    assert found["states"] == ["cancelled", "done"]
    assert differences(found, expected["classification"], TOLERANCE) == []


@pytest.mark.slow
def test_a_stores_interrupted_training_can_be_finished(old_store):
    """The training is today's, so only the sure answers are those of the release."""
    settings, expected = old_store
    found = runs.retried_training(settings)
    assert found["states"] == ["failed", "done"]
    released = expected["training"]
    assert found["models"][0] == released["models"][0]
    assert [seed for seed, _ in found["models"]] == [seed for seed, _ in released["models"]]
    pairs = zip(found["answers"], released["answers"], strict=True)
    sure = [(ours[0], old[0]) for ours, old in pairs if max(old[1].values(), default=0) > 0.8]
    assert sure and all(ours == old for ours, old in sure)


@pytest.mark.slow
def test_a_migration_that_dies_halfway_goes_on_with_the_next_command(tmp_path):
    name = names("store")[0]
    with runs.unpacked_store(FIXTURES / f"{name}.tar.xz", tmp_path) as settings:
        assert subprocess.call([sys.executable, "-c", KILLED_MIGRATION, tmp_path]) == 137
        expected = load(FIXTURES / f"{name}.json")["contents"]
        assert differences(runs.contents(settings), expected, TOLERANCE) == []
        for found in Projects(settings=settings).list():
            status = Project(found.name, settings=settings).status()
            assert [(s.rows, s.labelled) for s in status.sources] == [
                (status.texts, status.labelled)
            ]

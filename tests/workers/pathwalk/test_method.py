"""`--method pathwalk` through the verbs."""

import logging
import re
from itertools import product

import numpy as np
import pytest

from tests.corpus import EXAMPLES, made_up, new_project, read_csv, rows, write_csv
from tests.models.pathwalk.walks import quick
from tests.snapshots import fresh_answers
from textkin import Jobs, Project, Projects, Settings
from textkin.client.verbs import Verbs
from textkin_graphstore.model import checkpoints
from textkin_models.pathwalk.model import CUT_SHORT
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.keys import uid

RECORDS, NEW = made_up(90, 60), made_up(30, 30, seed=1)
FAILED_JOBS = "MATCH (j:Job {project: $project, state: 'failed'}) RETURN j.id"
CHECKPOINTS = "MATCH (c:Checkpoint {project: $project}) RETURN c.epoch, c.uid"


def scores(project, texts, model=None):
    answers = fresh_answers(project, texts, model)
    return np.array([[score for _, score in sorted(a.scores.items())] for a in answers])


@pytest.fixture(scope="module")
def trained():
    project = new_project(RECORDS)
    return project, project.train(**quick())


def test_run_labels_a_file_and_cross_validates(tmp_path):
    report = new_project().run(
        write_csv(tmp_path / "a.csv", RECORDS),
        tmp_path / "a.labelled.csv",
        **quick() | {"evaluate": True},
    )
    written = read_csv(tmp_path / "a.labelled.csv")[60:]
    assert np.mean([row["predicted_label"] == row["truth"] for row in written]) > 0.9
    assert report.model.evaluation.accuracy.value > 0.8


def test_few_labels_get_a_warning_that_points_to_hgat(trained):
    assert any("--method hgat" in warning for warning in trained[1].warnings)


def test_odd_texts_get_an_answer_or_an_abstention(trained):
    texts = ["apple", "zzqx vrrp .", "owl " * 10_000, "?!", "the pear"]
    one, unknown, long, empty, usual = trained[0].classify(texts)
    assert (one.labels, one.flags) == (["fruit"], [])
    assert unknown.flags == ["no known word"]
    assert (long.labels, long.flags) == (["birds"], [CUT_SHORT])
    assert empty.abstained and usual.labels == ["fruit"]


def test_an_answer_is_the_same_alone_and_after_more_training(trained):
    project, model = trained
    texts = ["my old saw", *(f"{record['text']} " * 3 for record in NEW)]
    alone = scores(project, texts[:1], model.number)
    project.ingest([{"id": "n70", "text": RECORDS[70]["text"], "label": "tools"}])
    assert project.train(**quick()).graph.id == model.graph.id
    project.ingest([{"id": "more", "text": "my new old big saw"}])
    assert project.train(**quick()).graph.id != model.graph.id
    np.testing.assert_allclose(scores(project, texts, model.number)[:1], alone, atol=1e-5)


def test_a_restored_model_gives_the_same_answers(tmp_path):
    project, texts = new_project(RECORDS), [record["text"] for record in NEW]
    project.train(**quick())
    before = scores(project, texts)
    project.backup(tmp_path / "backup")
    Projects().restore(tmp_path / "backup", replace=True)
    np.testing.assert_allclose(scores(project, texts), before, atol=1e-5)


def test_a_stored_text_whose_words_no_label_has_is_flagged():
    project = new_project([*RECORDS, {"id": "odd", "text": "zzqx vrrp"}])
    project.train(**quick())
    assert [a.id for a in project.classify() if a.flags == ["no known word"]] == ["odd"]


def test_the_papers_preset_stops_by_a_dev_file():
    small = {"width": 16, "hidden": 16, "epochs": 6, "least_steps": 10, "max_length": 1000}
    project = new_project(RECORDS)
    model = project.train(method="pathwalk-paper", options=small, dev=NEW[:9], evaluate=False)
    assert (model.labelled, model.recipe.network.simplices) == (60, (1, 2, 3, 4))
    figures = project.evaluate(NEW)
    assert figures.accuracy.value > 0.8
    assert figures.seen_in_training == 9


def test_several_labels():
    pairs = product(made_up(12, 12), made_up(12, 12, seed=2))
    records = [
        {"text": f"{a['text']} {b['text']}", "labels": sorted({a["label"], b["label"]})}
        for a, b in pairs
    ]
    project = new_project(records)
    project.train(**quick(least_steps=20))
    both, one = project.classify(["apple pear plum the owl crow wren", "saw drill rasp a clamp"])
    assert (sorted(both.labels), one.labels) == (["birds", "fruit"], ["tools"])


@pytest.mark.parametrize("retry", [True, False])
def test_a_training_that_was_cut_off_goes_on_to_the_same_model(monkeypatch, caplog, retry):
    project, save, saved = new_project(RECORDS), checkpoints.save_checkpoint, []
    settings, texts = quick(epochs=4, patience=0), [record["text"] for record in NEW]

    def save_and_fail_once(*arguments):
        save(*arguments)
        saved.append(arguments[4])
        if saved == [1, 2]:
            raise TextkinError("The power went.")

    monkeypatch.setattr(checkpoints, "save_checkpoint", save_and_fail_once)
    with pytest.raises(TextkinError, match="power"):
        project.train(**settings)
    assert [epoch for epoch, _ in rows(project, CHECKPOINTS)] == [2]
    with caplog.at_level(logging.INFO, "textkin"):
        if retry:
            Jobs().retry(rows(project, FAILED_JOBS)[0][0])
        else:
            project.train(**settings)
    assert saved == [1, 2, 3, 4] and "after epoch 2" in caplog.text
    assert rows(project, CHECKPOINTS) == []
    whole = new_project(RECORDS)
    whole.train(**settings)
    np.testing.assert_array_equal(scores(project, texts), scores(whole, texts))


def test_a_failed_jobs_checkpoint_is_deleted_when_no_retry_comes(store, monkeypatch):
    project = new_project(RECORDS)
    with pytest.raises(InputError, match="No word occurs 999 times"):
        project.train(**quick(min_count=999))
    [[job]] = rows(project, FAILED_JOBS)
    checkpoints.save_checkpoint(store, project.name, job, "hash", 1, {"a": np.ones(3)})
    checkpoints.prune_checkpoints(store, project.name)
    [[_, node]] = rows(project, CHECKPOINTS)
    assert checkpoints.take_checkpoint(store, project.name, job, "another hash") is None
    monkeypatch.setattr(checkpoints, "HOURS_KEPT", -1)
    checkpoints.prune_checkpoints(store, project.name)
    assert rows(project, CHECKPOINTS) == []
    assert not store.read(
        "MATCH (c:Textkin {uid: $uid}) RETURN c", uid=uid("chunk", node, "state", 0)
    )


@pytest.mark.parametrize("source", ["corpus", "encoder"])
def test_word_vectors_can_start_from_a_source(source, store, tiny_encoder):
    project, texts = new_project(RECORDS), [record["text"] for record in NEW]
    encoder = tiny_encoder if source == "encoder" else None
    model = project.train(**quick(word_vectors=source), encoder=encoder)
    assert (model.encoder is not None) == (source == "encoder")
    with Verbs(store, project.name).retrain({}) as job:
        assert job.stored().options.encoder == model.encoder
    assert project.evaluate(NEW).accuracy.value > 0.9
    project.train(**quick())
    assert np.abs(scores(project, texts, 1) - scores(project, texts, 2)).max() > 1e-4


def test_wrong_settings_and_a_model_too_large_are_refused(trained):
    with pytest.raises(InputError, match="some of 1, 2, 3 and 4"):
        trained[0].train(**quick(simplices="2,5"))
    with pytest.raises(InputError, match="needs an encoder"):
        trained[0].train(**quick(word_vectors="encoder"), encoder="none")
    with pytest.raises(InputError, match=r"needs about 1\.\d GB"):
        Project(trained[0].name, settings=Settings(memory_gb=0.5)).train(**quick())


def test_the_manuals_queries_run(trained):
    manual = (EXAMPLES.parent / "docs" / "pathwalk.md").read_text("utf-8")
    queries = re.findall(r"```cypher\n(.*?)```", manual, re.S)
    assert queries
    for query in queries:
        assert trained[0].cypher(query).rows, query

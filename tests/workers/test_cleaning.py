"""Wrapped texts go through the store as they came, and every method reads their messages."""

import random

import numpy as np
import pytest

from tests.corpus import QUICK, made_up, new_project, rows, stored
from tests.mails import amid_talk, as_html, as_mail, dressed
from tests.models.pathwalk.walks import quick
from tests.models.training import answers, train_on
from tests.rounding import about
from tests.snapshots import fresh_answers
from textkin import FastModel
from textkin.cli.summaries.advice import of_explanation
from textkin.cli.summaries.reports import of_model
from textkin_graphstore.corpus.caches import all_vectors
from textkin_schema.keys import body_digest

BARE, NEW = made_up(60), made_up(6, seed=1)
MAILS = dressed(BARE)
ASKED = dressed(NEW, lambda text, chance: as_html(as_mail(text, chance)))


@pytest.fixture
def encoded(tiny_encoder):
    return QUICK | {"encoder": tiny_encoder}


def scores(found):
    return [answer.scores for answer in found]


@pytest.mark.parametrize("method", ["hgat", "fast", "pathwalk"])
def test_mails_give_the_model_of_their_bare_messages(encoded, method):
    project, how = new_project(MAILS), {"hgat": encoded, "fast": QUICK}.get(method, quick())
    how = how | {"method": method, "evaluate": False}
    model, found = project.train(**how), project.classify(ASKED)
    assert scores(found) == about(scores(answers(train_on(BARE, **how), NEW)))
    assert scores(found) == about(scores(answers(train_on(MAILS, **how), ASKED)))
    assert [answer.text for answer in found] == [record["text"] for record in ASKED]
    assert stored(project)["n0"][0] == MAILS[0]["text"]

    assert "recurring lines in 60 text(s)" in next(of_model(model))
    explained = project.explain(ASKED[0]["text"])
    assert explained.read == NEW[0]["text"]
    assert f"The model read: {NEW[0]['text']}" in of_explanation(explained)
    assert project.explain("a plum").read is None
    assert project.classify(["<p>&nbsp;</p>"])[0].abstained


def test_a_model_with_no_cleaning_keeps_its_answers_beside_one_with_it(encoded):
    project, long = new_project(MAILS), "plum " * 200
    plain = project.train(**encoded | {"options": QUICK["options"] | {"clean": False}})
    before = project.classify([ASKED[0]["text"], MAILS[0]["text"], long])
    assert (plain.set_aside, project.explain(ASKED[0]["text"]).read) == ({}, None)
    assert project.train(**encoded).graph.id != plain.graph.id
    assert fresh_answers(project, [answer.text for answer in before], 1) == about(before)
    assert "cut short by the encoder" in before[2].flags


def test_long_texts_are_read_to_their_end(encoded):
    project = new_project(dressed(made_up(60, labelled=30), amid_talk))
    assert project.train(**encoded).set_aside == {"asides": 60}
    found = project.classify(dressed(NEW, amid_talk, seed=1))
    assert [answer.labels for answer in found] == [[record["truth"]] for record in NEW]

    project = new_project(BARE)
    project.train(**encoded)
    start = "the old one. " * 50
    ends = ("robin owl crow. ", "apple pear plum. ")
    found = project.classify([*(start + end * 60 for end in ends), "robin owl crow. " * 2000])
    assert [answer.labels for answer in found] == [["birds"], ["fruit"], ["birds"]]
    assert ["cut short by the encoder" in answer.flags for answer in found] == [False, False, True]


def test_an_export_cleans_alike_and_holds_no_recurring_line(tmp_path):
    project = new_project(MAILS)
    project.train(method="fast", **QUICK)
    project.models.export(tmp_path / "model")
    model, texts = FastModel(tmp_path / "model"), [record["text"] for record in ASKED]
    np.testing.assert_array_equal(model.scores(texts), model.scores([r["text"] for r in NEW]))
    assert model.predict(texts) == [answer.labels for answer in project.classify(texts)]
    content = b"".join(path.read_bytes() for path in (tmp_path / "model").iterdir()).lower()
    assert b"plum" in content and b"okafor" not in content and b"person" not in content


def test_an_audit_and_a_test_file_know_a_message_in_another_wrapping(encoded):
    again = {"id": "again", "text": as_html(BARE[0]["text"]), "label": "tools"}
    project = new_project([*MAILS, again])
    project.train(**encoded)
    (conflict,) = [group for group in project.audit().duplicates if group.conflict]
    assert {"n0", "again"} <= {text.id for text in conflict.texts}
    suggested = project.suggest(3).texts
    assert (
        [one.text for one in suggested] == [stored(project)[one.id][0] for one in suggested] != []
    )
    assert project.evaluate(dressed(BARE[:6], seed=1)).seen_in_training == 6


def test_deleting_a_text_deletes_what_was_read_of_it(store, encoded):
    secret, chance = "xyzzy plugh plum", random.Random(0)
    project = new_project([*MAILS, {"id": "gone", "text": as_mail(secret, chance)}])
    project.ingest([{"id": "bare", "text": BARE[0]["text"]}])
    project.train(**encoded)
    project.train(**quick())
    (vectors,) = all_vectors(store, project.name)
    digests = np.array([body_digest(secret), body_digest(BARE[0]["text"])])
    counted = "MATCH (t:Token {word: 'plum'})<--(:Token {word: 'plugh'}) RETURN count(t)"
    assert (vectors.present(digests).tolist(), rows(project, counted)) == ([True, True], [[1]])

    project.texts.delete("gone", "bare")
    # The bare text's vector still serves the mail that has the same message.
    assert (vectors.present(digests).tolist(), rows(project, counted)) == ([False, True], [[0]])
    assert fresh_answers(project, [MAILS[0]["text"]], 1)[0].labels == ["fruit"]

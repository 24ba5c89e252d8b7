"""The encoder follows the texts' languages, unless a user has chosen one."""

import pytest

from benchmarks.requests_abroad import REQUESTS
from tests.corpus import EXAMPLES, QUICK, new_project, read_csv
from textkin.client.remembering import last_description
from textkin_graphstore.model import trained
from textkin_models.encoder.candidates import FOR_ENGLISH, FOR_MANY_LANGUAGES
from textkin_models.text.language import ENGLISH_ENCODER
from textkin_schema.options.abstain import UNREAD_LANGUAGE

GERMAN = [text for texts in REQUESTS.values() for text in texts[:3]]
BRIEF = {"evaluate": False, "options": QUICK["options"]}


def unread(project, texts):
    return [UNREAD_LANGUAGE in answer.flags for answer in project.classify(texts)]


@pytest.mark.slow
def test_a_language_that_arrives_later_is_served(monkeypatch):
    monkeypatch.delenv("TEXTKIN_ENCODERS")
    project = new_project(read_csv(EXAMPLES / "tickets.csv")[:150])
    asked = [GERMAN[-1], "Nid yw fy ngherdyn wedi cyrraedd eto, helpwch fi", "Where is my parcel?"]
    assert project.train(**BRIEF).encoder.name in FOR_ENGLISH
    assert unread(project, asked) == [True, True, False]

    project.ingest([{"id": f"de{n}", "text": text} for n, text in enumerate(GERMAN[:6])])
    assert project.train(**BRIEF).encoder.name == FOR_MANY_LANGUAGES[0]
    assert unread(project, asked) == [False, True, False]

    project.train(**BRIEF, encoder=ENGLISH_ENCODER)
    assert project.train(**BRIEF).encoder.name == ENGLISH_ENCODER


def test_a_corpus_is_not_flagged_for_its_own_main_language():
    records = [
        {"text": text, "label": label} for label, own in REQUESTS.items() for text in own[:3]
    ]
    project = new_project(records)
    project.train(**BRIEF, encoder=ENGLISH_ENCODER)
    assert unread(project, ["Meine Rechnung stimmt nicht", "Где мой заказ?"]) == [False, True]


def test_an_earlier_releases_default_encoder_is_not_taken_for_a_choice(store, monkeypatch):
    project = new_project(read_csv(EXAMPLES / "tickets.csv")[:60])
    released = project.train(**BRIEF).model_copy(update={"description": None})
    monkeypatch.setattr(trained, "list_models", lambda *_: [released])
    assert last_description(store, project.name).encoder is None

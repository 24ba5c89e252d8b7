"""What a corpus teaches: which lines recur, and where a long text makes its point."""

import random

import pytest

from tests.corpus import made_up
from tests.mails import DISCLAIMER, amid_talk, as_html, as_mail, dressed
from textkin_models.cleaning.cleaner import Cleaner
from textkin_models.standalone import corpus_of
from textkin_schema.cleaning import WINDOW_BREAK
from textkin_schema.keys import normalise

RECORDS = made_up(120, labelled=30)
BARE = [record["text"] for record in RECORDS]


def cleaned(records):
    texts, labels = ([record.get(name) for record in records] for name in ("text", "label"))
    corpus = corpus_of(texts, labels, clean=True)
    return list(corpus.bodies(corpus.uids)), corpus


def share_equal(found, wanted):
    return sum(one == other for one, other in zip(found, wanted, strict=True)) / len(wanted)


@pytest.mark.parametrize("seed", range(3))
def test_mails_are_read_as_their_messages_in_any_language(seed):
    mails = dressed(RECORDS, seed=seed)
    bodies, corpus = cleaned(mails)
    assert bodies == BARE
    assert corpus.digests.tolist() == cleaned(RECORDS)[1].digests.tolist()
    quoting = sum("wrote:" in mail["text"] for mail in mails)
    assert corpus.cleaning.set_aside == {"lines": 120, "quotes": quoting}

    read, chance = Cleaner(corpus.cleaning).read, random.Random(9)
    assert {read(as_html(as_mail("a new plum", chance))) for _ in range(20)} == {"a new plum"}
    assert read(DISCLAIMER) == normalise(DISCLAIMER)


def test_a_mail_on_one_line_loses_its_recurring_sentences():
    def flat(text, chance):
        name = chance.choice(["Ann", "Bo", "Cy"])
        return f"Hi {name}, {text}. Yours ever, {name} Lee. {normalise(DISCLAIMER)}"

    assert cleaned(dressed(RECORDS, flat))[0] == [f"{text}." for text in BARE]


@pytest.mark.parametrize("senders", [5, 60])
def test_a_request_that_many_send_in_the_same_words_stays(senders):
    asked = "Please cancel my order"
    signed = [{"text": f"Hello\n{asked}\nHezký den,\nMr A{n} of Firm B{n}"} for n in range(senders)]
    records = [*dressed([*RECORDS, *[{"text": asked}] * senders]), *signed]
    assert set(cleaned(records)[0][120:]) == {asked}


def test_a_form_loses_its_headings_and_keeps_the_values_that_tell():
    forms = [
        {"text": f"Shelf: {r['truth']}\nWhat happened:\n{r['text']}\nReference: {90210 + n}"}
        for n, r in enumerate(RECORDS)
    ]
    assert cleaned(forms)[0] == [f"{record['truth']} {record['text']}" for record in RECORDS]


def test_a_sentence_that_a_few_short_texts_share_stays():
    texts = [f"{text}. Thank you." if n % 10 == 0 else text for n, text in enumerate(BARE)]
    bodies, corpus = cleaned([{"text": text} for text in texts])
    assert (bodies, corpus.cleaning.set_aside) == (texts, {})


def test_the_order_of_the_texts_does_not_matter():
    records = dressed(dressed(RECORDS, amid_talk))
    assert cleaned(records)[1].cleaning == cleaned(records[::-1])[1].cleaning


@pytest.mark.parametrize("every", [1, 4, 29])
def test_the_point_of_a_long_text_is_found_anywhere(every):
    long = dressed(RECORDS, amid_talk)
    bodies, corpus = cleaned([(RECORDS, long)[n % every == 0][n] for n in range(120)])
    assert share_equal([body.rstrip(".") for body in bodies], BARE) > 0.95
    new = made_up(30, seed=1)
    found = [Cleaner(corpus.cleaning).read(one["text"]) for one in dressed(new, amid_talk, 1)]
    assert share_equal(found, [f"{one['text']}." for one in new]) > 0.9


@pytest.mark.parametrize("labelled", [0, 30])
def test_long_texts_that_keep_to_their_subject_are_read_whole(labelled):
    chance, polite = random.Random(0), ["many", "warm", "kind", "thanks", "wishes", "soon", "bye"]
    records = made_up(60, labelled)
    for number, record in enumerate(records):
        said = [r["text"] for r in made_up(75, seed=number) if r["truth"] == record["truth"]]
        record["text"] = ". ".join([*said, " ".join(chance.sample(polite, 5))])
    bodies, _ = cleaned(records)
    assert [body.replace(f"{WINDOW_BREAK} ", "") for body in bodies] == [r["text"] for r in records]
    assert all(WINDOW_BREAK in body for body in bodies)

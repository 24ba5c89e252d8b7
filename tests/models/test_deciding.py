"""The words that decide, for a made-up model whose every answer is known."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from tests.corpus import QUICK, made_up
from tests.models.training import train_on
from textkin_models.deciding import WordRemoval
from textkin_models.text.tokens import token_spans, tokenize
from textkin_schema.payloads import Question
from textkin_schema.rows import Prediction

WEIGHTS = {"charged": 0.2, "twice": 0.25, "the": 0.06, "parcel": -0.2, "not": -0.3, "扣款": 0.3}


def answer(text):
    tokens = set(tokenize(text))
    score = 0.4 + sum(WEIGHTS.get(token, 0) for token in tokens)
    scores = {"billing": score, "other": 1 - score} if tokens else {}
    labels = sorted(scores, key=scores.get)[-1:]
    return Prediction(id="", text=text, labels=labels, scores=scores)


def decided(text, asked=None):
    def answers(texts):
        if asked is not None:
            asked.extend(texts)
        return list(map(answer, texts))

    return WordRemoval(answer(text), "billing", answers).decided(text)


@pytest.mark.parametrize(
    ("text", "summary"),
    [
        ("Charged, CHARGED!", 'billing (60%) because of "charged": without that word, nothing is'),
        ("the card was charged", 'billing (66%) because of "charged": without that word, it would'),
        ("charged twice", 'billing (85%) because of "twice": without that word, the score would'),
        ("I was charged twice", 'billing (85%) because of "twice" and "charged": without them, it'),
        ("my parcel", 'not billing (20%) because of "parcel": without that word, the score would'),
        ("not charged", 'not billing (30%) because of "not": without that word, it would be bill'),
        ("the sofa", "not billing (46%), and no single word decides that."),
        ("重复扣款了", 'billing (70%) because of "复扣": without that word, it would be other'),
    ],
)
def test_the_sentence_names_the_fewest_words_that_decide(text, summary):
    assert decided(text).summary.startswith(f"This is {summary}")


def test_a_word_goes_wherever_it_stands_and_all_else_stays():
    asked = []
    decided("Can’t pay.\nCAN'T re\N{SOFT HYPHEN}pay😀now", asked)
    assert asked[:4] == [
        " pay.\n re\N{SOFT HYPHEN}pay😀now",
        "Can’t .\nCAN'T re\N{SOFT HYPHEN}pay😀now",
        "Can’t pay.\nCAN'T 😀now",
        "Can’t pay.\nCAN'T re\N{SOFT HYPHEN}pay now",
    ]


@given(st.text("aß É'’-.1😀我的はカก\n\N{COMBINING ACUTE ACCENT}"))
def test_the_words_that_can_be_taken_out_are_the_models_tokens(text):
    assert [token for token, _, _ in token_spans(text)] == tokenize(text)


@pytest.mark.parametrize("length", [60, 300, 5000])
@pytest.mark.parametrize("place", [0, 0.4, 1])
def test_a_long_texts_word_is_found_with_few_variants(length, place):
    words, asked = [f"w{number}" for number in range(length)], []
    words.insert(int(place * length), "charged")
    found = decided(" ".join(words), asked)
    assert (found.deciding_words, found.words[0].effect) == (["charged"], pytest.approx(0.2))
    assert len(asked) < 75


def test_variants_do_not_sway_each_other_where_a_batch_shares_a_graph():
    options = {"entities": "none", "steps": 20, "hidden": 16, "topics": 3, "joint": True}
    model = train_on(made_up(), **QUICK | {"options": options}, method="hgat-paper")
    found = model.explain(Question("", "pear plum owl"))
    for one in found.words:
        (without,) = model.classify(["pear plum owl".replace(one.word, "")])
        lost = found.prediction.scores[found.label] - without.scores[found.label]
        assert one.effect == pytest.approx(lost, abs=1e-6)


def test_a_word_is_placed_where_it_was_read_and_not_where_it_was_set_aside():
    written = "<p>😀 I was\r\nCHARGED, charged twice</p>\n> On Monday you were charged once"
    removal = WordRemoval(
        answer("😀 I was CHARGED, charged twice"), "billing", lambda texts: list(map(answer, texts))
    )
    spans = {one.word: one.spans for one in removal.decided(written).words}
    assert [written[start:end] for start, end in spans["charged"]] == ["CHARGED", "charged"]
    assert spans["twice"] == [(written.index("twice"), written.index("</p>"))]

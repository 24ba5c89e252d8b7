import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax

from textkin_models.encoder.tuning import choose_examples
from textkin_models.fast.student import Distiller, Student, grams_of
from textkin_models.text.vocabulary import Vocabulary

WORDS = ["payment", "payments", "refund", "parcel", "parcels", "courier", "the", "invoice"]
TEXTS = [[a, "the", b] for group in (WORDS[:3], WORDS[3:6]) for a in group for b in group]
BODIES = list(map(" ".join, TEXTS))
SCORES = np.repeat([[0.9, 0.1], [0.1, 0.9]], 9, axis=0).astype(np.float32)
# No text has "invoice", but it means what "payment" and "refund" do.
MEANINGS = np.array([[1], [1], [1], [-1], [-1], [-1], [0], [1]], np.float32)


def distilled(scores=SCORES, multi_label=False):
    counts = Vocabulary(WORDS, np.empty(0)).counts(TEXTS)
    return Distiller.of(WORDS, counts, MEANINGS).fit(np.arange(len(TEXTS)), scores, multi_label)


STUDENT = distilled()
texts = st.lists(st.lists(st.sampled_from([*WORDS, "payer", "x", "🙂"]), max_size=5), max_size=6)


def test_it_is_as_sure_as_its_teacher():
    assert STUDENT.score(BODIES)[0] == pytest.approx(SCORES, abs=0.04)


def test_several_labels_need_not_sum_to_one():
    scores = np.column_stack([SCORES[:, 0], np.full(18, 0.8, np.float32)])
    assert distilled(scores, True).score(BODIES)[0] == pytest.approx(scores, abs=0.05)


def test_spelling_and_meaning_speak_for_words_that_no_text_has():
    scores, flags, _ = STUDENT.score(["invoice", "prepayment", "parcelled"])
    unknown = flags["no known word"]
    assert scores.argmax(axis=1).tolist() == [0, 0, 1] and scores.max(axis=1).min() > 0.53
    assert unknown.tolist() == [False, True, True]


@given(texts)
def test_a_batch_gets_what_the_formula_gives_each_text_alone(batch):
    student = Student.from_arrays(STUDENT.to_arrays())

    def plainly(tokens):
        total, squares = np.zeros(2), 0
        for token in tokens:
            if token in WORDS:
                weight, logits = (a[WORDS.index(token)] for a in (STUDENT.word_weights, own))
            else:
                rows = [STUDENT.grams.index(g) for g in grams_of(token) if g in STUDENT.grams]
                weight = STUDENT.word_weights.max()
                logits = STUDENT.gram_logits[rows].sum(axis=0) / len(grams_of(token)) ** 0.5
            total, squares = total + weight * logits, squares + weight**2
        return softmax(total / (squares or 1) ** 0.5 + STUDENT.bias)

    own, expected = STUDENT.word_logits, np.empty((len(batch), 2))
    for row, tokens in enumerate(batch):
        expected[row] = plainly(tokens)
    assert student.score(list(map(" ".join, batch)))[0] == pytest.approx(expected, abs=1e-5)


def test_an_encoder_is_taught_the_labels_and_the_surer_half_of_each_class():
    known, sure = np.eye(2, dtype=bool), np.linspace(0.51, 0.99, 10)
    scores = np.column_stack([np.append(sure, 1 - sure), np.append(1 - sure, sure)])
    rows, targets, draws = choose_examples(known, scores, False, seed=0)
    assert sorted(rows) == [*range(5, 10), *range(15, 20)]
    assert targets.argmax(axis=1).tolist() == [0, 1, *(rows >= 10)]
    assert np.bincount(draws).tolist() == [3, 3, *[1] * 10]

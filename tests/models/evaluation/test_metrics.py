from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from textkin_models.evaluation import metrics
from textkin_models.evaluation.validation import FOLDS, NEVER, OutOfFold, assign_folds, hold_back
from textkin_schema.examples import Examples, Text


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([*"abcd", None])), min_size=1))
def test_figures_equal_scikit_learns(pairs):
    figures = metrics.evaluate(Counter(((t,), (g,) if g else ()) for t, g in pairs))
    truth, guesses = [t for t, _ in pairs], [g or "none" for _, g in pairs]
    names = sorted(set(truth))
    assert figures.accuracy.value == pytest.approx(accuracy_score(truth, guesses))
    assert figures.macro_f1.value == pytest.approx(
        f1_score(truth, guesses, labels=names, average="macro")
    )
    expected = precision_recall_fscore_support(truth, guesses, labels=names, zero_division=0)
    actual = [(c.precision.value, c.recall.value, c.f1, c.texts) for c in figures.classes]
    np.testing.assert_allclose(actual, np.transpose(expected))
    assert sum(c.texts for c in figures.confusions) == sum(t != g for t, g in pairs)


def test_intervals():
    a, b = ("a",), ("b",)
    figures = metrics.evaluate({(a, a): 40, (a, b): 10, (b, b): 40, (b, a): 10})
    # Wilson's interval for 80 of 100.
    assert (figures.accuracy.low, figures.accuracy.high) == pytest.approx(
        (0.7112, 0.8666), abs=1e-4
    )
    assert (figures.macro_f1.low, figures.macro_f1.high) == pytest.approx((0.72, 0.88), abs=0.015)


def examples_of(bodies, classes):
    return Examples([Text(str(body)) for body in bodies], np.eye(4, dtype=bool)[classes])


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(0, 9), st.floats(0.01, 0.9))
def test_texts_set_aside_keep_copies_together_and_every_class_in_training(bodies, seed, share):
    bodies = np.array(bodies)
    classes = bodies % 4
    folds = assign_folds(examples_of(bodies, classes), seed)
    held = hold_back(examples_of(bodies, classes), share, seed)
    for aside in [held, *(folds == fold for fold in range(FOLDS))]:
        assert not set(bodies[aside]) & set(bodies[~aside])
        assert set(classes[~aside]) == set(classes)
    assert all(len(set(bodies[classes == c])) == 1 for c in classes[folds == NEVER])
    for c in set(classes[folds != NEVER]):
        size, taken = (len(set(bodies[(classes == c) & part])) for part in (True, held))
        assert taken >= 1 and abs(taken - share * size) < 1


def test_each_text_is_scored_once_by_a_model_that_has_not_seen_it():
    times_held = np.zeros(20)

    def fit_and_score(held, title):
        times_held[held] += 1
        return np.tile([0.7, 0.1, 0.1, 0.1], (held.sum(), 1))

    scored = OutOfFold.of(examples_of(range(20), np.arange(20) % 2), fit_and_score, 0)
    assert (times_held == 1).all()
    assert scored.evaluate(scored.chosen(False, True), "abcd", False).accuracy.value == 0.5


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_figures_of_several_labels_equal_scikit_learns(seed):
    classes, chosen = np.random.default_rng(seed).random((2, 30, 4)) < 0.4
    classes[:4] |= np.eye(4, dtype=bool)
    figures = metrics.evaluate(metrics.count_outcomes(classes, chosen, "abcd"), multi_label=True)
    several = figures.multi_label
    micro = several.micro_precision, several.micro_recall, several.micro_f1.value
    macro = several.macro_precision, several.macro_recall, figures.macro_f1.value
    for average, ours in (("micro", micro), ("macro", macro)):
        theirs = precision_recall_fscore_support(classes, chosen, average=average, zero_division=0)
        assert ours == pytest.approx(theirs[:3])
    assert figures.accuracy.value == pytest.approx(accuracy_score(classes, chosen))
    assert several.empty == pytest.approx((~chosen.any(axis=1)).mean())

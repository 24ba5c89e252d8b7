from collections import Counter

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from textkin.models import metrics
from textkin.models.validation import FOLDS, NEVER, assign_folds, cross_validate
from textkin.schema.arrays import Labelled


@given(st.lists(st.tuples(st.sampled_from("abc"), st.sampled_from([*"abcd", None])), min_size=1))
def test_figures_equal_scikit_learns(pairs):
    figures = metrics.evaluate(Counter(pairs))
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
    figures = metrics.evaluate({("a", "a"): 40, ("a", "b"): 10, ("b", "b"): 40, ("b", "a"): 10})
    # Wilson's interval for 80 of 100.
    assert (figures.accuracy.low, figures.accuracy.high) == pytest.approx(
        (0.7112, 0.8666), abs=1e-4
    )
    assert (figures.macro_f1.low, figures.macro_f1.high) == pytest.approx((0.72, 0.88), abs=0.015)


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(0, 9))
def test_folds_keep_copies_together_and_every_class_in_training(bodies, seed):
    bodies = np.array(bodies)
    classes = bodies % 4
    folds = assign_folds(classes, bodies, seed)
    assert all(len(set(folds[bodies == body])) == 1 for body in bodies)
    for fold in range(FOLDS):
        assert set(classes[folds != fold]) == set(classes)
    assert all(len(set(bodies[classes == c])) == 1 for c in classes[folds == NEVER])


def test_held_out_labels_never_reach_training():
    classes = np.arange(20) % 2
    labelled = Labelled(np.arange(100, 120), np.eye(2, dtype=bool)[classes])
    scored = []

    def fit_and_score(training, held_out, title):
        assert sorted([*training.nodes, *held_out]) == list(range(100, 120))
        scored.extend(held_out)
        return np.tile([0.9, 0.1], (len(held_out), 1))

    figures = cross_validate(labelled, "ab", fit_and_score, np.eye(2)[classes], 0)
    assert sorted(scored) == list(range(100, 120))
    assert (figures.accuracy.value, figures.baseline_accuracy.value) == (0.5, 1)

from collections import Counter

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from sklearn.metrics import accuracy_score, f1_score, precision_recall_fscore_support

from textkin_models.evaluation import metrics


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


def test_weights_count_as_repeats_do_but_leave_the_interval_wider():
    a, b = ("a",), ("b",)
    weighted = metrics.evaluate(
        {(a, a): 40, (a, b): 10, (b, b): 20, (b, a): 30}, False, {"a": 3, "b": 1}
    )
    repeated = metrics.evaluate({(a, a): 120, (a, b): 30, (b, b): 20, (b, a): 30})
    for ours, theirs in zip(weighted.classes, repeated.classes, strict=True):
        assert (ours.precision.value, ours.f1) == pytest.approx((theirs.precision.value, theirs.f1))
    assert weighted.accuracy.value == pytest.approx(0.7)
    assert weighted.accuracy.low < metrics.share(70, 100).low
    assert weighted.weighted and weighted.notes and not repeated.notes


def test_a_class_that_was_never_held_out_is_listed_and_counts_as_the_smallest_do():
    outcomes = {((name,), (guess,)): 2 for name in "bcd" for guess in (name, "x")}
    figures = metrics.evaluate(outcomes | {(("a",), ("a",)): 50}, False, dict.fromkeys("abcde", 1))
    assert [one.texts for one in figures.classes] == [50, 4, 4, 4, 0]
    assert figures.macro_f1.value == pytest.approx((1 + 4 * 2 / 3) / 5)
    assert figures.macro_f1.low < 0.5 and figures.macro_f1.high > 0.85


@settings(max_examples=10)
@given(st.integers(0, 999))
def test_figures_of_several_labels_equal_scikit_learns(seed):
    classes, chosen = np.random.default_rng(seed).random((2, 30, 4)) < 0.4
    classes[np.arange(30), np.arange(30) % 4] = True
    figures = metrics.evaluate(metrics.count_outcomes(classes, chosen, "abcd"), multi_label=True)
    several = figures.multi_label
    micro = several.micro_precision, several.micro_recall, several.micro_f1.value
    macro = several.macro_precision, several.macro_recall, figures.macro_f1.value
    for average, ours in (("micro", micro), ("macro", macro)):
        theirs = precision_recall_fscore_support(classes, chosen, average=average, zero_division=0)
        assert ours == pytest.approx(theirs[:3])
    assert figures.accuracy.value == pytest.approx(accuracy_score(classes, chosen))
    assert several.empty == pytest.approx((~chosen.any(axis=1)).mean())
    wrong = Counter()
    for one in figures.confusions:
        wrong[one.predicted] += one.texts
    assert [wrong[name] for name in "abcd"] == (chosen & ~classes).sum(axis=0).tolist()

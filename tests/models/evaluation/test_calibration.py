import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, softmax

from textkin import InputError
from textkin_models.evaluation.calibration import (
    HeldOut,
    calibrate,
    calibrated,
    offsets_for,
    threshold_for,
)
from textkin_models.evaluation.metrics import calibration_error
from textkin_models.evaluation.multilabel import decide
from textkin_schema.options.abstain import AbstainOptions

NAMES, EVEN, FORTY_EACH = ["a", "b", "c"], np.full(3, 1 / 3), np.full(3, 40)


def drawn(count, seed, shares=EVEN, sureness=1.0):
    """At sureness 1, the scores are the true chances if the classes are even."""
    random = np.random.default_rng(seed)
    classes = random.choice(3, count, p=shares)[:, None] == np.arange(3)
    seen = 1.5 * classes + random.normal(size=classes.shape)
    return HeldOut(softmax(1.5 * sureness * seen, axis=1), classes)


def answers(held, found):
    scores = calibrated(held.scores, found, False)
    return scores.max(axis=1), scores.argmax(axis=1) == held.classes.argmax(axis=1)


@pytest.mark.parametrize("sureness", [0.4, 1, 3])
def test_the_scale_undoes_a_wrong_temperature(sureness):
    held, new = (drawn(3000, seed, sureness=sureness) for seed in (0, 1))
    found = calibrate(held, new.scores, NAMES, None).calibration
    assert found.scale == pytest.approx(1 / sureness, rel=0.15)
    assert calibration_error(*answers(new, found)) < 0.035


def test_the_calibration_error_is_the_weighted_gap_of_each_bin():
    scores, right = np.array([0.9, 0.9, 0.9, 0.2]), np.array([True, False, False, True])
    assert calibration_error(scores, right) == pytest.approx((3 * (0.9 - 1 / 3) + 0.8) / 4)


def test_uneven_classes_are_found_and_corrected_for():
    shares = [0.75, 0.2, 0.05]
    new = drawn(4000, 1, shares)
    found = calibrate(None, new.scores, NAMES, FORTY_EACH).calibration
    assert list(found.shares.values()) == pytest.approx(shares, abs=0.06)
    assert found.texts == 0
    assert answers(new, found)[1].mean() > answers(new, None)[1].mean() + 0.05


def test_even_classes_and_small_samples_are_left_alone():
    even = calibrate(None, drawn(4000, 1).scores, NAMES, FORTY_EACH).calibration
    assert even.offsets == [0, 0, 0]
    assert calibrate(None, drawn(30, 1, [1, 0, 0]).scores, NAMES, FORTY_EACH).calibration is None


def test_a_class_that_few_labels_taught_badly_is_not_taken_for_a_rare_one():
    new = drawn(4000, 1)
    biased = new.scores * [1, 1, 0.3]
    biased /= biased.sum(axis=1, keepdims=True)
    few, many = (
        calibrate(None, biased, NAMES, np.full(3, size)).calibration.offsets for size in (5, 40)
    )
    assert few == [0, 0, 0]
    assert many[2] < 0 < many[0]


@pytest.mark.parametrize(
    ("sizes", "kept"), [([40, 40, 2], 0.85), ([200, 10, 10], 0.4), ([900, 900, 900], 0.85)]
)
def test_the_median_class_decides_how_much_is_corrected(sizes, kept):
    estimated = np.array([1, 0, -1])
    assert offsets_for(np.exp(estimated), np.array(sizes)) == pytest.approx(kept * estimated)


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 60), st.integers(1, 60))
def test_fewer_labels_never_earn_a_larger_correction(seed, size, more):
    scores = drawn(300, seed, np.random.default_rng(seed).dirichlet(np.ones(3))).scores
    few, many = (
        calibrate(None, scores, NAMES, np.full(3, each)).calibration.offsets
        for each in (size, size + more)
    )
    assert (np.abs(few) <= np.abs(many) + 1e-9).all()


@pytest.mark.parametrize("target", [0.85, 0.9, 0.95])
def test_the_line_keeps_its_promise_when_the_model_is_surer_than_its_folds(target):
    new = drawn(6000, 1, sureness=3)
    found = calibrate(drawn(1500, 0, sureness=1.5), new.scores, NAMES, None)
    best, right = answers(new, found.calibration)
    kept = best >= threshold_for(AbstainOptions(target_precision=target), found.precisions)
    assert right[kept].mean() == pytest.approx(target, abs=0.03)


def test_a_few_right_answers_do_not_promise_certainty():
    classes = np.eye(3, dtype=bool).repeat(4, axis=0)
    found = calibrate(HeldOut(softmax(2.0 * classes, axis=1), classes), np.empty(0), NAMES, None)
    with pytest.raises(InputError, match=r"cannot reach a precision of 0\.99\b"):
        threshold_for(AbstainOptions(target_precision=0.99), found.precisions)
    assert threshold_for(AbstainOptions(target_precision=0.5), found.precisions) == 0
    assert (
        threshold_for(AbstainOptions(target_precision=0.5, min_score=0.7), found.precisions) == 0.7
    )


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(4, 80))
def test_calibration_never_changes_which_labels_pass(seed, count):
    random = np.random.default_rng(seed)
    classes = random.random((count, 3)) < 0.4
    scores, thresholds = expit(random.normal(size=(count, 3)) + classes), random.random(3)
    found = calibrate(HeldOut(scores, classes), np.empty(0), NAMES, None, thresholds)
    after = calibrated(scores, found.calibration, True)
    assert (decide(after, found.thresholds, True) == decide(scores, thresholds, True)).all()
    assert (np.diff(found.precisions[0]) > 0).all()

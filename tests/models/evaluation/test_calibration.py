"""Scores, junk, class shares and the promised precision, on simulated networks."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.special import expit, ndtr, softmax

from textkin import InputError
from textkin_models.evaluation.answering import Answering
from textkin_models.evaluation.calibration import HeldOut, calibrate, calibrated
from textkin_models.evaluation.metrics import calibration_error
from textkin_models.evaluation.multilabel import decide
from textkin_models.evaluation.shares import correct_shares
from textkin_schema.examples import Scored
from textkin_schema.options.abstain import UNREAD_LANGUAGE, AbstainOptions

NAMES, EVEN, FORTY_EACH = ["a", "b", "c"], np.full(3, 1 / 3), np.full(3, 40)


def drawn(count, seed, shares=EVEN, sureness=1.0, junk=0.0, gap=1.5):
    """At sureness 1, the scores are the true chances of a text that is no junk, in even classes."""
    random = np.random.default_rng(seed)
    is_junk = random.random(count) < junk
    classes = (random.choice(3, count, p=shares)[:, None] == np.arange(3)) & ~is_junk[:, None]
    seen = gap * classes + random.normal(size=classes.shape)
    novelty = ndtr(random.normal(size=count) + 2 * is_junk)
    return Scored(softmax(gap * sureness * seen, axis=1), {}, novelty), classes


def model_of(held, unlabelled, of_folds=None):
    folds = HeldOut.of_one_model(*held, of_folds or unlabelled, None)
    found = calibrate(folds, unlabelled, NAMES, None)
    return Answering(NAMES, found.calibration, None, found.precisions)


def answers(model, scored, classes, target=None):
    """Return the given labels' scores, whether they are right, and their columns."""
    scores, chosen = model.decided(scored, at_least_one=True)
    if target:
        chosen &= scores >= model.needed(AbstainOptions(target_precision=target)).by_class
    return scores[chosen], classes[chosen], np.nonzero(chosen)[1]


@pytest.mark.parametrize("sureness", [0.4, 1, 3])
def test_the_scale_undoes_a_wrong_temperature(sureness):
    held, new = (drawn(3000, seed, sureness=sureness) for seed in (0, 1))
    model = model_of(held, new[0])
    assert model.calibration.scale == pytest.approx(1 / sureness, rel=0.15)
    assert calibration_error(*answers(model, *new)[:2]) < 0.035


def test_the_calibration_error_is_the_weighted_gap_of_each_bin():
    scores, right = np.array([0.9, 0.9, 0.9, 0.2]), np.array([True, False, False, True])
    assert calibration_error(scores, right) == pytest.approx((3 * (0.9 - 1 / 3) + 0.8) / 4)


@pytest.mark.parametrize("junk", [0, 0.1, 0.3])
def test_junk_is_found_with_no_example_of_it_and_counted_in_the_scores(junk):
    model = model_of(drawn(1000, 0), drawn(3000, 1, junk=junk)[0])
    assert model.calibration.junk_share.value == pytest.approx(junk, abs=0.04)
    assert calibration_error(*answers(model, *drawn(5000, 2, junk=junk))[:2]) < 0.04


@pytest.mark.parametrize("held_out", [0, 200])
def test_a_far_or_unread_text_scores_low_although_the_corpus_had_none(held_out):
    model = model_of(drawn(held_out, 0), drawn(1000, 1)[0])
    sure, unread = np.tile([0.96, 0.02, 0.02], (3, 1)), np.array([False, False, True])
    scored = Scored(sure, {UNREAD_LANGUAGE: unread}, np.array([0.4, 1, 0.4]))
    usual, far, foreign = model.decided(scored, True)[0].max(axis=1)
    assert usual > 0.9 and far < 0.35 and foreign < 0.35


def test_uneven_classes_are_found_and_corrected_for():
    shares = [0.75, 0.2, 0.05]
    (scores, _, _), classes = drawn(4000, 1, shares)
    found = correct_shares(scores, FORTY_EACH)
    assert found.shares == pytest.approx(shares, abs=0.07)
    before, after = (
        classes[decide(s, None, True)].mean() for s in (scores, scores * np.exp(found.offsets))
    )
    assert after > before + 0.05


def test_the_correction_gives_up_no_rare_class():
    (scores, _, _), classes = drawn(6000, 1, [0.6, 0.37, 0.03], gap=1.2)
    found, rare = correct_shares(scores, FORTY_EACH), classes[:, 2]
    spared, plain = (
        np.mean((scores[rare] * factors).argmax(axis=1) == 2)
        for factors in (np.exp(found.offsets), found.weights)
    )
    assert spared > 0.5 and spared > plain + 0.05


def test_even_classes_are_left_alone():
    assert not correct_shares(drawn(4000, 1)[0].scores, FORTY_EACH).offsets.any()


def test_a_class_that_few_labels_taught_badly_is_not_taken_for_a_rare_one():
    biased = drawn(4000, 1)[0].scores * [1, 1, 0.3]
    biased /= biased.sum(axis=1, keepdims=True)
    few, many = (correct_shares(biased, np.full(3, size)).offsets for size in (5, 40))
    assert not few.any()
    assert many[2] < 0 < many[0]


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(1, 60), st.integers(1, 60))
def test_fewer_labels_never_earn_a_larger_correction(seed, size, more):
    scores = drawn(300, seed, np.random.default_rng(seed).dirichlet(np.ones(3)))[0].scores
    few, many = (correct_shares(scores, np.full(3, each)).weights for each in (size, size + more))
    assert (np.abs(np.log(few)) <= np.abs(np.log(many)) + 1e-9).all()


@pytest.mark.parametrize("target", [0.85, 0.9, 0.95])
def test_the_promise_is_kept_when_the_model_is_surer_than_its_folds(target):
    new, of_folds = drawn(6000, 1, sureness=3), drawn(6000, 1, sureness=1.5)[0]
    model = model_of(drawn(1500, 0, sureness=1.5), new[0], of_folds)
    assert target <= answers(model, *new, target)[1].mean() < target + 0.05


def test_the_promise_is_kept_nine_times_in_ten_with_few_labels_and_junk():
    kept, routed, new = [], [], drawn(4000, 99, junk=0.15, gap=2.2)
    for seed in range(20):
        model = model_of(drawn(150, seed, gap=2.2), drawn(800, 50 + seed, junk=0.15, gap=2.2)[0])
        right = answers(model, *new, 0.9)[1]
        kept.append(right.mean() >= 0.9)
        routed.append(len(right) / 4000)
    assert sum(kept) >= 18 and np.mean(routed) > 0.35


def test_a_class_that_would_fall_far_under_the_target_needs_a_higher_score():
    def with_decoys(count, seed):
        """The network gives the rare class, at middling scores, to texts of another."""
        (scores, flags, novelty), classes = drawn(count, seed, [0.48, 0.48, 0.04], gap=3)
        scores[np.flatnonzero(classes[:, 0])[: count // 40]] = [0.08, 0.02, 0.9]
        return Scored(scores, flags, novelty), classes

    model = model_of(with_decoys(1500, 0), with_decoys(3000, 1)[0])
    scores, right, columns = answers(model, *with_decoys(6000, 2))
    needed = model.needed(AbstainOptions(target_precision=0.9))
    assert list(model.report(1, AbstainOptions(target_precision=0.9)).raised) == ["c"]
    assert right[(columns == 2) & (scores >= needed.common)].mean() < 0.7
    assert right[(columns == 2) & (scores >= needed.by_class[2])].mean() > 0.8


def test_a_few_right_answers_do_not_promise_certainty():
    classes = np.eye(3, dtype=bool).repeat(4, axis=0)
    scored = Scored(softmax(2.0 * classes, axis=1), {})
    model = model_of((scored, classes), scored)
    with pytest.raises(InputError, match=r"cannot promise .* 0\.99\b.* label about [\d,]+ more"):
        model.needed(AbstainOptions(target_precision=0.99))
    assert model.needed(AbstainOptions(target_precision=0.5)).common == 0
    assert model.needed(AbstainOptions(target_precision=0.5, min_score=0.7)).common == 0.7


@settings(max_examples=25)
@given(st.integers(0, 10**6), st.integers(4, 80))
def test_calibration_never_changes_which_labels_pass(seed, count):
    random = np.random.default_rng(seed)
    classes = random.random((count, 3)) < 0.4
    scored, thresholds = (
        Scored(expit(random.normal(size=(count, 3)) + classes), {}),
        random.random(3),
    )
    found = calibrate(
        HeldOut.of_one_model(scored, classes, scored, None), None, NAMES, None, thresholds
    )
    after = calibrated(scored.scores, found.calibration, True)
    assert (decide(after, found.thresholds, True) == decide(scored.scores, thresholds, True)).all()
    assert (np.diff(found.precisions[0]) > 0).all()

"""Folds, near-copies, and the baseline."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from sklearn.linear_model import LogisticRegression

from textkin_models.evaluation.baseline import Baseline, Regression, Setting
from textkin_models.evaluation.logits import blend
from textkin_models.evaluation.validation import Folds, OutOfFold, hold_back, select
from textkin_models.text.copies import near_copies
from textkin_schema.examples import Examples, Scored, Text


def examples_of(bodies, classes):
    return Examples([Text(str(body)) for body in bodies], np.eye(4, dtype=bool)[classes])


def folds_of(classes):
    return Folds.of(examples_of(range(len(classes)), classes), 0)


def with_scores(folds, scores):
    return OutOfFold.of(folds, lambda held, title: Scored(scores[held], {}))


@given(st.lists(st.integers(0, 30), min_size=1), st.integers(0, 9), st.floats(0.01, 0.9))
def test_texts_set_aside_keep_copies_together_and_every_class_in_training(bodies, seed, share):
    bodies = np.array(bodies)
    classes = bodies % 4
    folds = Folds.of(examples_of(bodies, classes), seed)
    held = hold_back(examples_of(bodies, classes), share, seed)
    for aside in [held, *(folds.masks() if folds else [])]:
        assert not set(bodies[aside]) & set(bodies[~aside])
        assert set(classes[~aside]) == set(classes)
    spare = [c for c in set(classes) if len(set(bodies[classes == c])) > 1]
    assert (folds is None) == (len(spare) < 2)
    if folds:
        assert (folds.scored == np.isin(classes, spare)).all()
        assert sorted(bodies[folds.counted]) == sorted(set(bodies[folds.scored]))
    for c in spare:
        size, taken = (len(set(bodies[(classes == c) & part])) for part in (True, held))
        assert taken >= 1 and abs(taken - share * size) < 1


def test_each_text_is_scored_once_by_a_model_that_has_not_seen_it():
    times_held = np.zeros(20)

    def fit_and_score(held, title):
        times_held[held] += 1
        return Scored(np.tile([0.7, 0.1, 0.1, 0.1], (held.sum() + 5, 1)), {})

    scored = OutOfFold.of(folds_of(np.arange(20) % 2), fit_and_score)
    assert (times_held == 1).all()
    assert scored.classes[scored.chosen(False, True)].mean() == 0.5
    assert scored.unlabelled_scores.shape == (3, 5, 4)


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("My transfer failed (ref 48213)", "my transfer failed (ref A-77B)", True),
        ("Order 17 is late", "Order 90210 is late!", True),
        (
            "Anna here, the parcel that I ordered never came",
            "Omar here, the parcel that I ordered never came",
            True,
        ),
        ("我的订单 123 还没有到", "我的订单 456 还没有到", True),
        ("Where is my card", "Where is my refund", False),
        ("404", "500", False),
    ],
)
def test_near_copies_differ_in_a_number_or_a_name(one, other, same):
    groups = near_copies([one, other, "apples", "pears", "plums", "figs"])
    assert (groups[0] == groups[1]) == same
    assert len(set(groups)) == 6 - same


def test_a_form_around_every_text_does_not_make_them_copies():
    form = "Dear support team, please see below for what I need. Kind regards and many thanks: "
    assert len(set(near_copies([form + word for word in ("apple", "pear", "saw", "owl")]))) == 4


def test_a_fold_is_scored_under_a_choice_that_never_saw_it():
    folds = folds_of(np.arange(30) % 2)
    truth, first = folds.examples.classes.astype(float), folds.masks()[0][:, None]
    # The second candidate is right in the first fold alone, and wins only with that fold's labels.
    candidates = [with_scores(folds, scores) for scores in (0 * truth, first * truth)]
    best, chosen = select(candidates, lambda rows: int(candidates[1].scores[rows].any()))
    assert best == 1 and not chosen.scores.any()


@pytest.mark.parametrize("present", [[0, 2], [0, 1, 3]])
def test_the_regression_scores_as_scikit_learn_does(present):
    vectors, classes = np.random.default_rng(0).normal(size=(30, 5)), np.resize(present, 30)
    ours = Regression.fit(vectors, np.eye(4, dtype=bool)[classes], False, Setting(1, False))
    scaled = (vectors - vectors.mean(axis=0)) / np.sqrt(vectors.var(axis=0).sum())
    theirs = LogisticRegression().fit(scaled, classes).predict_proba(scaled)
    assert ours.scores(vectors, False)[:, present] == pytest.approx(theirs, abs=1e-4)


def uneven_baseline():
    classes = np.repeat(np.arange(4), [90, 18, 6, 6])
    vectors = 0.3 * np.eye(4, 50)[classes] + np.random.default_rng(0).normal(0, 0.05, (120, 50))
    return Baseline.tuned(folds_of(classes), vectors, False)


def test_the_baseline_is_tuned_for_uneven_classes():
    tried = uneven_baseline().out_of_fold
    assert ((tried.chosen(False, True) & tried.classes).sum(0) >= 0.8 * tried.classes.sum(0)).all()


@pytest.mark.parametrize(("mistakes", "blended"), [(0, False), (2, False), (40, True)])
def test_the_regression_joins_in_only_if_it_is_clearly_better(mistakes, blended):
    baseline = uneven_baseline()
    folds = baseline.out_of_fold.folds
    scores = softmax(3.0 * folds.examples.classes, axis=1)
    scores[:mistakes] = scores[-1]
    share, _, answers = baseline.blend_with(with_scores(folds, scores))
    assert (share > 0) == blended
    assert answers.classes[answers.chosen(False, True)].mean() > 0.95


def test_a_chain_of_small_edits_does_not_join_unlike_texts():
    words = [first + second for first in "abcdefgh" for second in "abcdefgh"]
    groups = near_copies([" ".join(words[start : start + 10]) for start in range(50)])
    assert np.bincount(groups).max() == 2


def test_calibration_gets_one_blend_although_the_folds_chose_differently():
    baseline = uneven_baseline()
    folds = baseline.out_of_fold.folds
    scores = softmax(3.0 * folds.examples.classes, axis=1)
    # Without its own mistakes, the first fold sees no reason to blend.
    scores[np.flatnonzero(first := folds.masks()[0])[:20]] = scores[-1]
    share, final, nested = baseline.blend_with(with_scores(folds, scores))
    assert share > 0 and nested.scores[first] == pytest.approx(scores[first], abs=1e-5)
    assert final.scores == pytest.approx(blend(scores, baseline.at_setting.scores, share, False))

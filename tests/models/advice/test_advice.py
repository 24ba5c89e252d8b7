"""The arithmetic of suggestions, audits and a start from names, on clusters of points."""

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from textkin_models.advice import auditing, suggesting
from textkin_models.hgat import naming


def clusters(sizes, seed=0):
    """Points at unit length, each cluster around an axis of its own; and their clusters."""
    own = np.repeat(np.arange(len(sizes)), sizes)
    points = np.eye(16)[own] + 0.08 * np.random.default_rng(seed).normal(size=(len(own), 16))
    return (points / np.linalg.norm(points, axis=1, keepdims=True)).astype(np.float32), own


@settings(max_examples=30)
@given(st.integers(1, 40), st.integers(1, 60), st.integers(0, 5), st.booleans())
def test_picks_are_distinct_and_as_many_as_can_be(size, count, labelled, alike):
    points, _ = clusters([size], size)
    points[:] = points[0] if alike else points
    picks, sizes = suggesting.pick(points, points[:labelled], None, count)
    assert len(set(picks)) == len(picks) == len(sizes) == min(size, count)
    assert sizes.min() >= 1


def test_picks_go_where_no_label_is():
    points, own = clusters([100, 100, 100])
    labelled = np.eye(16, dtype=np.float32)[:2]
    picks, sizes = suggesting.pick(points, labelled, None, 1)
    assert own[picks].tolist() == [2]
    assert sizes.tolist() == [100]


def test_each_pick_stands_for_the_texts_around_it():
    points, own = clusters([60, 40, 20])
    picks, sizes = suggesting.pick(points, points[:0], None, 6)
    found = suggesting.clusters(points, picks, sizes)
    assert [set(own[rows]) for rows in found] == [{own[pick]} for pick in picks]
    assert [rows[0] for rows in found] == picks.tolist()


def test_picks_lean_to_doubt():
    points, own = clusters([200, 200])
    scores = np.where(own[:, None] == 1, [0.55, 0.45], [0.99, 0.01])
    picks, _ = suggesting.pick(points, points[:0], suggesting.doubts(scores, None), 20)
    assert (own[picks] == 1).sum() > 12


def test_with_several_labels_doubt_is_nearness_to_a_threshold():
    scores, thresholds = np.array([[0.9, 0.9], [0.9, 0.32], [0.1, 0.0]]), np.array([0.5, 0.3])
    assert suggesting.doubts(scores, thresholds).argmax() == 1


def test_a_name_that_is_somewhat_off_still_finds_its_texts():
    points, own = clusters([100, 100, 100])
    anchors = np.eye(16)[:3] + 0.6 * np.eye(16)[[1, 2, 0]] + np.eye(16)[5]
    rows, classes = naming.pseudo_label_examples(points, anchors, np.array([0, 10, 20]), seed=0)
    assert classes.sum(axis=0).tolist() == [40, 20, 0]
    assert (classes.argmax(axis=1) == own[rows]).all()


def test_only_far_texts_that_are_alike_make_a_group():
    points, own = clusters([50, 30, 10, 3])
    novelty = np.array([0.3, 0.99, 0.99, 0.99])[own]
    groups = auditing.stray_groups(points, novelty)
    assert [(set(own[rows]), len(rows)) for rows in groups] == [({1}, 30), ({2}, 10)]


def test_a_missing_label_counts_only_where_texts_can_have_several():
    scores, classes = np.array([[0.7, 0.9]]), np.array([[True, False]])
    assert auditing.label_scores(scores, classes, False).tolist() == [0.7]
    assert auditing.label_scores(scores, classes, True).round(6).tolist() == [0.1]

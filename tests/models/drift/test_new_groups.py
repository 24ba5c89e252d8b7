"""The scan for new groups, on clusters of points."""

import numpy as np
import pytest

from tests.models.advice.test_advice import clusters
from textkin_models.drift.new_groups import Scan


def groups(before, now, labelled=(10, 10, 10), seed=0):
    """Return the clusters and the size of each new group, given the clusters' sizes."""
    (old, _), (new, own), (marks, classes) = (
        clusters(sizes, 3 * seed + n) for n, sizes in enumerate((before, now, labelled))
    )
    order = np.random.default_rng(seed).permutation(len(new) + len(old))
    found = Scan(np.vstack([new, old])[order], order < len(new), marks, classes).new_groups()
    return [(set(own[order[rows]].tolist()), len(rows)) for rows in found]


def test_each_new_cluster_is_one_group():
    assert groups([200] * 3, [90, 90, 90, 25, 12]) == [({3}, 25), ({4}, 12)]


def test_a_batch_that_is_all_new_is_one_group():
    assert groups([100] * 3, [0, 0, 0, 80]) == [({3}, 80)]


def test_a_batch_like_the_rest_seldom_has_a_group():
    assert sum(bool(groups([60, 60, 60, 15], [40, 40, 40, 10], seed=n)) for n in range(20)) <= 1


@pytest.mark.parametrize("labelled", [(10, 10, 10, 10), (30, 30, 30, 3)])
def test_a_surge_that_a_label_covers_is_not_new(labelled):
    before, now = [200, 200, 200, 2], [80, 80, 80, 60]
    assert groups(before, now) == [({3}, 60)]
    assert groups(before, now, labelled) == []


def test_too_few_texts_are_no_group():
    assert groups([200] * 3, [10, 10, 10, 4]) == []
    assert groups([2, 2, 2], [1]) == []

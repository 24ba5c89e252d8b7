"""Communities and their names, on clusters of points and on made-up texts."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.models.advice.test_advice import clusters
from textkin_models.advice.communities import Communities
from textkin_models.advice.phrases import UNNAMED, Phrases, name_from

NO_NAMES = np.empty((0, 16), np.float32)


def parts(found, own):
    """List the clusters that each community holds."""
    return sorted(sorted(set(own[found == n].tolist())) for n in set(found.tolist()) - {-1})


@pytest.mark.parametrize("count", [None, 4])
def test_clear_communities_are_found_whether_or_not_their_number_is_given(count):
    points, own = clusters([80, 60, 40, 30])
    assert parts(Communities(points).split(count), own) == [[0], [1], [2], [3]]


@pytest.mark.filterwarnings("error")
@settings(max_examples=25)
@given(st.integers(1, 30), st.none() | st.integers(1, 40), st.sampled_from([None, 0, 1]))
def test_there_are_as_many_communities_as_can_be(size, count, all_at):
    points, _ = clusters([size], size)
    points[:] = points if all_at is None else all_at * points[0]
    found = Communities(points).split(count)
    assert len(found) == size and set(found) == set(range(found.max() + 1))
    assert found.max() < (1 if all_at is not None else count or size)


def test_only_novel_communities_with_no_label_are_uncovered():
    points, own = clusters([90, 90, 90, 60])
    labelled = (np.arange(len(own)) % 3 == 0) & (own == 0)
    novelty = np.array([0.9, 0.5, 0.95, 0.95])[own[~labelled]]
    communities = Communities(points)
    assert parts(communities.uncovered(labelled, novelty, NO_NAMES), own) == [[2], [3]]
    assert parts(communities.uncovered(labelled, None, NO_NAMES), own) == [[1], [2], [3]]


def test_a_group_that_came_after_the_model_is_uncovered_until_it_has_a_name():
    points, own = clusters([90, 90, 40])
    labelled = (np.arange(len(own)) % 3 == 0) & (own < 2)
    known = labelled, np.full((~labelled).sum(), 0.5)
    communities, names = Communities(points), np.eye(16, dtype=np.float32)
    assert parts(communities.uncovered(*known, NO_NAMES), own) == []
    found = communities.uncovered(*known, (0.8 * names[[0]] + 0.6 * names[[2]]), [own == 2])
    assert parts(found, own) == [[2]] and (found >= 0).sum() == 40
    assert parts(communities.uncovered(*known, names[[2]], [own == 2]), own) == []
    assert parts(communities.uncovered(*known, NO_NAMES, [own == 1]), own) == []


def test_a_name_covers_the_community_that_it_is_near():
    points, own = clusters([60, 60, 60])
    name = np.eye(16, dtype=np.float32)[[1]] + np.eye(16, dtype=np.float32)[[9]]
    found = Communities(points).uncovered(np.zeros(len(own), bool), None, name / 2**0.5)
    assert parts(found, own) == [[0], [2]]


def test_phrases_tell_a_group_apart_and_do_not_repeat_themselves():
    group = ["The card was stolen. Pin code, please", "my pin code and stolen cards"] * 5
    others = [f"the card has a fee of {n} pounds" for n in range(30)]
    phrases = Phrases.of([*group, "a purse", *others])
    telling = phrases.telling(np.arange(11))
    assert telling[0] == "pin code" and sum("stolen" in phrase for phrase in telling) == 1
    assert not {"card", "purse", "stolen pin", "please"} & set(telling)
    assert phrases.telling(np.array([10])) == []
    apt = phrases.telling(
        np.arange(11), lambda some: np.array([p == "stolen" for p in some], float)
    )
    assert apt[:2] == ["stolen", "pin code"]


def test_a_script_without_spaces_gets_no_phrase_that_it_did_not_write():
    bodies = ["信用卡丢了", "我的信用卡被盗"] * 3 + ["快递还没到"] * 6
    telling = Phrases.of(bodies).telling(np.arange(6))
    assert telling and all(phrase in bodies[0] + bodies[1] for phrase in telling)


def test_a_name_is_short_and_not_taken():
    assert name_from(["pin code"]) == "pin code"
    assert name_from(["fee", "atm", "cash"]) == "fee & atm"
    assert name_from(["fee", "atm", "cash"], {"fee & atm"}) == "fee & atm & cash"
    assert name_from([], {UNNAMED, f"{UNNAMED} 2"}) == f"{UNNAMED} 3"

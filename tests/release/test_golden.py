"""Trainings give the answers that were last recorded, so that none changes by accident.

After a change that is meant, run `python scripts/make_fixtures.py golden`.
"""

from statistics import fmean

import pytest

from tests.release import runs
from tests.release.runs import FIXTURES, differences, load

METHODS = load(FIXTURES / "golden-methods.json")
TICKETS = load(FIXTURES / "golden-tickets.json")


@pytest.mark.parametrize("method", METHODS)
def test_a_method_gives_its_released_scores(method, tmp_path):
    found = runs.method_run(method, tmp_path)
    assert differences(found, METHODS[method], runs.training_tolerance(method)) == []


@pytest.fixture(scope="module")
def tickets(tmp_path_factory):
    return runs.tickets_runs(tmp_path_factory.mktemp("tickets"))


def changed_labels(found, expected):
    """Return the released score of each ticket that now has another label."""
    assert list(found) == list(expected)
    return {key: score for key, (label, score) in expected.items() if found[key][0] != label}


def score_gaps(found, expected):
    return [abs(found[key][1] - score) for key, (_, score) in expected.items()]


def test_the_default_run_gives_the_tickets_their_released_labels(tickets):
    """Most CPUs give the very same labels, but the test cannot ask for that.

    Self-training cuts a ranking of 480 scores. Where rounding moves a text across the cut, the
    rest of the training goes as with another seed, and about 30 unsure labels change.
    """
    found, expected = tickets["default"], TICKETS["default"]
    changed = changed_labels(found, expected)
    assert len(changed) <= 48, changed
    assert max(changed.values(), default=0) < 0.85, changed
    assert fmean(score_gaps(found, expected)) < 0.08


def test_without_self_training_the_tickets_get_their_released_scores(tickets):
    """Other CPUs move a score by under 0.002. Another seed changes 65 labels."""
    found, expected = tickets["without self-training"], TICKETS["without self-training"]
    changed = changed_labels(found, expected)
    # Rounding may break a near tie the other way.
    assert len(changed) <= 2, changed
    assert max(score_gaps(found, expected)) < 0.02

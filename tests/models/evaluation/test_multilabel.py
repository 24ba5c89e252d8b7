import numpy as np
import pytest
import torch

from textkin_models.evaluation.multilabel import decide, micro_f1, tune_thresholds
from textkin_models.optimisation import margin_loss


def test_the_margin_loss_is_eq_13():
    scores = torch.tensor([[0.95, 0.05], [0.6, 0.5]])
    losses = margin_loss(scores.logit(), torch.tensor([[1.0, 0], [1, 0]]))
    assert losses.tolist() == pytest.approx([0, 0.3**2 + 0.25 * 0.4**2])


def test_at_least_one_fills_only_empty_answers():
    scores, thresholds = np.array([[0.2, 0.4], [0.6, 0.7], [0.55, 0.58]]), np.array([0.5, 0.6])
    assert decide(scores, thresholds, False).tolist() == [[0, 0], [1, 1], [1, 0]]
    assert decide(scores, thresholds, True).tolist() == [[0, 1], [1, 1], [1, 0]]
    assert decide(scores, None, False).tolist() == [[0, 1]] * 3


@pytest.mark.parametrize("line", [0.2, 0.5, 0.8])
def test_thresholds_find_the_gap_between_present_and_absent(line):
    random = np.random.default_rng(0)
    classes = random.random((60, 5)) < 0.3
    scores = line + np.where(classes, 1, -1) * random.uniform(0.08, 0.15, classes.shape)
    thresholds = tune_thresholds(scores, classes, at_least_one=False)
    assert thresholds == pytest.approx([line] * 5, abs=0.03)
    assert micro_f1(decide(scores, thresholds, False), classes) == 1


def test_one_text_with_a_second_label_does_not_make_the_model_guess_twice():
    random = np.random.default_rng(0)
    classes = np.eye(6, dtype=bool).repeat(10, axis=0)
    classes[0, 1] = True
    scores = 0.2 + 0.05 * (classes + random.normal(size=classes.shape))
    assert decide(scores, tune_thresholds(scores, classes, True), True).sum() <= 66

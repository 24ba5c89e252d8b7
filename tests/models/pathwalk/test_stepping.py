"""A training step's dropout, learning rate and update."""

import numpy as np
import pytest
import torch

from textkin_models.pathwalk.stepping import Masks, Optimiser, learning_rate
from textkin_schema.options.pathwalk import WALK_PRESETS, WalkFitOptions


@pytest.mark.parametrize("kind", [torch.optim.Adam, torch.optim.Adamax])
def test_the_rows_in_use_move_as_torchs_optimiser_would_move_them(kind):
    chance, rows = torch.Generator().manual_seed(0), torch.tensor([1, 3])
    ours = {name: torch.randn(4, 3, generator=chance) for name in ("dense", "table")}
    theirs, unused = [ours["dense"].clone(), ours["table"][rows]], ours["table"][::2].clone()
    optimiser = Optimiser(ours, WalkFitOptions(optimiser=kind.__name__.lower(), clip=1))
    plain = kind(theirs, 0.1)
    for _ in range(4):
        gradients = [torch.randn(weight.shape, generator=chance) for weight in theirs]
        optimiser.step(dict(zip(ours, gradients, strict=True)), {"table": rows}, 0.1)
        for weight, gradient in zip(theirs, gradients, strict=True):
            weight.grad = gradient.clamp(-1, 1)
        plain.step()
    torch.testing.assert_close([ours["dense"], ours["table"][rows]], theirs)
    assert ours["table"][::2].equal(unused)


def test_the_papers_rate_is_that_in_the_authors_logs():
    paper = WALK_PRESETS["pathwalk-paper"].fit
    rates = [learning_rate(paper, epochs) for epochs in (0, 116 / 117, 19, 36)]
    assert rates == pytest.approx([0.001, 0.0049658, 0.0003125, 0.00015625], rel=1e-4)
    assert learning_rate(WalkFitOptions(), 19) == WalkFitOptions().learning_rate


def test_masks_keep_the_mean_and_depend_on_no_earlier_mask():
    fresh, used = (Masks(0.2, 0, torch.device("cpu")) for _ in range(2))
    ones = torch.ones(100, 100)
    earlier = used.drop(torch.ones(100, 5000), np.random.default_rng(0))
    first, second = (masks.drop(ones, np.random.default_rng(1)) for masks in (fresh, used))
    assert first.equal(second) and not first.flatten().equal(earlier.flatten()[:10_000])
    assert first.unique().tolist() == [0, 1.25]
    assert float(first.mean()) == pytest.approx(1, abs=0.02)

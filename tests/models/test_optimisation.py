import torch

from textkin_models.optimisation import Adam


def test_adam_takes_exactly_torchs_steps():
    def descend(optimiser_for):
        start = torch.randn(3, 5, generator=torch.Generator().manual_seed(0))
        decayed, spared, seldom = (row.clone().requires_grad_() for row in start)
        optimiser = optimiser_for([decayed, seldom], [spared])
        for step in range(6):
            optimiser.zero_grad()
            loss = (decayed * spared).sin().sum()
            (loss + seldom.square().sum() if step % 2 else loss).backward()
            optimiser.step()
        moved = torch.stack([decayed, spared, seldom])
        assert (moved != start).all()
        return moved

    def torchs(decayed, spared):
        groups = [{"params": decayed, "weight_decay": 0.1}, {"params": spared}]
        return torch.optim.Adam(groups, 0.05, fused=True)

    ours = descend(lambda decayed, spared: Adam([(decayed, 0.1), (spared, 0.0)], 0.05))
    assert torch.equal(ours, descend(torchs))

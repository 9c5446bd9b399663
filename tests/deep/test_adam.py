from copy import deepcopy

import torch

from acdfrepro.deep.adam import Adam


def test_it_takes_the_steps_of_torchs_optimiser_and_resumes_from_its_state():
    torch.manual_seed(0)
    ours, x = torch.nn.Sequential(torch.nn.Linear(3, 3), torch.nn.Linear(3, 1)), torch.randn(5, 3)
    theirs = deepcopy(ours)
    groups = [{"params": layer.parameters()} for layer in theirs]
    oracle, rates = torch.optim.AdamW(groups, betas=(0.9, 0.99), weight_decay=0, fused=True), (0.1, 0.02)
    for step in range(8):
        if step % 3 == 0:
            adam = Adam(*zip((layer.parameters() for layer in ours), rates, strict=True))
            adam.restore(oracle.state_dict()["state"])
        depth, factor = 1 + (step in (4, 5, 7)), 1 - step / 10  # the second layer is often idle, as in a warm-up
        adam.descend(ours[:depth](x).square().mean(), factor)
        for group, rate in zip(oracle.param_groups, rates, strict=True):
            group["lr"] = rate * factor
        oracle.zero_grad()
        theirs[:depth](x).square().mean().backward()
        oracle.step()
        assert all(map(torch.equal, ours.parameters(), theirs.parameters()))

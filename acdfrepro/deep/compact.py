"""The `compact` profile: our own small network, the same for both methods and both worlds."""

import torch
from torch import Tensor, nn

from acdfrepro.deep.network import Batch, Network, Schedule
from acdfrepro.deep.quantisers import GrowingQuantiser
from acdfrepro.deep.settings import Settings
from acdfrepro.deep.worlds import PANELS, SIDE

LATENT, LENGTH_PENALTY, JITTER, GATE_PENALTY = 16, 0.01, 0.2, 0.02


class GatedEncoder(nn.Module):
    """One learned mixture of the nine panels, the same for every frame, and then a linear map."""

    mean: Tensor

    def __init__(self) -> None:
        super().__init__()
        self.register_buffer("mean", torch.zeros(SIDE, PANELS * SIDE))
        self.gate = nn.Parameter(torch.zeros(PANELS))
        self.weights = nn.Parameter(0.3 * torch.randn(SIDE**2, LATENT))

    def forward(self, frames: Tensor) -> Tensor:
        columns = (frames - self.mean).unflatten(2, (PANELS, SIDE))  # (batch, 11, 9, 11)
        mixed = (columns * self.gate.softmax(0)[:, None]).sum(2).flatten(1)  # (batch, 121)
        return mixed @ self.weights / 8  # (batch, 16)


class CompactNetwork(Network):
    encoder: GatedEncoder

    def __init__(self, settings: Settings, n_actions: int) -> None:
        super().__init__(settings, n_actions, LATENT, hidden=128, forward_layers=1)
        self.encoder = GatedEncoder()
        self.quantiser = GrowingQuantiser(settings.codes, LATENT)
        warm_up = 0 if settings.ablation == "no-warm-up" else 3 * settings.steps // 7
        self.schedule = Schedule(128, warm_up, evaluate_every=max(settings.steps // 7, 1), select_after=None)

    def prepare(self, frames: Tensor) -> None:
        self.encoder.mean.copy_(frames.mean(0))

    def optimiser(self) -> torch.optim.Optimizer:
        heads = [value for name, value in self.named_parameters() if not name.startswith("encoder")]
        groups = [([self.encoder.weights], 0.01), ([self.encoder.gate], 0.02), (heads, 0.003)]
        rated = [{"params": group, "lr": rate} for group, rate in groups]
        return torch.optim.AdamW(rated, betas=(0.9, 0.99), weight_decay=0, fused=True)

    def rate_factor(self, step: int) -> float:
        return min(1.0, 4 * (1 - step / self.settings.steps))

    def loss(self, batch: Batch, step: int) -> Tensor:
        latents = self.encoder(torch.cat([batch.now, batch.later]))
        # Short latents under noise can be told apart only where that pays: the pressure toward few states.
        pressure = 0 if self.settings.ablation == "no-pressure" else LENGTH_PENALTY
        loss = pressure * latents.square().sum(1).mean()
        quantised = step >= self.schedule.warm_up
        if quantised:
            latents, _, commitment = self.quantiser(latents)
            gate = self.encoder.gate
            loss = loss + commitment - GATE_PENALTY * (gate.softmax(0) * gate.log_softmax(0)).sum()
        now, later = (latents + JITTER * torch.randn_like(latents)).chunk(2)
        loss = loss + self.inverse_loss(now, later, batch)
        if quantised and self.settings.method == "acdf":
            with torch.no_grad():
                next_codes = self.quantiser.choose(self.encoder(batch.next))
            loss = loss + self.forward_loss(now, next_codes, batch)
        return loss

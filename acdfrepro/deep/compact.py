"""The `compact` profile: a gate over the nine panels, small heads, and a codebook that grows."""

import torch
from torch import Tensor, nn
from torch.optim import AdamW

from acdfrepro.deep.network import Network, Schedule, adam
from acdfrepro.deep.quantisers import GrowingQuantiser
from acdfrepro.deep.replay import Batch
from acdfrepro.deep.settings import HEAD_RATE, HIDDEN, JITTER, Recipe
from acdfrepro.worlds.panels import PANELS, SIDE

# These were tuned on the maze and the track, on seeds below 10.
LENGTH_PENALTY = 0.01  # nats for each unit of a latent's squared length
GATE_PENALTY = 0.02  # on the gate's entropy, so that it settles on one panel
PANEL_RATE, GATE_RATE = 0.01, 0.02
LATENT, BATCH = 16, 128


class GatedEncoder(nn.Module):
    """One learned mixture of the nine panels, the same for every frame, and then a linear map."""

    mean: Tensor

    def __init__(self, mean: Tensor) -> None:
        super().__init__()
        self.register_buffer("mean", mean)
        self.gate = nn.Parameter(torch.zeros(PANELS))
        self.weights = nn.Parameter(0.3 * torch.randn(SIDE**2, LATENT))

    def forward(self, frames: Tensor) -> Tensor:
        columns = (frames - self.mean).unflatten(2, (PANELS, SIDE))  # (batch, 11, 9, 11)
        mixed = (columns * self.gate.softmax(0)[:, None]).sum(2).flatten(1)  # (batch, 121)
        return mixed @ self.weights / 8  # (batch, 16); the agent is about 8 brighter than its floor


class CompactNetwork(Network):
    encoder: GatedEncoder
    precision = torch.float64

    def __init__(self, recipe: Recipe, n_actions: int, mean_frame: Tensor) -> None:
        super().__init__(recipe, n_actions, LATENT, HIDDEN, forward_layers=1, logits=n_actions)
        self.encoder, self.quantiser = GatedEncoder(mean_frame), GrowingQuantiser(recipe.codes, LATENT)
        # Before the latents mean anything, the forward loss is least when they all share one code.
        warm_up = 0 if recipe.ablation == "no-warm-up" else 3 * recipe.steps // 7
        self.schedule = Schedule(BATCH, warm_up, evaluate_every=max(recipe.steps // 7, 1), select_after=None)

    def optimiser(self) -> AdamW:
        heads = [value for name, value in self.named_parameters() if not name.startswith("encoder")]
        return adam(([self.encoder.weights], PANEL_RATE), ([self.encoder.gate], GATE_RATE), (heads, HEAD_RATE))

    def rate_factor(self, step: int) -> float:
        """Falls to zero over the last quarter, so that the codebook can catch up with the encoder."""
        return min(1.0, 4 * (1 - step / self.recipe.steps))

    def loss(self, batch: Batch, step: int) -> Tensor:
        latents = self.encoder(torch.cat([batch.now, batch.later]))
        # Short latents under noise can be told apart only where that pays: the pressure toward few states.
        pressure = 0 if "no-pressure" in self.recipe.ablation else LENGTH_PENALTY
        jitter = 0 if "no-jitter" in self.recipe.ablation else JITTER
        loss = pressure * latents.square().sum(1).mean()
        quantised = step >= self.schedule.warm_up
        if quantised:
            latents, _, commitment = self.quantiser(latents)
            gate = self.encoder.gate
            loss = loss + commitment - GATE_PENALTY * (gate.softmax(0) * gate.log_softmax(0)).sum()
        now, later = (latents + jitter * torch.randn_like(latents)).chunk(2)
        loss = loss + self.inverse_loss(now, later, batch)
        if quantised and self.recipe.method == "acdf":
            with torch.no_grad():
                next_codes = self.quantiser.choose(self.encoder(batch.next))
            loss = loss + self.forward_loss(now, next_codes, batch)
        return loss

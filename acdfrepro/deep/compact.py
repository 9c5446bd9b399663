"""Our own way to train an encoder, and the `compact` profile, which applies it to the nine panels."""

from collections.abc import Callable

import torch
from torch import Tensor, nn
from torch.nn import functional

from acdfrepro.deep.adam import Adam, Group
from acdfrepro.deep.network import Network, Schedule
from acdfrepro.deep.quantisers import GrowingQuantiser
from acdfrepro.deep.replay import Batch
from acdfrepro.deep.settings import Recipe
from acdfrepro.worlds.panels import PANELS, SIDE

# These were tuned on the maze and the track, on seeds below 10.
LENGTH_PENALTY = 0.01  # nats for each unit of a latent's squared length
JITTER = 0.2  # the deviation of the noise through which the heads see a latent
GATE_PENALTY = 0.02  # on the gate's entropy, so that it settles on one panel
HEAD_RATE, PANEL_RATE, GATE_RATE = 0.003, 0.01, 0.02
LATENT, HIDDEN, BATCH = 16, 128, 128
PULL = 0.5  # with plain networks on small noisy models, 0.1 left some noise in, and 3 collapsed every code


class GrowingNetwork(Network):
    """Any encoder, with small heads, a codebook that grows, and a pressure toward few states."""

    def __init__(
        self, recipe: Recipe, n_actions: int, encoder: Callable[[], nn.Module], width: int, rate: float
    ) -> None:
        super().__init__(recipe, n_actions, width, HIDDEN, forward_layers=1, logits=n_actions)
        self.encoder, self.rate = encoder(), rate
        self.quantiser = GrowingQuantiser(recipe.codes, width)
        # Before the latents mean anything, the forward loss is least when they all share one code.
        warm_up = 0 if recipe.ablation == "no-warm-up" else 3 * recipe.steps // 7
        self.schedule = Schedule(BATCH, warm_up, evaluate_every=max(recipe.steps // 7, 1), select_after=None)

    def encoder_groups(self) -> list[Group]:
        return [(self.encoder.parameters(), self.rate)]

    def optimiser(self) -> Adam:
        heads = [value for name, value in self.named_parameters() if not name.startswith("encoder")]
        return Adam(*self.encoder_groups(), (heads, HEAD_RATE))

    def rate_factor(self, step: int) -> float:
        """Falls to zero over the last quarter, so that the codebook can catch up with the encoder."""
        return min(1.0, 4 * (1 - step / self.recipe.steps))

    def encoder_penalty(self) -> Tensor | float:
        return 0.0

    def loss(self, batch: Batch, step: int) -> Tensor:
        latents = self.encoder(torch.cat([batch.now, batch.later]))
        # Short latents under noise can be told apart only where that pays: the pressure toward few states.
        pressure = 0 if "no-pressure" in self.recipe.ablation else LENGTH_PENALTY
        jitter = 0 if "no-jitter" in self.recipe.ablation else JITTER
        loss = pressure * latents.square().sum(1).mean()
        quantised = step >= self.schedule.warm_up
        if quantised:
            latents, _, commitment = self.quantiser(latents)
            loss = loss + commitment + self.encoder_penalty()
        now, later = (latents + jitter * torch.randn_like(latents)).chunk(2)
        loss = loss + self.inverse_loss(now, later, batch)
        if quantised and self.recipe.method == "acdf":
            loss = loss + self.next_step_loss(now, batch)
        return loss

    def next_step_loss(self, now: Tensor, batch: Batch) -> Tensor:
        """The forward loss, and a pull of the next latent toward its prediction.

        Equation 3 charges for noise in the *next* code, which no gradient reaches. What is left rewards noise in the
        present one, since that predicts the next. The pull stands in for the missing gradient.
        """
        following, logits = self.encoder(batch.next), self.forward_logits(now, batch)
        with torch.no_grad():
            next_codes = self.quantiser.choose(following)
            predicted = logits.masked_fill(self.quantiser.sizes == 0, -torch.inf).softmax(1) @ self.quantiser.vectors
        return functional.cross_entropy(logits, next_codes) + PULL * (following - predicted).square().sum(1).mean()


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


class CompactNetwork(GrowingNetwork):
    encoder: GatedEncoder
    precision = torch.float64

    def __init__(self, recipe: Recipe, n_actions: int, mean_frame: Tensor) -> None:
        super().__init__(recipe, n_actions, lambda: GatedEncoder(mean_frame), LATENT, PANEL_RATE)

    def encoder_groups(self) -> list[Group]:
        return [([self.encoder.weights], self.rate), ([self.encoder.gate], GATE_RATE)]

    def next_step_loss(self, now: Tensor, batch: Batch) -> Tensor:
        """With no pull, since the gate shuts the noise out."""
        with torch.no_grad():
            next_codes = self.quantiser.choose(self.encoder(batch.next))
        return self.forward_loss(now, next_codes, batch)

    def encoder_penalty(self) -> Tensor:
        gate = self.encoder.gate
        return -GATE_PENALTY * (gate.softmax(0) * gate.log_softmax(0)).sum()

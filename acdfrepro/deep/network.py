"""What all networks share: their parts, and the two losses of Equation 3 on a batch."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import AdamW

from acdfrepro.deep.quantisers import Quantiser
from acdfrepro.deep.replay import Batch, Replay
from acdfrepro.deep.settings import Recipe


class Schedule(NamedTuple):
    batch: int
    warm_up: int  # steps on the inverse loss alone, before quantisation
    evaluate_every: int | None  # None never encodes the whole data set
    select_after: int | None  # keep the weights of lowest loss after this step; None keeps the latest


class Trainable(nn.Module):
    """What the loop trains: an encoder and a quantiser, with their batches, their loss and their optimiser."""

    recipe: Recipe
    schedule: Schedule
    encoder: nn.Module
    quantiser: Quantiser
    # Of the trained encoder. Ours use double, in which the rounding that varies with the batch cannot change a code.
    precision = torch.float32

    def optimiser(self) -> AdamW:
        raise NotImplementedError

    def rate_factor(self, step: int) -> float:
        return 1.0

    def draw(self, replay: Replay) -> Any:
        return replay.draw(self.schedule.batch)

    def loss(self, batch: Any, step: int) -> Tensor:
        raise NotImplementedError


class Network(Trainable):
    """With the paper's two heads, on quantised latents. A profile supplies the other parts."""

    def __init__(
        self, recipe: Recipe, n_actions: int, width: int, hidden: int, forward_layers: int, logits: int
    ) -> None:
        super().__init__()
        self.recipe, self.n_actions = recipe, n_actions
        self.gap_embedding = nn.Embedding(recipe.K, width)
        self.inverse_head = perceptron(3 * width, hidden, logits)
        if recipe.method == "acdf":
            self.forward_head = perceptron(width + n_actions, *[hidden] * forward_layers, recipe.codes)

    def inverse_loss(self, now: Tensor, later: Tensor, batch: Batch) -> Tensor:
        logits = self.inverse_head(torch.cat([now, later, self.gap_embedding(batch.gap)], 1))
        return functional.cross_entropy(logits, batch.action)

    def forward_loss(self, now: Tensor, next_codes: Tensor, batch: Batch) -> Tensor:
        """The target is an index, so no gradient reaches the encoding of x_{t+1}."""
        logits = self.forward_head(torch.cat([now, functional.one_hot(batch.action, self.n_actions)], 1))
        return functional.cross_entropy(logits, next_codes)


def adam(*groups: tuple[Iterable[Tensor], float], beta2: float = 0.99, decay: float = 0) -> AdamW:
    """Each group is some weights and their learning rate. Only the first group's weights decay."""
    listed = [{"params": weights, "lr": rate, "initial_lr": rate} for weights, rate in groups]
    return AdamW([listed[0] | {"weight_decay": decay}, *listed[1:]], betas=(0.9, beta2), weight_decay=0, fused=True)


def perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (nn.Linear(*pair), nn.LeakyReLU())]
    return nn.Sequential(*layers[:-1])

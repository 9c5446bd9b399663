"""What the two profiles share: the parts of a network, and the loss of Equation 3 on a batch."""

from itertools import pairwise
from typing import NamedTuple

import torch
from torch import Tensor, nn
from torch.nn import functional

from acdfrepro.deep.layers import Linear
from acdfrepro.deep.quantisers import Quantiser
from acdfrepro.deep.settings import Settings
from acdfrepro.deep.worlds import PANELS, SIDE


class Batch(NamedTuple):
    now: Tensor  # x_t
    later: Tensor  # x_{t+k}
    next: Tensor  # x_{t+1}
    action: Tensor  # a_t
    gap: Tensor  # k - 1


class Schedule(NamedTuple):
    batch: int
    warm_up: int  # steps on the inverse loss alone, before quantisation
    evaluate_every: int
    select_after: int | None  # keep the weights of lowest loss after this step; None keeps the latest


class Network(nn.Module):
    """An encoder, a quantiser and two heads. A profile supplies these, its optimiser and its loss."""

    schedule: Schedule
    encoder: nn.Module
    quantiser: Quantiser

    def __init__(self, settings: Settings, n_actions: int, width: int, hidden: int, forward_layers: int) -> None:
        super().__init__()
        self.settings, self.n_actions = settings, n_actions
        self.gap_embedding = nn.Embedding(settings.K, width)
        self.inverse_head = perceptron(3 * width, hidden, n_actions)
        if settings.method == "acdf":
            self.forward_head = perceptron(width + n_actions, *[hidden] * forward_layers, settings.codes)

    def prepare(self, frames: Tensor) -> None:
        """Take what the encoder needs to know about the data as a whole."""

    def optimiser(self) -> torch.optim.Optimizer:
        raise NotImplementedError

    def rate_factor(self, step: int) -> float:
        return 1.0

    def loss(self, batch: Batch, step: int) -> Tensor:
        raise NotImplementedError

    def inverse_loss(self, now: Tensor, later: Tensor, batch: Batch) -> Tensor:
        logits = self.inverse_head(torch.cat([now, later, self.gap_embedding(batch.gap)], 1))
        return functional.cross_entropy(logits, batch.action)

    def forward_loss(self, now: Tensor, next_codes: Tensor, batch: Batch) -> Tensor:
        """The target is an index, so no gradient reaches the encoding of x_{t+1}."""
        logits = self.forward_head(torch.cat([now, functional.one_hot(batch.action, self.n_actions)], 1))
        return functional.cross_entropy(logits, next_codes)


def perceptron(*widths: int) -> nn.Sequential:
    layers = [layer for pair in pairwise(widths) for layer in (Linear(*pair), nn.LeakyReLU())]
    return nn.Sequential(*layers[:-1])


def panels(images: Tensor) -> Tensor:
    """(..., 11, 99) -> (..., 9, 121)."""
    return images.unflatten(-1, (PANELS, SIDE)).transpose(-3, -2).flatten(-2)

"""The two ways in which the `neural` learner trains an encoder: by ACDF's losses, and then to read given states."""

import torch
from torch import Tensor, nn
from torch.nn import functional

from acdfrepro.core.trajectories import END
from acdfrepro.deep.network import Schedule, Trainable, perceptron
from acdfrepro.deep.quantisers import Prototypes
from acdfrepro.deep.replay import Replay, Segments
from acdfrepro.deep.settings import Recipe

# These were tuned on the benchmark's pictures, on seeds below 10.
SEGMENTS, LENGTH, HIDDEN = 16, 8, 128
JITTER, LENGTH_PENALTY, FORWARD_WEIGHT = 0.1, 0.0003, 0.1
RAMP = 200  # steps over which those three come in
FINDING_RATE, READING_RATE, READING_BATCH = 0.003, 0.01, 64


class _Stage(Trainable):
    rate: float

    def optimiser(self) -> torch.optim.Optimizer:
        return torch.optim.Adam(self.parameters(), self.rate, betas=(0.9, 0.99), fused=True)

    def rate_factor(self, step: int) -> float:
        return min(1.0, 4 * (1 - step / self.recipe.steps))


class Finder(_Stage):
    """ACDF on latents that are not quantised. Frames come in runs, so that each serves in several pairs."""

    rate = FINDING_RATE

    def __init__(self, recipe: Recipe, encoder: nn.Module, width: int, n_actions: int) -> None:
        super().__init__()
        self.recipe, self.encoder, self.n_actions = recipe, encoder, n_actions
        self.quantiser = Prototypes(torch.zeros(1, width))
        self.inverse_head = perceptron(2 * width + recipe.K, HIDDEN, HIDDEN, n_actions)
        self.shortcut = nn.Linear(width, n_actions)  # a change of position shows the action, before the head has learned
        self.forward_head = perceptron(width + n_actions, HIDDEN, width)
        self.schedule = Schedule(SEGMENTS, recipe.steps // 2, evaluate_every=None, select_after=None)

    def draw(self, replay: Replay) -> Segments:
        return replay.segments(SEGMENTS, LENGTH)

    def loss(self, batch: Segments, step: int) -> Tensor:
        latents = self.encoder(batch.frames).unflatten(0, batch.actions.shape)
        # Before the latents mean anything, these three terms are least when all of them are the same.
        ramp = min(max(step - self.schedule.warm_up, 0) / RAMP, 1)
        loss = self._inverse_loss(latents + ramp * JITTER * torch.randn_like(latents), batch.actions)
        loss = loss + ramp * LENGTH_PENALTY * latents.square().sum(2).mean()
        if ramp and self.recipe.method == "acdf":
            loss = loss + ramp * FORWARD_WEIGHT * self._forward_error(latents, batch.actions)
        return loss

    def _inverse_loss(self, latents: Tensor, actions: Tensor) -> Tensor:
        pairs, targets = [], []
        for k in range(1, self.recipe.K + 1):
            within = actions[:, k - 1 : -1] != END
            now, later = latents[:, :-k][within], latents[:, k:][within]
            gap = torch.eye(self.recipe.K, device=now.device)[k - 1].expand(len(now), -1)
            pairs.append(torch.cat([later - now, now, gap], 1))
            targets.append(actions[:, :-k][within])
        seen = torch.cat(pairs)
        logits = self.inverse_head(seen) + self.shortcut(seen[:, : latents.shape[2]])
        return functional.cross_entropy(logits, torch.cat(targets))

    def _forward_error(self, latents: Tensor, actions: Tensor) -> Tensor:
        """Not squared, so that it presses on small noise as hard as on large."""
        within = actions[:, :-1] != END
        now, taken = latents[:, :-1][within], functional.one_hot(actions[:, :-1][within], self.n_actions)
        return (now + self.forward_head(torch.cat([now, taken], 1)) - latents[:, 1:][within]).norm(dim=1).mean()


class Reader(_Stage):
    """Put each frame nearest to the prototype of its state. Half of each batch is frames that it misread before."""

    rate = READING_RATE
    states: Tensor
    errors: Tensor

    def __init__(self, recipe: Recipe, encoder: nn.Module, latents: Tensor, states: Tensor) -> None:
        super().__init__()
        self.recipe, self.encoder = recipe, encoder
        sums = torch.zeros(recipe.codes, latents.shape[1]).index_add_(0, states, latents)
        self.quantiser = Prototypes(sums / states.bincount()[:, None])
        spread = (latents - self.quantiser.vectors.detach()[states]).square().sum(1).mean()
        self.sharpness = nn.Parameter(-(spread + 0.01 * latents.var(0).sum()).log())
        self.register_buffer("states", states, persistent=False)
        self.register_buffer("errors", (self.quantiser.choose(latents) != states).float())
        self.schedule = Schedule(READING_BATCH, 0, evaluate_every=None, select_after=None)

    def draw(self, replay: Replay) -> tuple[Tensor, Tensor]:
        hard = torch.searchsorted(total := (self.errors + 1e-3).cumsum(0), total[-1] * self._uniform(READING_BATCH // 2))
        anywhere = (len(self.states) * self._uniform(READING_BATCH // 2)).long()
        rows = torch.cat([hard, anywhere]).clamp(max=len(self.states) - 1).unique()
        return replay.frames(rows), rows

    def loss(self, batch: tuple[Tensor, Tensor], step: int) -> Tensor:
        frames, rows = batch
        logits = -self.sharpness.exp() * self.quantiser.squared_distances(self.encoder(frames))
        losses = functional.cross_entropy(logits, self.states[rows], reduction="none")
        self.errors[rows] = 1 - (-losses.detach()).exp()
        return losses.mean()

    def _uniform(self, count: int) -> Tensor:
        return torch.rand(count, device=self.states.device)

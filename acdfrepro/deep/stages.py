"""The two ways in which the `neural` learner trains an encoder: by ACDF's losses, and then to read given states."""

import numpy as np
import torch
from scipy.stats import entropy
from torch import Tensor, nn
from torch.nn import functional

from acdfrepro.core.trajectories import END, Trajectories
from acdfrepro.deep.adam import Adam
from acdfrepro.deep.network import Schedule, Trainable, perceptron
from acdfrepro.deep.quantisers import Prototypes
from acdfrepro.deep.replay import Replay, Segments
from acdfrepro.deep.settings import Recipe

# These were tuned on the benchmark's pictures, on seeds below 10.
SEGMENTS, LENGTH, HIDDEN = 16, 8, 128
JITTER, LENGTH_PENALTY, FORWARD_WEIGHT = 0.15, 0.00045, 0.15  # if the inverse loss were zero; see `Finder.loss`
MEMORY = 100  # steps in the running mean of the inverse loss
QUESTIONS = 4  # how many states of its segment each frame is asked for
RATE, READING_BATCH = 0.003, 64


class _Stage(Trainable):
    schedule = Schedule(batch=0, warm_up=0, evaluate_every=None, select_after=None)  # each draws its own batches

    def optimiser(self) -> Adam:
        return Adam((self.parameters(), RATE))

    def rate_factor(self, step: int) -> float:
        return min(1.0, 4 * (1 - step / self.recipe.steps))


class Finder(_Stage):
    """ACDF on latents that are not quantised. Frames come in runs, so that each serves in several pairs.

    Args:
        states: Of each frame, as far as an earlier round found them. Each frame must then foretell those near it.
        head_start: Steps before the encoder learns. To a head that knows nothing, all that varies is noise, and its
            gradients would turn the maps away from a small agent.
    """

    recent_loss: Tensor
    states: Tensor | None

    def __init__(
        self, recipe: Recipe, encoder: nn.Module, width: int, data: Trajectories, states: Tensor | None, head_start: int
    ) -> None:
        super().__init__()
        self.head_start = head_start
        self.recipe, self.encoder, self.n_actions = recipe, encoder, data.n_actions
        self.quantiser = Prototypes(torch.zeros(1, width))
        self.inverse_head = perceptron(2 * width + recipe.K, HIDDEN, HIDDEN, self.n_actions)
        self.shortcut = nn.Linear(width, self.n_actions)  # a change of place shows the action before the head learns
        self.forward_head = perceptron(width + self.n_actions, HIDDEN, width)
        self.chance = max(float(entropy(np.bincount(data.actions[data.actions != END]))), 1e-6)
        self.register_buffer("recent_loss", torch.tensor(self.chance))
        self.register_buffer("states", states, persistent=False)
        if states is not None:
            self.asked, self.offsets = nn.Linear(width, HIDDEN), nn.Embedding(2 * LENGTH, HIDDEN)
            self.state_head = perceptron(HIDDEN, HIDDEN, int(states.max()) + 1)

    def draw(self, replay: Replay) -> Segments:
        return replay.segments(SEGMENTS, LENGTH)

    def loss(self, batch: Segments, step: int) -> Tensor:
        with torch.set_grad_enabled(step >= self.head_start):
            latents = self.encoder(batch.frames).unflatten(0, batch.actions.shape)
        # The penalties are least when all latents are the same. So they press only as hard as the inverse loss
        # pulls: by the share of the actions' entropy that it has explained.
        pressure = (1 - self.recent_loss / self.chance).clamp(min=0)
        loss = self._inverse_loss(latents + pressure * JITTER * torch.randn_like(latents), batch.actions)
        self.recent_loss = self.recent_loss.lerp(loss.detach(), 1 / MEMORY)
        loss = loss + pressure * LENGTH_PENALTY * latents.square().sum(2).mean()
        if self.recipe.method == "acdf":
            loss = loss + pressure * FORWARD_WEIGHT * self._forward_error(latents, batch.actions)
        return loss if self.states is None else loss + self._state_loss(latents, self.states[batch.rows])

    def action_logits(self, now: Tensor, later: Tensor, k: int) -> Tensor:
        gap = torch.eye(self.recipe.K, device=now.device)[k - 1].expand(len(now), -1)
        return self.inverse_head(torch.cat([later - now, now, gap], 1)) + self.shortcut(later - now)

    def _inverse_loss(self, latents: Tensor, actions: Tensor) -> Tensor:
        logits, targets = [], []
        for k in range(1, self.recipe.K + 1):
            within = actions[:, k - 1 : -1] != END
            logits.append(self.action_logits(latents[:, :-k][within], latents[:, k:][within], k))
            targets.append(actions[:, :-k][within])
        return functional.cross_entropy(torch.cat(logits), torch.cat(targets))

    def _forward_error(self, latents: Tensor, actions: Tensor) -> Tensor:
        """Not squared, so that it presses on small noise as hard as on large."""
        within = actions[:, :-1] != END
        now, taken = latents[:, :-1][within], functional.one_hot(actions[:, :-1][within], self.n_actions)
        return (now + self.forward_head(torch.cat([now, taken], 1)) - latents[:, 1:][within]).norm(dim=1).mean()

    def _state_loss(self, latents: Tensor, states: Tensor) -> Tensor:
        """This parts frames that share a state but not its future or its past, which a distance is slow to do."""
        other = torch.randint(LENGTH, (SEGMENTS, LENGTH, QUESTIONS), device=states.device)
        offset = other + LENGTH - torch.arange(LENGTH, device=states.device)[:, None]
        logits = self.state_head((self.asked(latents)[:, :, None] + 0.3 * self.offsets(offset)).relu())
        return functional.cross_entropy(logits.flatten(0, 2), states.gather(1, other.flatten(1)).flatten())


class Reader(_Stage):
    """Put each frame nearest to the prototype of its state. Half of each batch is frames that it misread before."""

    states: Tensor
    errors: Tensor

    def __init__(self, recipe: Recipe, encoder: nn.Module, latents: Tensor, states: Tensor) -> None:
        super().__init__()
        self.recipe, self.encoder = recipe, encoder
        sums = torch.zeros(int(states.max()) + 1, latents.shape[1]).index_add_(0, states, latents)
        self.quantiser = Prototypes(sums / states.bincount()[:, None])
        spread = (latents - self.quantiser.vectors.detach()[states]).square().sum(1).mean()
        self.sharpness = nn.Parameter(-(spread + 0.01 * latents.var(0).sum()).log())
        self.register_buffer("states", states, persistent=False)
        self.register_buffer("errors", (self.quantiser.choose(latents) != states).float())

    def draw(self, replay: Replay) -> tuple[Tensor, Tensor]:
        hard = torch.multinomial(self.errors + 1e-3, READING_BATCH // 2, replacement=True)
        rows = torch.cat([hard, torch.randint_like(hard, len(self.errors))]).unique()
        return replay.frames(rows), rows

    def loss(self, batch: tuple[Tensor, Tensor], step: int) -> Tensor:
        frames, rows = batch
        logits = -self.sharpness.exp() * self.quantiser.squared_distances(self.encoder(frames))
        losses = functional.cross_entropy(logits, self.states[rows], reduction="none")
        self.errors[rows] = 1 - (-losses.detach()).exp()
        return losses.mean()

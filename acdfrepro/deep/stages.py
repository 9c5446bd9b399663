"""The two stages in which any encoder is trained: by the paper's loss, and then to give the states that were found."""

import torch
from torch import Tensor, nn
from torch.nn import functional
from torch.optim import AdamW

from acdfrepro.deep.attention import AttentionEncoder
from acdfrepro.deep.loss import ACDFLoss
from acdfrepro.deep.network import Schedule, Trainable, adam
from acdfrepro.deep.quantisers import Prototypes
from acdfrepro.deep.replay import Replay
from acdfrepro.deep.sampler import Sampler, Sequences
from acdfrepro.deep.settings import HEAD_RATE, JITTER, Recipe

# The encoder's weight decay, which with the jitter removes what neither loss needs. A picture's agent is fainter.
VECTOR_DECAY, PICTURE_DECAY = 1.0, 0.3
# The warm-up of our network for pictures, whose agent may be a few pixels. To a new head all that varies is noise, so
# the head first learns alone, for this share of the first round. Long gaps would dilute the first faint signal.
HEAD_START, SHORT_K = 1 / 6, 2
READOUT_BATCH = 64


class _Stage(Trainable):
    schedule = Schedule(batch=0, warm_up=0, evaluate_every=None, select_after=None)  # each draws its own batches

    def rate_factor(self, step: int) -> float:
        """Falls to zero over the second half, so that the latents have settled when they are clustered."""
        return min(1.0, 2 * (1 - step / self.recipe.steps))


class Round(_Stage):
    """`ACDFLoss` on unquantised latents. The forward head's targets are frozen, so merging codes gains it nothing.

    Args:
        targets: A label for each row of the data. With none, the loss is the inverse loss alone.
        inverse_head: That of the round before. In the first round there is none, and the jitter comes in gradually,
            so that it does not drown the first faint signal.
    """

    targets: Tensor | None

    def __init__(
        self,
        recipe: Recipe,
        encoder: nn.Module,
        width: int,
        rate: float,
        sampler: Sampler,
        targets: Tensor | None,
        inverse_head: nn.Module | None,
    ) -> None:
        super().__init__()
        self.recipe, self.encoder, self.rate, self.sampler = recipe, encoder, rate, sampler
        self.quantiser, self.is_first = Prototypes(torch.zeros(1, width)), inverse_head is None
        classes, weight = (1, 0.0) if targets is None else (int(targets.max()) + 1, 1.0)
        self.objective = ACDFLoss(width, sampler.data.n_actions, recipe.K, classes, weight, quantise=False)
        if inverse_head is not None:
            self.objective.inverse_head = inverse_head
        self.register_buffer("targets", targets, persistent=False)

    def optimiser(self) -> AdamW:
        groups = (self.encoder.parameters(), self.rate), (self.objective.parameters(), HEAD_RATE)
        return adam(*groups, decay=PICTURE_DECAY if self.sampler.data.observations.ndim > 2 else VECTOR_DECAY)

    def draw(self, replay: Replay) -> Sequences:
        return self.sampler.sample()

    def is_warming_up(self, done: float) -> bool:
        return done < 1 / 2 and isinstance(self.encoder, AttentionEncoder)

    def loss(self, batch: Sequences, step: int) -> Tensor:
        done = step / self.recipe.steps if self.is_first else 1
        is_warming_up = self.is_warming_up(done)
        self.objective.K = min(self.recipe.K, SHORT_K) if is_warming_up else self.recipe.K
        with torch.set_grad_enabled(done >= HEAD_START or not is_warming_up):
            latents = self.encoder(batch.observations.flatten(0, 1)).unflatten(0, batch.rows.shape)
        noisy = latents + JITTER * min(1, 2 * done) * torch.randn_like(latents)
        targets = None if self.targets is None else self.targets[batch.rows]
        return self.objective(noisy, batch.actions, batch.ended, targets).loss


class Readout(_Stage):
    """Put each frame nearest to the prototype of its state. Half of each batch is frames that it got wrong before."""

    states: Tensor
    errors: Tensor

    def __init__(self, recipe: Recipe, encoder: nn.Module, rate: float, latents: Tensor, states: Tensor) -> None:
        super().__init__()
        self.recipe, self.encoder, self.rate = recipe, encoder, rate
        sums = torch.zeros(int(states.max()) + 1, latents.shape[1]).index_add_(0, states, latents)
        self.quantiser = Prototypes(sums / states.bincount()[:, None])
        spread = (latents - self.quantiser.vectors.detach()[states]).square().sum(1).mean()
        self.sharpness = nn.Parameter(-(spread + 0.01 * latents.var(0).sum()).clamp(min=1e-12).log())
        self.register_buffer("states", states, persistent=False)
        self.register_buffer("errors", (self.quantiser.choose(latents) != states).float())

    def optimiser(self) -> AdamW:
        return adam((self.encoder.parameters(), self.rate), ([self.quantiser.vectors, self.sharpness], HEAD_RATE))

    def draw(self, replay: Replay) -> tuple[Tensor, Tensor]:
        hard = torch.multinomial(self.errors + 1e-3, READOUT_BATCH // 2, replacement=True)
        rows = torch.cat([hard, torch.randint_like(hard, len(self.errors))]).unique()
        return replay.frames(rows), rows

    def loss(self, batch: tuple[Tensor, Tensor], step: int) -> Tensor:
        frames, rows = batch
        logits = -self.sharpness.exp() * self.quantiser.squared_distances(self.encoder(frames))
        losses = functional.cross_entropy(logits, self.states[rows], reduction="none")
        self.errors[rows] = 1 - (-losses.detach()).exp()
        return losses.mean()

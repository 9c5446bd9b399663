"""One encoder through several runs of the training loop, each with its own checkpoint."""

from copy import deepcopy
from dataclasses import asdict, replace
from functools import partial
from pathlib import Path
from statistics import fmean
from typing import Any

import torch
from numpy.typing import NDArray
from torch import nn

from acdfrepro.core.base import require
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.deep.attention import AttentionEncoder
from acdfrepro.deep.checkpoint import Checkpoint, fingerprint
from acdfrepro.deep.encoder import TrainedEncoder, latents_of
from acdfrepro.deep.frozen import blaming_own, encoder_for
from acdfrepro.deep.loop import optimise
from acdfrepro.deep.network import Trainable
from acdfrepro.deep.quantisers import Prototypes
from acdfrepro.deep.replay import as_input, as_tensor
from acdfrepro.deep.runtime import CPU, repeatable, reseed
from acdfrepro.deep.sampler import Sampler
from acdfrepro.deep.saved import NeuralEncoder
from acdfrepro.deep.settings import FIT_RATE, Progress, Recipe
from acdfrepro.deep.stages import SHORT_K, Readout, Round
from acdfrepro.deep.tensors import tensor_bytes
from acdfrepro.learners.neural.responsive import responsive

SAMPLE = 256  # frames from which our network's filters start
LENGTH = 8  # observations in a sequence, unless the horizon needs more
VECTOR_BATCH, PICTURE_BATCH = 32, 16  # sequences
NOT_FINITE = "the network's loss is not finite; scale its input, or lower the learning rate"


class Trainer:
    """Use it inside `repeatable`.

    Attributes:
        kept: A frozen copy of the encoder, as the last stage left it.
        latents: Its latent for each row of the data.
        evaluations: The `step` and `loss` at the end of each round.
        loss_curve: The same, within the rounds.
    """

    def __init__(
        self,
        data: Trajectories,
        recipe: Recipe,
        network: Any = None,
        rate: float = FIT_RATE,
        device: torch.device = CPU,
        folder: Path | None = None,
        progress: bool = False,
        varied: bool = False,
    ) -> None:
        self.data, self.recipe, self.rate, self.is_own = data, recipe, rate, network is not None
        self.device, self.folder, self.progress = device, folder, progress
        reseed(recipe.seed, 0)
        self.encoder, self.width = encoder_for(data.observations[:2], network)
        if not any(weight.requires_grad for weight in self.encoder.parameters()):
            self.encoder.requires_grad_()  # an earlier run returns it frozen; a part that is frozen stays so
        self.has_attention = isinstance(self.encoder, AttentionEncoder)
        if isinstance(self.encoder, AttentionEncoder):
            sample = data.observations[torch.randperm(len(data))[:SAMPLE].numpy()]
            self.encoder.start_from(as_input(as_tensor(sample)), varied)
            if not varied:
                self.encoder.look_around(torch.as_tensor(responsive(data)))
        batch = PICTURE_BATCH if data.observations.ndim > 2 else VECTOR_BATCH
        self.sampler = Sampler(data, max(LENGTH, recipe.K + 3), batch, device)
        self.identity = asdict(recipe) | {"learning_rate": float(rate), "network": repr(self.encoder)}
        self.identity |= {"data": fingerprint(data)} if folder else {}
        self.stages, self.latents = 0, torch.empty(0)
        self.evaluations: list[dict[str, Any]] = []
        self.loss_curve: list[dict[str, Any]] = []
        self.inverse_head: nn.Module | None = None
        self.inverse_model: tuple[nn.Module, nn.Module] | None = None  # the last round's encoder and head, frozen

    def minimise(self, steps: int, targets: NDArray | None) -> None:
        """One round on `ACDFLoss`."""
        recipe, labels = self._next_recipe(steps), None if targets is None else torch.as_tensor(targets)
        stage = Round(recipe, self.encoder, self.width, self.rate, self.sampler, labels, self.inverse_head)
        state = self._train(stage, f"round {self.stages}")
        self.inverse_head = stage.objective.inverse_head
        self.inverse_model = self.kept.encoder, deepcopy(self.inverse_head).cpu().requires_grad_(False)
        before = self.evaluations[-1]["step"] if self.evaluations else 0
        self.loss_curve += [point | {"step": before + point["step"]} for point in state.loss_curve]
        self.evaluations.append({"step": before + steps, "loss": fmean(state.recent_losses)})

    def read_out(self, steps: int, states: NDArray) -> float:
        """Train to give each frame its state, and return the share that it still misreads."""
        recipe, wanted = self._next_recipe(steps), torch.as_tensor(states)
        if len(self.latents) == 0:
            self._keep(Round(recipe, self.encoder, self.width, self.rate, self.sampler, None, None))
        self._train(Readout(recipe, self.encoder, self.rate, self.latents, wanted), "learning to give the states")
        codes = self.kept.quantiser.choose(self.latents)
        # Prototypes that no frame chose are dropped, so that the codes are the machine's states.
        self.kept.quantiser = Prototypes(self.kept.quantiser.vectors[codes.unique()]).requires_grad_(False)
        return float((codes != wanted).float().mean())

    def finish(self) -> NeuralEncoder:
        weights = tensor_bytes("network", self.kept.state_dict(), {})
        gaps = min(self.recipe.K, SHORT_K)
        predictions = self.inverse_model and partial(_action_chances, *self.inverse_model, gaps)
        network = self.kept.encoder if self.is_own else None
        return NeuralEncoder(weights, self.kept.shape, self.is_own, network, predictions)

    def _next_recipe(self, steps: int) -> Recipe:
        """Each stage has random numbers of its own, so that a resumed run draws what it would have."""
        self.stages += 1
        recipe = replace(self.recipe, seed=self.recipe.seed * 2**32 + self.stages, steps=steps)
        reseed(recipe.seed, 0)
        return recipe

    def _train(self, stage: Trainable, title: str) -> Progress:
        checkpoint = None
        if self.folder:
            checkpoint = Checkpoint(self.folder / f"round-{self.stages}.checkpoint.safetensors", self.identity, True)
        kept = TrainedEncoder(stage, self.recipe, self.data.observations.shape[1:])
        with blaming_own(self.is_own):
            state = optimise(stage, self.data, kept, self.device, checkpoint, self.progress, title=title)
        require(state.status == "ok", NOT_FINITE)
        self._keep(stage)
        return state

    def _keep(self, stage: Trainable) -> None:
        self.kept = TrainedEncoder(stage, self.recipe, self.data.observations.shape[1:])
        self.latents = latents_of(self.kept.encoder, self.data.observations)
        require(self.latents.isfinite().all(), NOT_FINITE)


def _action_chances(encoder: nn.Module, head: nn.Module, gaps: int, data: Trajectories) -> list[NDArray]:
    """For each gap k, the chance of each first action for each of `data.pairs(k)`."""
    with repeatable():
        latents, chances = latents_of(encoder, data.observations), []
        for gap in range(gaps):
            first, last = data.pairs(gap + 1)
            chances.append(head(latents[first], latents[last], torch.full(first.shape, gap)).softmax(1).numpy())
        return chances

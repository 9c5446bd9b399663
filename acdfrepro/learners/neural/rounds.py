"""One encoder through several rounds of the training loop, each with its own checkpoint."""

from copy import deepcopy
from functools import partial
from pathlib import Path
from typing import Any

import torch
from numpy.typing import NDArray

from acdfrepro.core.base import Method, require
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.deep.attention import AttentionEncoder
from acdfrepro.deep.checkpoint import Checkpoint, fingerprint
from acdfrepro.deep.encoder import TrainedEncoder, latents_of
from acdfrepro.deep.frozen import blaming_own, encoder_for
from acdfrepro.deep.loop import optimise
from acdfrepro.deep.network import Trainable
from acdfrepro.deep.replay import as_input, as_tensor
from acdfrepro.deep.runtime import CPU, repeatable, reseed
from acdfrepro.deep.settings import Recipe
from acdfrepro.deep.stages import Finder, Reader
from acdfrepro.deep.tensors import tensor_bytes
from acdfrepro.io.networks import NeuralEncoder
from acdfrepro.learners.neural.responsive import responsive

K = 2  # a longer gap dilutes the inverse loss; the forward loss and the counting make up for it
SAMPLE = 256  # frames from which our network's filters start
HEAD_START = 100
MOST_ROUNDS = 100


class Rounds:
    """Use it inside `repeatable`. After each round, `latents` has the latent of each frame."""

    def __init__(
        self,
        data: Trajectories,
        seed: int,
        network: Any = None,
        device: torch.device = CPU,
        folder: Path | None = None,
        progress: bool = False,
        varied: bool = False,
        may_look_in_box: bool = True,
    ) -> None:
        self.data, self.seed, self.device, self.folder, self.progress = data, seed, device, folder, progress
        self.is_own, self.count = network is not None, 0
        reseed(seed, 0)
        self.encoder, self.width = encoder_for(data.observations[:2], network)
        if isinstance(self.encoder, AttentionEncoder):
            sample = data.observations[torch.randperm(len(data))[:SAMPLE].numpy()]
            self.encoder.start_from(as_input(as_tensor(sample)), varied)
            if may_look_in_box and not varied:
                self.encoder.look_around(torch.as_tensor(responsive(data)))
        self.identity = {"seed": seed, "network": repr(self.encoder), "data": fingerprint(data)} if folder else {}
        self.latents = torch.empty(0)
        self.finder: Finder | None = None  # frozen, as its last round left it

    def find(self, steps: int, states: NDArray | None = None, method: Method = "acdf") -> float:
        """Train by ACDF's losses, and return the share of the actions' entropy that the encoder explains."""
        known = None if states is None else torch.as_tensor(states)
        head_start = HEAD_START if self.count == 0 and not self.is_own else 0
        finder = Finder(self._recipe(method, steps), self.encoder, self.width, self.data, known, head_start)
        self._train(finder, "finding what the actions move")
        self.finder = deepcopy(finder).cpu().eval().requires_grad_(False)
        return 1 - float(finder.recent_loss) / finder.chance

    def read(self, steps: int, states: NDArray) -> float:
        """Train to give each frame its state, and return the share that it still misreads."""
        recipe, wanted = self._recipe("acdf", steps), torch.as_tensor(states)
        if len(self.latents) == 0:
            self._keep(Finder(recipe, self.encoder, self.width, self.data, None, 0))
        self._train(Reader(recipe, self.encoder, self.latents, wanted), "learning to read the states")
        return float((self.kept.quantiser.choose(self.latents) != wanted).float().mean())

    def finish(self) -> NeuralEncoder:
        weights = tensor_bytes("network", self.kept.state_dict(), {})
        network, witness = self.kept.encoder if self.is_own else None, self.finder and partial(_guess, self.finder)
        return NeuralEncoder(weights, self.kept.shape, self.is_own, network, witness)

    def _recipe(self, method: Method, steps: int) -> Recipe:
        self.count += 1
        recipe = Recipe(method, self.seed * MOST_ROUNDS + self.count, K, 1, steps)
        reseed(recipe.seed, 0)
        return recipe

    def _train(self, stage: Trainable, title: str) -> None:
        checkpoint = None
        if self.folder:
            checkpoint = Checkpoint(self.folder / f"round-{self.count}.checkpoint.safetensors", self.identity, True)
        kept = TrainedEncoder(stage, stage.recipe, self.data.observations.shape[1:])
        with blaming_own(self.is_own):
            state = optimise(stage, self.data, kept, self.device, checkpoint, self.progress, title=title)
        require(state.status == "ok", "the network's loss is not finite; scale its input, or try another network")
        self._keep(stage)

    def _keep(self, stage: Trainable) -> None:
        self.kept = TrainedEncoder(stage, stage.recipe, self.data.observations.shape[1:])
        self.latents = latents_of(self.kept.encoder, self.data.observations)


def _guess(finder: Finder, data: Trajectories) -> list[NDArray]:
    """For each gap k, the chance of each first action for each of `data.pairs(k)`."""
    with repeatable():
        latents = latents_of(finder.encoder, data.observations)
        ends = ([latents[rows] for rows in data.pairs(k)] for k in range(1, K + 1))
        return [finder.action_logits(now, later, k).softmax(1).numpy() for k, (now, later) in enumerate(ends, 1)]

"""Train a network by the paper's loss in rounds, find states among its latents, and train it to give those states."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from acdfrepro.core.base import DEFAULT_K, Method, require
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.deep.runtime import Device, pick_device, repeatable
from acdfrepro.deep.saved import NeuralEncoder
from acdfrepro.deep.settings import FIT_RATE, FIT_STEPS, MAX_CODES, Recipe
from acdfrepro.io.files import PathLike
from acdfrepro.io.frames import MAX_FRAME_VALUES
from acdfrepro.io.writing import writable_folder
from acdfrepro.learners.clusters import k_means
from acdfrepro.learners.neural.rounds import Trainer
from acdfrepro.learners.neural.states import (
    MISREAD,
    Candidate,
    best,
    candidate,
    repeated_states,
    without_rare_copies,
    without_rare_starts,
)

FIRST_ROUND, LATER_ROUND = 600, 400  # steps
READOUT_STEPS = (300, 600, 1200)  # in turn, until few frames are misread


def neural(
    data: Trajectories,
    seed: int = 0,
    progress: bool = False,
    method: Method = "acdf",
    K: int = DEFAULT_K,
    **options: Any,
) -> NeuralEncoder:
    is_readable = data.has_frames or options.get("network") is not None
    require(is_readable, "the neural learner reads arrays, not labels, unless you give it your own network")
    return trained(data, Recipe(method, seed, K, MAX_CODES, FIT_STEPS), progress=progress, **options).finish()


def trained(
    data: Trajectories,
    recipe: Recipe,
    network: Any = None,
    rate: float = FIT_RATE,
    device: Device = "auto",
    folder: PathLike | None = None,
    progress: bool = False,
) -> Trainer:
    values = data.observations[0].size
    require(values <= MAX_FRAME_VALUES, f"a frame has {values:,} values, past the limit of {MAX_FRAME_VALUES:,}")
    target, checkpoints = pick_device(device), None if folder is None else writable_folder(folder)
    with repeatable(target), threadpool_limits(1):
        # Our network for pictures finds an agent by how it stands out from noise. Frames that repeat have none.
        may_skip_rounds = network is None and data.observations.ndim > 2 and recipe.method == "acdf"
        states = repeated_states(data) if may_skip_rounds else None
        if states is not None and states.max() >= recipe.codes:
            states = None  # only the rounds can keep to the limit
        if states is not None:
            data, states = without_rare_starts(data, states)
        trainer = Trainer(data, recipe, network, rate, target, checkpoints, progress, varied=states is not None)
        if states is None:
            states = _states_by_rounds(trainer)
        for steps in READOUT_STEPS:
            if trainer.read_out(min(steps, recipe.steps), states) <= MISREAD:
                break
        return trainer


def _states_by_rounds(trainer: Trainer) -> NDArray:
    """With ACDF, a round's forward head predicts the clusters of the round before.

    They are not merged first: merging impure clusters loses distinctions that the encoder has begun to make.
    """
    recipe, targets = trainer.recipe, None
    found: list[Candidate] = []
    for steps in np.diff([0, *range(FIRST_ROUND, recipe.steps, LATER_ROUND), recipe.steps]):
        trainer.minimise(int(steps), targets)
        found.append(candidate(trainer.latents.numpy(), trainer.data, recipe))
        trainer.evaluations[-1] |= {"codes_used": found[-1].n_states, "counted_loss": found[-1].loss}
        if found[-1].is_complete:
            break
        # Our network for pictures may need a second round to find a small agent. Until then its clusters are noise.
        is_blind = len(found) == found[0].n_states == 1 and trainer.has_attention
        targets = found[-1].clusters if recipe.method == "acdf" and not is_blind else None
    chosen = best(found)
    if chosen.n_states > recipe.codes:
        return k_means(trainer.latents.numpy(), recipe.codes, recipe.seed)
    if recipe.method == "acdf":
        return without_rare_copies(chosen.states, trainer.latents.numpy(), trainer.data)
    return chosen.states

"""Try linear encoders on the pixels' values and then, if those give no deterministic machine, on their levels."""

import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from itertools import chain
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from acdfrepro.core.base import require
from acdfrepro.core.closure import controls_nothing
from acdfrepro.core.frames import MAX_FRAMES
from acdfrepro.core.linear_encoder import OFFER, Features, LinearEncoder
from acdfrepro.core.machine import MAX_MISREAD, Machine, machine_of
from acdfrepro.core.trajectories import Trajectories, row_chunks
from acdfrepro.learners.linear.candidates import CENTRES, candidates
from acdfrepro.learners.linear.features import pixel_levels, pixel_values
from acdfrepro.learners.merge.reduction import drop_clocks

MAX_ACTIONS = 32  # each adds a block of rows to the matrix that is decomposed in every round
MAX_FIRST_CONFLICTS = 0.75  # if more of the steps conflict at the first try, pruning pixels will not find the state
Lift = Callable[[NDArray, np.random.Generator], Features]


class Attempt(NamedTuple):
    score: float
    encoder: LinearEncoder
    states: NDArray  # of each frame


def linear(
    data: Trajectories,
    seed: int = 0,
    progress: bool = False,
    lifts: Sequence[Lift] = (pixel_values, pixel_levels),
    centres: int = CENTRES,
) -> LinearEncoder:
    """Try each way to lift frames to features, until one gives a deterministic machine; or else take the best."""
    require(data.has_frames, "the linear learner needs observations that are arrays, not labels")
    require(
        data.n_actions <= MAX_ACTIONS,
        f"{data.n_actions:,} distinct actions are past the limit of {MAX_ACTIONS} for frames; continuous "
        "actions must be binned",
    )
    fitted = data.head(MAX_FRAMES)
    attempts: list[Attempt] = []
    with threadpool_limits(1):  # sums depend on the number of threads
        for lift in lifts:
            if attempts and progress and data.observations.ndim > 2:
                tqdm.write(f"The pixels' values leave doubt; trying their levels. {OFFER}", sys.stderr)
            attempts.append(_attempt(fitted, lift, np.random.default_rng(seed), progress, centres))
            machine = machine_of(attempts[-1].states, fitted)
            if machine.conflict_share <= MAX_MISREAD and not controls_nothing(machine):
                return attempts[-1].encoder
    return min(attempts, key=lambda attempt: attempt.score).encoder


def _attempt(data: Trajectories, lift: Lift, rng: np.random.Generator, progress: bool, centres: int) -> Attempt:
    features = lift(data.observations, rng)
    require(len(features), "the frames never change")
    x, mean, unit = _standardised(features, data.observations)
    found = candidates(x, data, rng, centres)
    best = next(found)
    if len(data) < MAX_FRAMES or machine_of(best.codes, data).conflict_share < MAX_FIRST_CONFLICTS:
        found = tqdm(chain([best], found), "trying encoders", unit=" encoders", disable=not progress, leave=False)
        best = min(found, key=lambda candidate: candidate.score)

    # The candidate's rule reads standardised features; the encoder's must read them as they come.
    weights = best.weights.astype(float) / unit
    bias = best.bias - mean[best.columns] @ weights
    rule = LinearEncoder(features[best.columns], weights, bias, best.importance, np.arange(len(bias)))
    used, codes = np.unique(rule(data.observations), return_inverse=True)
    states = _without_clocks(machine_of(codes, data))
    encoder = replace(rule, weights=weights[:, used], bias=bias[used], states=states)
    return Attempt(best.score, encoder, states[codes])


def _standardised(features: Features, frames: NDArray) -> tuple[NDArray, NDArray, float]:
    """The features in single precision, less their mean and over one unit for all; with that mean and unit."""
    mean = np.sum([features(frames[rows]).sum(axis=0) for rows in row_chunks(frames)], axis=0) / len(frames)
    x = np.vstack([(features(frames[rows]) - mean).astype(np.float32) for rows in row_chunks(frames)])
    unit = np.abs(x).max()
    x /= unit
    return x, mean, unit


def _without_clocks(machine: Machine) -> NDArray:
    """The state of each code. Only a table that is nearly deterministic can show what is a clock."""
    if machine.conflict_share > MAX_MISREAD:
        return machine.assignment
    return drop_clocks(machine).assignment

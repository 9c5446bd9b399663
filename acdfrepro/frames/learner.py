"""Learning a machine from frames, with a verdict."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from acdfrepro.base import plural, require
from acdfrepro.deep.worlds import machine_of
from acdfrepro.frame_encoder import Features, FrameEncoder, row_chunks
from acdfrepro.frames.features import pixel_levels, pixel_values
from acdfrepro.frames.linear import Candidate, candidates
from acdfrepro.machine import UNSEEN, Diagnosis, Machine, canonical
from acdfrepro.tabular.diagnosis import conflict_share, controls_nothing, verdict_of
from acdfrepro.tabular.reduction import drop_clocks
from acdfrepro.trajectories import Trajectories

MAX_ACTIONS, MIN_FRAMES, FITTED_FRAMES = 32, 100, 12_000
MAX_CONFLICTS, MIN_VISITS = 0.005, 20
Lift = Callable[[NDArray, np.random.Generator], Features]


def learn_frames(
    data: Trajectories, seed: int, progress: bool, lifts: Sequence[Lift] = (pixel_values, pixel_levels)
) -> Machine:
    """Try the pixels' values, and then, if that ends in doubt, their levels."""
    frames = data.observations
    require(
        frames.dtype.kind in "biuf" and frames.size,
        f"frames must hold numbers, not {frames.dtype} of shape {frames.shape[1:]}",
    )
    require(
        data.n_actions <= MAX_ACTIONS,
        f"{data.n_actions:,} distinct actions are past the limit of {MAX_ACTIONS} for frames; continuous "
        "actions must be binned",
    )
    for rows in row_chunks(frames):
        finite = np.isfinite(frames[rows]).reshape(len(frames[rows]), -1).all(axis=1)
        require(finite.all(), f"frame {rows.start + finite.argmin()} holds NaN or an infinite value")

    attempts = []
    with threadpool_limits(1):  # sums depend on the number of threads
        for lift in lifts:
            attempts.append(_attempt(data, lift, np.random.default_rng(seed), progress))
            if (diagnosis := attempts[-1][1].diagnosis) and diagnosis.verdict != "doubtful":
                return attempts[-1][1]
    return min(attempts, key=lambda attempt: attempt[0])[1]


def _attempt(data: Trajectories, lift: Lift, rng: np.random.Generator, progress: bool) -> tuple[float, Machine]:
    fitted = data.head(FITTED_FRAMES)
    frames = fitted.observations
    features = lift(frames, rng)
    require(len(features), "the frames never change")
    mean = np.sum([features(frames[rows]).sum(axis=0) for rows in row_chunks(frames)], axis=0) / len(frames)
    x = np.vstack([(features(frames[rows]) - mean).astype(np.float32) for rows in row_chunks(frames)])
    unit = np.abs(x).max()
    x /= unit

    found = tqdm(candidates(x, fitted, rng), "trying encoders", unit=" encoders", disable=not progress, leave=False)
    best = min(found, key=lambda one: one.score)
    weights = best.weights.astype(float) / unit
    encoder = FrameEncoder(
        frames.shape[1:],
        features[best.columns],
        weights,
        best.bias - mean[best.columns] @ weights,
        best.importance,
        np.arange(len(best.bias)),
    )
    return best.score, _machine(encoder, best, data, fitted, x, rng)


def _machine(
    encoder: FrameEncoder,
    best: Candidate,
    data: Trajectories,
    fitted: Trajectories,
    x: NDArray,
    rng: np.random.Generator,
) -> Machine:
    codes = encoder(data.observations)
    used, codes = np.unique(codes, return_inverse=True)
    by_code = machine_of(codes, data)
    state_of = (
        drop_clocks(by_code, least=2).assignment if conflict_share(by_code) <= MAX_CONFLICTS else by_code.assignment
    )
    encoder = replace(encoder, weights=encoder.weights[:, used], bias=encoder.bias[used], states=state_of)
    states = state_of[codes]
    machine = Machine.from_assignment(states, data.relabelled(np.arange(len(data))))

    # Each frame's code from a classifier that never saw it; the frames past those fitted are held out anyway.
    lookup = np.full(len(best.bias), state_of.max() + 1)
    lookup[used] = state_of
    held_out = np.append(lookup[best.codes], states[len(fitted) :])
    accuracy = 1 - conflict_share(machine_of(held_out, data))
    causes = []
    if len(data) < MIN_FRAMES:
        causes.append(f"too few frames: {len(data)} cannot both build an encoder and test it")
    elif accuracy < 1 - MAX_CONFLICTS:
        causes.append(
            f"no deterministic machine was found: {1 - accuracy:.1%} of the held-out steps contradict the "
            "table. The dynamics may be random, the frames too few, or the state beyond what this encoder can read"
        )
    elif controls_nothing(machine):
        causes.append(
            "no effect of the actions was found: they may have none, or the encoder cannot read it from the frames"
        )
    elif misses_control(x, states[: len(fitted)], fitted, rng):
        causes.append("the actions affect something in the frames that the machine lacks")
    elif rare := _rare_states(machine):
        causes.append(f"too few frames: {plural(rare, 'state')} seen only a few times may be spurious")
    thin = [str(frame) for frame in np.flatnonzero(held_out != states)]
    return replace(machine, encoder=encoder, diagnosis=Diagnosis(*verdict_of(machine, causes), accuracy, 1.0, thin))


def _rare_states(machine: Machine) -> int:
    """Those with few visits and an untried action. An overfitted encoder can make such a state out of odd frames."""
    untried = np.any(machine.transitions == UNSEEN, axis=1)
    untried[machine.terminal_states] = machine.visits[machine.terminal_states] <= 1
    return int(np.sum(untried & (machine.visits < MIN_VISITS)))


def misses_control(
    x: NDArray, states: NDArray, data: Trajectories, rng: np.random.Generator, shuffles: int = 8
) -> bool:
    """Whether the action still goes with how the frame changes, given the state and the next state.

    This is the log learner's permutation test, with products of features in the place of repeated observations.
    """
    first, last = data.pairs()
    group = canonical(states[first] * (states.max() + 1) + states[last])
    order = np.argsort(group, kind="stable")
    group, first, last = group[order], first[order], last[order]
    sketch = x @ rng.standard_normal((x.shape[1], min(x.shape[1], 256)), np.float32)
    values, vectors = np.linalg.eigh(sketch.T @ sketch)
    y = sketch @ (vectors / np.sqrt(values + 1e-3 * values[-1])) * np.sqrt(len(x), dtype=np.float32)
    before, after = np.column_stack([y[first], np.ones(len(first), y.dtype)]), y[last]
    taken = np.eye(data.n_actions, dtype=y.dtype)[data.actions[first]]
    usual = np.add.reduceat(taken, np.flatnonzero(np.diff(group, prepend=-1))) / np.bincount(group)[:, None]
    surprise = (taken - usual[group]).astype(y.dtype)

    def strength(rows: NDArray) -> float:
        return float(sum(np.square(before.T @ (after * column[:, None])).sum() for column in surprise[rows].T))

    null = [strength(np.argsort(group + rng.random(len(group)))) for _ in range(shuffles)]
    return strength(np.arange(len(group))) > 1.05 * np.mean(null) + 8 * np.std(null) + 1e-3

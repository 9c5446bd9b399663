"""For the Markov question: does a step's result depend on where the agent has been lately, as a door does on a key?

Each state is ranked by how recently it was visited. The statistic is the strongest correlation of a step's result with
the difference between two states' ranks, since one state may set a switch and another clear it.
"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import xlogy

from acdfrepro.core.frames import MAX_FRAMES, whitened_sketch
from acdfrepro.core.labels import canonical, joint
from acdfrepro.core.machine import Machine
from acdfrepro.core.statistics import group_means, permutation_test, summing
from acdfrepro.core.trajectories import Trajectories, episode_numbers, step_numbers
from acdfrepro.diagnosis.steps import Steps

MAX_ROWS, MAX_STATES = 40_000, 128  # these bound the time of the test to about a second
BURN_IN = 40  # steps into an episode; until then, noise that starts afresh may go with the history
MIN_SPREAD = 0.2  # about that of the greatest of many standard normal numbers
NAME = "where the agent has been lately"


def recency_tests(
    machine: Machine, data: Trajectories, is_sticky: bool, rng: np.random.Generator
) -> Iterator[tuple[str, float]]:
    merges_labels = not data.has_frames and machine.n_states < data.n_observations
    if not (data.has_frames or merges_labels or machine.stochastic):
        return
    steps = Steps.of(machine, data, MAX_FRAMES if data.has_frames else MAX_ROWS)
    ranks, seen = _ranks(steps, steps.states), steps.data.observations
    if data.has_frames and (moved := steps.state != steps.successor).any():  # or it would show the same frame again
        known = joint(steps.move, np.minimum(step_numbers(steps.data.following)[steps.first], BURN_IN))
        features = whitened_sketch(seen, rng)
        components = _first_components(
            features[steps.first[moved]], features[steps.last[moved]], steps.successor[moved]
        )
        yield NAME, _test(ranks[moved], *components, joint(known, steps.successor)[moved], rng)
    if merges_labels:
        groups = joint(joint(seen[steps.first], steps.action), steps.successor)
        yield NAME, _test(ranks, *_indicators(seen[steps.last], steps.successor), groups, rng)
    if machine.stochastic and not is_sticky:  # the recent states give away the action that may stick
        yield NAME, _test(ranks, *_indicators(joint(steps.move, steps.successor), steps.move), steps.move, rng)
        yield "what the episode has done so far", _key_test(steps, ranks, rng)


def _test(ranks: NDArray, results: csr_array, part: NDArray, groups: NDArray, rng: np.random.Generator) -> float:
    """Each row of `results` is a unit vector over the steps of one `part` of the log, such as those into one state."""
    part, groups = canonical(part), canonical(groups)
    ranks = ranks - group_means(ranks, groups)[groups]
    ranks /= np.sqrt(group_means(ranks**2, part) + 1e-9)[part]
    owner = part[results.indices[results.indptr[:-1]]]

    def strongest(order: NDArray) -> float:
        correlations = results @ ranks[order]
        leading = (summing(owner) @ correlations**2).argmax(axis=1)
        direction = correlations[np.arange(len(owner)), leading[owner], None]
        along = summing(owner) @ (correlations * direction) / np.sqrt(summing(owner) @ direction**2 + 1e-9)
        return float(
            np.max(np.ptp(along, axis=1) - np.sqrt(np.bincount(owner)))
        )  # more results reach further by chance

    return permutation_test(strongest, groups, rng, MIN_SPREAD)


def _key_test(steps: Steps, ranks: NDArray, rng: np.random.Generator) -> float:
    """A key that is kept: does a move's result depend on whether its episode has yet made some move, or some visit?"""
    entered_by = np.zeros(len(steps.data), int)
    entered_by[steps.last] = steps.move + 1
    is_done = (np.hstack([ranks, _ranks(steps, entered_by)]) > 0).astype(np.float32)
    result = joint(steps.move, steps.successor)
    owner = steps.move[np.unique(result, return_index=True)[1]]

    def log_likelihood(groups: NDArray) -> NDArray:
        done, sizes = summing(groups).astype(np.float32) @ is_done, np.bincount(groups)[:, None]
        return xlogy(done, done) + xlogy(sizes - done, sizes - done) - xlogy(sizes, sizes)

    by_chance = log_likelihood(steps.move) + np.bincount(owner)[:, None] / 2  # each result gains half a nat
    return permutation_test(
        lambda order: np.max(summing(owner) @ log_likelihood(result[order]) - by_chance), steps.move, rng
    )


def _ranks(steps: Steps, places: NDArray) -> NDArray:
    """For each step, the busiest places' ranks by their last visit in its episode; 0 for those that have had none."""
    episodes = episode_numbers(steps.data.following)
    order, place = np.argsort(episodes, kind="stable"), np.arange(len(episodes))
    start = np.searchsorted(episodes[order], episodes[order])
    watched = np.argsort(-np.bincount(places), kind="stable")[:MAX_STATES]
    visit = np.maximum.accumulate(np.where(places[order, None] == watched, place[:, None], -1))
    ranks = np.where(visit >= start[:, None], visit.argsort(axis=1).argsort(axis=1) + 1.0, 0)
    return ranks[np.argsort(order)[steps.first]]


def _indicators(labels: NDArray, part: NDArray) -> tuple[csr_array, NDArray]:
    _, label, count = np.unique(labels, return_inverse=True, return_counts=True)
    return summing(label, count[label] ** -0.5), part


def _first_components(before: NDArray, after: NDArray, successor: NDArray) -> tuple[csr_array, NDArray]:
    """One for each state: the main way in which its frames vary, beyond the noise that the frame before showed."""
    state = np.unique(successor, return_inverse=True)[1]
    before, after = (np.column_stack([features, np.zeros(len(state))]) for features in (before, after))  # never empty
    after -= group_means(after, state)[state]
    after -= before @ np.linalg.lstsq(before, after, rcond=1e-3)[0]
    weights = np.empty(len(state))
    for one in range(state.max() + 1):
        weights[state == one] = np.linalg.svd(after[state == one], full_matrices=False)[0][:, 0]
    return summing(state, weights), state

"""How well a machine predicts steps that were left out of its counts, and which observations have little evidence."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.labels import joint
from acdfrepro.core.machine import Machine, machine_of
from acdfrepro.core.trajectories import Trajectories


class Scores(NamedTuple):
    accuracy: float | None  # among the covered steps
    coverage: float  # the share of held-out steps whose observations are known from others


def held_out_scores(machine: Machine, data: Trajectories, held_out: NDArray) -> Scores:
    if not data.has_frames:
        return _leave_one_out(machine, data)
    states, (first, last) = machine.assignment, data.only(held_out).pairs()
    if len(first) == 0:
        return Scores(None, 0.0)
    table = machine_of(states, data.only(~held_out)).transitions
    return Scores(float(np.mean(table[states[first], data.actions[first]] == states[last])), 1.0)


def _leave_one_out(machine: Machine, data: Trajectories) -> Scores:
    """A step is predicted if its result is still the most frequent for its move, without it."""
    state, action, successor, count = machine.edges.T
    move, is_usual = joint(state, action), machine.transitions[state, action] == successor
    lead, runner_up = np.zeros(machine.transitions.shape, int), np.zeros(move.max() + 1, int)
    np.maximum.at(runner_up, move[~is_usual], count[~is_usual])
    lead[state[is_usual], action[is_usual]] = (count - runner_up[move])[is_usual]

    before, action, after, count = data.edges.T
    moves, observed = (machine.assignment[before], action), Machine.as_observed(data)
    is_right = (machine.transitions[moves] == machine.assignment[after]) & (lead[moves] > 1)
    known = count * ((observed.visits[before] > 1) & (observed.visits[after] > 1))
    return Scores(float(known @ is_right / known.sum()) if known.any() else None, float(known.sum() / count.sum()))


def thin_observations(machine: Machine, data: Trajectories) -> NDArray:
    """Labels that at most one step reaches; or frames that the machine did not expect, after one that it did."""
    if not data.has_frames:
        return np.flatnonzero(Machine.as_observed(data).entries <= 1)
    (first, last), states = data.pairs(), machine.assignment
    unexpected = np.zeros(len(data), bool)
    unexpected[last] = machine.transitions[states[first], data.actions[first]] != states[last]
    return np.sort(last[unexpected[last] & ~unexpected[first]])

"""Correcting the merges: single observations move to a better state, and a state of two kinds is split.

Once its neighbours are whole states, the noise drops out: all the observations of one state are entered from the
same (state, action) pairs equally often, and each action takes them to the same states equally often.
"""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from acdfrepro.core.labels import canonical
from acdfrepro.core.machine import Machine
from acdfrepro.core.statistics import log_bayes_factor, summing

CONCENTRATION = 2.0  # the weight of the prior, in steps: a state is expected to have only a few neighbours


def moved(machine: Machine, observed: Machine, ends: NDArray) -> Machine:
    """Each observation goes to its likeliest state. Those at which episodes end share a state only with each other."""
    states, sizes = machine.assignment, np.bincount(machine.assignment)
    is_allowed = ends[:, None] == (np.bincount(states, ends) > 0)
    evidence = membership(machine, observed)
    best = np.where(is_allowed, evidence + np.log(sizes), -np.inf).argmax(axis=1)
    # An observation that fits nowhere would go to some tiny state, which has too few steps to speak against it.
    fits = evidence[np.arange(len(best)), best] > 0
    would_swap = (sizes[states] == 1) & (sizes[best] == 1)
    return observed.merged(canonical(np.where(fits & ~would_swap, best, states)))


def split(machine: Machine, observed: Machine) -> Machine:
    """Cut in two each state whose observations differ, along their main axis, by more than counting noise would."""
    before, action, after, count = observed.edges.T
    states, ways = machine.assignment, machine.transitions.size
    way_in, way_out = (states[end] * len(machine.action_names) + action for end in (before, after))
    cells = np.append(after, before), np.append(way_in, ways + way_out)
    profiles = csr_array((np.tile(count, 2), cells), shape=(len(states), 2 * ways))
    halves = 2 * states
    for state in np.flatnonzero(np.bincount(states, np.diff(profiles.indptr) > 0) > 1):
        members = np.flatnonzero((states == state) & (np.diff(profiles.indptr) > 0))
        counts = profiles[members][:, np.unique(profiles[members].indices)].toarray()
        expected = np.outer(counts.sum(axis=1), counts.sum(axis=0)) / counts.sum()
        axes, strengths, _ = np.linalg.svd((counts - expected) / np.sqrt(expected), full_matrices=False)
        if strengths[0] > np.sqrt(counts.shape).sum():  # about the most that a matrix of standard normal noise has
            halves[members] += axes[:, 0] > 0
    return observed.merged(canonical(halves))


def membership(machine: Machine, observed: Machine) -> NDArray:
    """For each (observation, state), the log of the Bayes factor against the observation being a state of its own.

    An observation is compared with the rest of its state, so one that is alone there scores 0.
    """
    before, action, after, count = observed.edges.T
    states, actions = machine.assignment, len(machine.action_names)
    total = _of_outcomes(after, states[before] * actions + action, count, states)
    for taken in (action == each for each in np.unique(action)):
        total += _of_outcomes(before[taken], states[after[taken]], count[taken], states)
    return total


def _of_outcomes(observation: NDArray, outcome: NDArray, count: NDArray, states: NDArray) -> NDArray:
    """The same for one kind of outcome, whose prior is centred on its frequencies in the whole log."""
    own = csr_array((count, (observation, outcome)), shape=(len(states), outcome.max() + 1))
    prior, totals = CONCENTRATION * own.sum(axis=0) / own.sum(), own.sum(axis=1)
    others = np.bincount(states, totals) - totals[:, None] * (states[:, None] == np.arange(states.max() + 1))

    # Only an outcome that both the observation and the state have adds anything to the sum.
    cells, pooled = coo_array(own), csr_array((summing(states) @ own).T)
    met = coo_array(pooled[cells.col])  # a row for each cell, with the states that have its outcome
    row, mine = cells.row[met.row], cells.data[met.row]
    gain = log_bayes_factor(mine, met.data - mine * (states[row] == met.col), prior[cells.col[met.row]])
    shared = np.bincount(row * others.shape[1] + met.col, gain, others.size).reshape(others.shape)
    return shared - log_bayes_factor(totals[:, None], others, CONCENTRATION)

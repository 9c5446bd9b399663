"""Best guesses about what closure has too few steps to decide."""

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.labels import canonical, pair_off
from acdfrepro.core.machine import UNSEEN, Machine
from acdfrepro.core.twins import possible_twins


def place_starts(machine: Machine, observed: Machine) -> Machine:
    """Put each observation that no step enters in the rarest state that makes its moves.

    A busy state would have shown that observation after some step too.
    """
    states, rarest_first = machine.assignment.copy(), np.argsort(machine.visits, kind="stable")
    starts = np.flatnonzero((observed.entries == 0) & (observed.visits > 0))
    moves = np.where(observed.transitions[starts] == UNSEEN, UNSEEN, states[observed.transitions[starts]])
    kinds, kind = np.unique(moves, axis=0, return_inverse=True)
    table = machine.transitions[rarest_first]
    chosen = np.array([_first_match(table, row) for row in kinds], int)[kind.ravel()]
    states[starts[chosen >= 0]] = rarest_first[chosen[chosen >= 0]]
    return machine if np.array_equal(states, machine.assignment) else observed.merged(canonical(states))


def _first_match(table: NDArray, row: NDArray) -> int:
    matches = np.all(table[:, row != UNSEEN] == row[row != UNSEEN], axis=1)
    return int(matches.argmax()) if matches.any() else -1


def merge_twins(machine: Machine, observed: Machine) -> Machine:
    """Merge possible twins, first those that agree on the most actions."""
    while True:
        pairs = possible_twins(machine, observed)
        shared_actions = sum((tried[pairs].all(axis=1) for tried in machine.tries.T > 0), np.zeros(len(pairs), int))
        if not shared_actions.any():
            return machine
        machine = machine.merged(pair_off(machine.n_states, pairs[shared_actions == shared_actions.max()]))

"""The congruence closure: states that follow the same state and action are merged, until no edge conflicts."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.labels import canonical
from acdfrepro.core.machine import UNSEEN, Machine

WORTH_COMPILING = 1000  # edges plus table cells; Python takes a millisecond or two, and loading numba half a second


def congruence(edges: NDArray, states: int) -> NDArray:
    """The finest grouping of states in which these edges (state, action, next state, ...) are deterministic."""
    actions = int(edges[:, 1].max(initial=0)) + 1
    join = _compiled_close() if len(edges) + states * actions > WORTH_COMPILING else _close
    return canonical(join(np.ascontiguousarray(edges[:, :3]), states, actions))


def phases(machine: Machine) -> NDArray:
    """The clock of each state: all that is still deterministic once the actions are forgotten."""
    return congruence(machine.edges * [1, 0, 1, 1], machine.n_states)


def controls_nothing(machine: Machine) -> bool:
    """Whether the whole machine is a clock."""
    return machine.n_states == phases(machine).max() + 1


def close(machine: Machine) -> Machine:
    """Merge until no edge conflicts. One wrong row can merge everything."""
    return machine.merged(congruence(machine.edges, machine.n_states))


def close_as_in(machine: Machine, observed: Machine) -> Machine:
    """Make only those of a machine's merges that are forced by the steps that agree with its table."""
    before, action, after, _ = observed.edges.T
    agrees = machine.transitions[machine.assignment[before], action] == machine.assignment[after]
    return close(replace(observed, edges=observed.edges[agrees]))


@cache
def _compiled_close() -> Callable[[NDArray, int, int], NDArray]:
    from acdfrepro.core.compiled import compiled

    return compiled(_close)


def _close(edges: NDArray, states: int, actions: int) -> NDArray:
    """Union-find, in which joining two states also joins their successors."""
    parent, successor = np.arange(states), np.full((states, actions), UNSEEN)

    def find(state: int) -> int:
        while parent[state] != state:
            parent[state] = parent[parent[state]]
            state = parent[state]
        return state

    pending = [(0, 0) for _ in range(0)]
    for row in range(len(edges)):
        state, action = find(edges[row, 0]), edges[row, 1]
        if successor[state, action] == UNSEEN:
            successor[state, action] = edges[row, 2]
        pending.append((successor[state, action], edges[row, 2]))
        while pending:
            one, other = pending.pop()
            one, other = find(one), find(other)
            if one != other:
                kept, gone = min(one, other), max(one, other)
                parent[gone] = kept
                for a in range(actions):
                    if successor[kept, a] == UNSEEN:
                        successor[kept, a] = successor[gone, a]
                    elif successor[gone, a] != UNSEEN:
                        pending.append((successor[kept, a], successor[gone, a]))
    for state in range(states):
        parent[state] = find(state)
    return parent

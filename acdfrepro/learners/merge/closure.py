"""Merging by determinism: observations that follow the same state and action are the same state."""

from collections.abc import Callable
from dataclasses import replace
from functools import cache

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from acdfrepro.core.labels import canonical, joint
from acdfrepro.core.machine import UNSEEN, Machine

ERROR_RATE = 0.03  # the most mislogged actions allowed for; at 3%, four like steps still make an edge certain
CERTAIN = 1e-6  # the chance of an edge by mislogging; so small, since a large log has a million edges and one is fatal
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


def close_on_evidence(machine: Machine) -> Machine:
    """Merge only along edges that mislogged actions cannot explain, and then attach what is left."""
    while True:
        groups = congruence(machine.edges[is_certain(machine.edges)], machine.n_states)
        if groups.max() + 1 == machine.n_states:
            break
        machine = machine.merged(groups)
    while (groups := _attach_loose(machine)).max() + 1 < machine.n_states:
        machine = machine.merged(groups)
    return machine


def is_certain(edges: NDArray) -> NDArray:
    """Whether each edge was seen too often to be the work of mislogged actions."""
    return _chance_of_error(edges) <= CERTAIN


def _chance_of_error(edges: NDArray) -> NDArray:
    """The chance that so many of the steps between an edge's two states got its action by mistake."""
    state, _, successor, count = edges.T
    pair = joint(state, successor)
    steps_between = np.bincount(pair, count).astype(np.int64)[pair]
    return bdtrc(count - 1, steps_between, ERROR_RATE)


def _attach_loose(machine: Machine) -> NDArray:
    """Join each state that no certain edge enters to the usual successor on its best edge.

    Each makes one link and the other states make none, so no two certain states can end up together.
    """
    state, action, successor, count = machine.edges.T
    chance = _chance_of_error(machine.edges)
    loose = np.bincount(successor[chance <= CERTAIN], minlength=machine.n_states) == 0
    usual = machine.transitions[state, action]
    likely = chance <= 2 * ERROR_RATE  # such as the only step between two states, or one of two
    usable = np.flatnonzero(loose[successor] & (usual != successor) & likely)
    busiest_first = usable[np.argsort(-count[usable], kind="stable")]
    best = busiest_first[np.unique(successor[busiest_first], return_index=True)[1]]  # one for each loose state
    links = coo_array((np.ones(len(best)), (successor[best], usual[best])), shape=(machine.n_states,) * 2)
    return canonical(connected_components(links, directed=False)[1])


def well_attested(machine: Machine, least: int) -> NDArray:
    """The transition table, without the edges that were seen fewer than `least` times."""
    state, action, successor, _ = machine.edges[machine.edges[:, 3] >= least].T
    kept = machine.transitions[state, action] == successor
    table = np.full_like(machine.transitions, UNSEEN)
    table[state[kept], action[kept]] = successor[kept]
    return table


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

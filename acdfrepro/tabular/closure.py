"""Merging by determinism: observations that follow the same state and action are the same state."""

import numpy as np
from numba import njit
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from acdfrepro.machine import UNSEEN, Machine, canonical

ERROR_RATE = 0.03  # the most mislogged actions that the evidence allows for
CERTAIN = 1e-6  # an edge is certain if mislogging would produce it no more often than this
_VOTES, _VOTE_CELLS, _VOTE_STATES = 5, 5_000_000, 1000


def congruence(edges: NDArray, states: int) -> NDArray:
    """The finest grouping of states in which these edges (state, action, next state, ...) are deterministic."""
    actions = int(edges[:, 1].max(initial=0)) + 1
    return canonical(_close(np.ascontiguousarray(edges[:, :3]), states, actions))


def phases(machine: Machine) -> NDArray:
    """The clock of each state: all that is still deterministic once the actions are forgotten."""
    return congruence(machine.edges * [1, 0, 1, 1], machine.n_states)


def close(machine: Machine) -> Machine:
    """Merge until no edge conflicts. One wrong row can merge everything."""
    return machine.merged(congruence(machine.edges, machine.n_states))


def close_on_evidence(machine: Machine) -> Machine:
    """Merge only along edges that mislogged actions cannot explain, and then attach what is left."""
    while True:
        groups = congruence(machine.edges[_chance_of_error(machine.edges) <= CERTAIN], machine.n_states)
        if groups.max() + 1 == machine.n_states:
            break
        machine = machine.merged(groups)
    while (groups := _attach_loose(machine)).max() + 1 < machine.n_states:
        machine = machine.merged(groups)
    return machine


def _chance_of_error(edges: NDArray) -> NDArray:
    """The chance that so many of the steps between an edge's two states got its action by mistake."""
    state, _, successor, count = edges.T
    _, pair = np.unique(state * (successor.max() + 1) + successor, return_inverse=True)
    return bdtrc(count - 1, np.bincount(pair, count).astype(np.int64)[pair], ERROR_RATE)


def _attach_loose(machine: Machine) -> NDArray:
    """Join each state that no certain edge enters to the usual successor on its best edge.

    Each makes one link and the other states make none, so no two certain states can end up together.
    """
    state, action, successor, count = machine.edges.T
    chance = _chance_of_error(machine.edges)
    loose = np.bincount(successor[chance <= CERTAIN], minlength=machine.n_states) == 0
    usual = machine.transitions[state, action]
    usable = np.flatnonzero(loose[successor] & (usual != successor) & (chance <= 2 * ERROR_RATE))
    usable = usable[np.argsort(-count[usable], kind="stable")]
    best = usable[np.unique(successor[usable], return_index=True)[1]]
    links = coo_array((np.ones(len(best)), (successor[best], usual[best])), shape=(machine.n_states,) * 2)
    return canonical(connected_components(links, directed=False)[1])


def vote(machine: Machine, observed: Machine) -> Machine:
    """Move each observation to the state that best explains the steps into and out of it.

    `observed` is the same log with every observation as its own state. A tie, as for an observation that only
    ever starts an episode, goes to the rarer state: a busy one would have shown it before.
    """
    before, action, after, count = observed.edges.T
    for _ in range(_VOTES):
        table, states = machine.transitions, machine.assignment
        size, actions = table.shape
        if size > _VOTE_STATES:
            break
        logged = table[:, :, None] == np.arange(size)  # (state, action, next state)
        # Nothing if the table agrees; little if it does under another action; much if it cannot at all.
        cost = np.where(logged, 0, np.where(logged.any(axis=1, keepdims=True) | (table == UNSEEN)[:, :, None], 1, 3))
        conflict = table[states[before], action] != states[after]
        unreached = np.bincount(after, minlength=len(states)) == 0
        unsettled = np.unique(np.concatenate([before[conflict], after[conflict], np.flatnonzero(unreached)]))
        shape = (len(states), size * actions)
        into = csr_array((count, (after, states[before] * actions + action)), shape=shape)
        out_of = csr_array((count, (before, action * size + states[after])), shape=shape)
        moved = states.copy()
        for rows in np.array_split(unsettled, len(unsettled) * size // _VOTE_CELLS + 1):
            total = into[rows] @ cost.reshape(-1, size) + out_of[rows] @ cost.reshape(size, -1).T
            total = total + machine.visits / (2 * machine.visits.max())
            better = total.min(axis=1) < total[np.arange(len(rows)), states[rows]]
            moved[rows[better]] = total.argmin(axis=1)[better]
        if np.array_equal(moved, states):
            break
        machine = observed.merged(canonical(moved))
    return machine


def well_attested(machine: Machine, least: int) -> NDArray:
    """The transition table, without the edges that were seen fewer than `least` times."""
    state, action, successor, _ = machine.edges[machine.edges[:, 3] >= least].T
    kept = machine.transitions[state, action] == successor
    table = np.full_like(machine.transitions, UNSEEN)
    table[state[kept], action[kept]] = successor[kept]
    return table


@njit(cache=True)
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

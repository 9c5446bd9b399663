"""Closure that allows for a few mislogged actions."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import coo_array
from scipy.sparse.csgraph import connected_components
from scipy.special import bdtrc

from acdfrepro.core.closure import congruence
from acdfrepro.core.labels import canonical, joint
from acdfrepro.core.machine import Machine
from acdfrepro.core.statistics import FALSE_ALARM_RATE

MISLOGGED = 0.03  # the largest share of wrong actions that is allowed for


def close_on_evidence(machine: Machine) -> Machine:
    """Merge only along edges that mislogged actions cannot explain, and then attach what is left."""
    while True:
        groups = congruence(machine.edges[_is_certain(_chance_of_error(machine.edges))], machine.n_states)
        if groups.max() + 1 == machine.n_states:
            break
        machine = machine.merged(groups)
    while (groups := _attach_loose(machine)).max() + 1 < machine.n_states:
        machine = machine.merged(groups)
    return machine


def _is_certain(chance_of_error: NDArray) -> NDArray:
    """Whether each edge was seen too often to be the work of mislogged actions. One wrong edge is fatal."""
    return chance_of_error <= FALSE_ALARM_RATE / len(chance_of_error)


def _chance_of_error(edges: NDArray) -> NDArray:
    """The chance that so many of the steps between an edge's two states got its action by mistake."""
    state, _, successor, count = edges.T
    pair = joint(state, successor)
    steps_between = np.bincount(pair, count).astype(np.int64)[pair]
    return bdtrc(count - 1, steps_between, MISLOGGED)


def _attach_loose(machine: Machine) -> NDArray:
    """Join each state that no certain edge enters to the usual successor on its best edge.

    Each makes one link and the other states make none, so no two certain states can end up together.
    """
    state, action, successor, count = machine.edges.T
    chance = _chance_of_error(machine.edges)
    loose = np.bincount(successor[_is_certain(chance)], minlength=machine.n_states) == 0
    usual = machine.transitions[state, action]
    likely = chance <= 2 * MISLOGGED  # such as the only step between two states, or one of two
    usable = np.flatnonzero(loose[successor] & (usual != successor) & likely)
    busiest_first = usable[np.argsort(-count[usable], kind="stable")]
    best = busiest_first[np.unique(successor[busiest_first], return_index=True)[1]]  # one for each loose state
    links = coo_array((np.ones(len(best)), (successor[best], usual[best])), shape=(machine.n_states,) * 2)
    return canonical(connected_components(links, directed=False)[1])

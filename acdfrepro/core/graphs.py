"""Connectivity and periodicity of a transition table, in which -1 marks a missing edge."""

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import connected_components, shortest_path

from acdfrepro.core.labels import canonical
from acdfrepro.core.machine import UNSEEN


def adjacency(transitions: NDArray) -> csr_array:
    state, action = np.nonzero(transitions != UNSEEN)
    ends = (state.astype(np.int32), transitions[state, action].astype(np.int32))
    return csr_array((np.ones(len(state)), ends), shape=(len(transitions),) * 2)


def distances(transitions: NDArray, start: int | None = None) -> NDArray:
    """Steps from every state (or from one) to every state; infinite where there is no path."""
    return shortest_path(adjacency(transitions), unweighted=True, indices=start)


def components(transitions: NDArray) -> NDArray:
    """The strongly connected component of each state."""
    return canonical(connected_components(adjacency(transitions), connection="strong")[1])


def cyclic_classes(transitions: NDArray) -> NDArray:
    """The cyclic class of each state of an irreducible machine. State 0 is in class 0."""
    depth = distances(transitions, 0).astype(np.int64)
    slips = (depth[:, None] + 1 - depth[transitions])[transitions != UNSEEN]
    return depth % max(np.gcd.reduce(slips), 1)

"""Diameter, girth, period, witness distance (Section 3.1) and synchronisation of a deterministic table.

W(a, b) is the least k for which some state, the witness, has paths of exactly k steps to both a and b.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.base import require
from acdfrepro.core.compiled import compiled
from acdfrepro.core.graphs import cyclic_classes, distances
from acdfrepro.core.machine import UNSEEN

MAX_STATES = 5000  # the tables below have one entry for each pair of states


class Witness(NamedTuple):
    """Two lists of actions of the same, least length that lead from `state` to two given states."""

    state: int
    first: list[int]
    second: list[int]


def require_manageable(states: int) -> None:
    require(states <= MAX_STATES, f"{states:,} states are past the analysis's limit of {MAX_STATES:,}")


def largest_finite(steps: NDArray) -> int:
    return int(steps.max(where=np.isfinite(steps), initial=0))


def diameter(transitions: NDArray) -> int:
    """The most steps that any state needs to reach another that it can reach."""
    return largest_finite(distances(transitions))


def girth(transitions: NDArray, apart: NDArray | None = None) -> int:
    """The length of a strongly connected table's shortest cycle. `apart` is its `distances`, if they are at hand."""
    apart = distances(transitions) if apart is None else apart
    state, action = np.nonzero(transitions != UNSEEN)
    return 1 + int(apart[transitions[state, action], state].min())


def is_synchronising(transitions: NDArray) -> bool:
    """Whether some sequence of actions takes all states to one. It does if each two states can be taken to one."""
    n = len(transitions)
    require_manageable(n)
    require(transitions.min() >= 0, "the test for synchronisation needs every edge")
    return bool(_count_meeting(*_predecessors(transitions)) == n * (n + 1) // 2)


def period(transitions: NDArray) -> int:
    """The greatest common divisor of the lengths of an irreducible machine's cycles."""
    return int(cyclic_classes(transitions).max()) + 1


def witness_distances(transitions: NDArray) -> NDArray:
    """W(a, b) for every pair of states; infinite where there is no witness."""
    require_manageable(len(transitions))
    steps = _search_pairs(np.ascontiguousarray(transitions, np.int64))
    return np.where(steps < 0, np.inf, steps)


def witness_distance(transitions: NDArray) -> int:
    """The largest finite W(a, b)."""
    return largest_finite(witness_distances(transitions))


def witness(transitions: NDArray, a: int, b: int) -> Witness | None:
    """A nearest witness of two states, with both paths."""
    return trace_witness(transitions, witness_distances(transitions), a, b)


def trace_witness(transitions: NDArray, steps: NDArray, a: int, b: int) -> Witness | None:
    """Walk back from both states, always to a pair whose witness distance in `steps` is one less."""
    if np.isinf(steps[a, b]):
        return None
    paths = np.empty((2, int(steps[a, b])), np.int32)  # a path can be n * n / 2 steps long
    return Witness(_walk_back(*_predecessors(transitions), steps, a, b, paths), *paths.tolist())


def _predecessors(transitions: NDArray) -> tuple[NDArray, NDArray]:
    """The states that an action takes to c are `sources[action, starts[action, c] : starts[action, c + 1]]`."""
    sources = np.ascontiguousarray(np.argsort(transitions.T, axis=1, kind="stable"))
    states = np.arange(len(transitions) + 1)
    return sources, np.array([np.searchsorted(np.sort(column), states) for column in transitions.T])


@compiled
def _walk_back(sources: NDArray, starts: NDArray, steps: NDArray, a: int, b: int, paths: NDArray) -> int:
    """Fill in both paths, and return the witness. Of the steps that would do, the least states' are taken."""
    for k in range(paths.shape[1] - 1, -1, -1):
        best = (len(steps), 0, 0, 0)
        for left in range(len(sources)):
            for x in sources[left, starts[left, a] : starts[left, a + 1]]:
                for right in range(len(sources)):
                    for y in sources[right, starts[right, b] : starts[right, b + 1]]:
                        if steps[x, y] == k and (x, left, y, right) < best:
                            best = (x, left, y, right)
        a, paths[0, k], b, paths[1, k] = best
    return a


@compiled
def _search_pairs(transitions: NDArray) -> NDArray:
    """Breadth first from every pair (c, c). Moving one walker at a time costs n * n * actions, not its square.

    W is symmetric, so (a, b) stands in the queue for (b, a) too.
    """
    n = len(transitions)
    steps, half_moved = np.full((n, n), -1, np.int32), np.zeros((n, n), np.bool_)
    queue, end = np.empty(n * (n + 1) // 2, np.int32), n
    for state in range(n):
        steps[state, state], queue[state] = 0, state * n + state
    at = 0
    while at < end:
        a, b = divmod(queue[at], n)
        at += 1
        for c in transitions[a]:
            if c != UNSEEN and not half_moved[c, b]:
                half_moved[c, b] = True
                for d in transitions[b]:
                    if d != UNSEEN and steps[c, d] < 0:
                        steps[c, d] = steps[d, c] = steps[a, b] + 1
                        queue[end] = c * n + d
                        end += 1
    return steps


@compiled
def _count_meeting(sources: NDArray, starts: NDArray) -> int:
    """How many a <= b the same actions can take to one state, by breadth-first search backwards from every (c, c)."""
    actions, n = sources.shape
    meets, queue, end = np.zeros((n, n), np.bool_), np.empty(n * (n + 1) // 2, np.int32), n
    for state in range(n):
        meets[state, state], queue[state] = True, state * n + state
    at = 0
    while at < end < len(queue):
        c, d = divmod(queue[at], n)
        at += 1
        for action in range(actions):
            for i in range(starts[action, c], starts[action, c + 1]):
                for j in range(starts[action, d], starts[action, d + 1]):
                    a, b = min(sources[action, i], sources[action, j]), max(sources[action, i], sources[action, j])
                    if not meets[a, b]:
                        meets[a, b], queue[end] = True, a * n + b
                        end += 1
    return end

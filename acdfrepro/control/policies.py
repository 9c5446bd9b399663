"""The best action in every state for reaching a goal: first by the chance of ever doing so, and then by the steps."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, eye_array
from scipy.sparse.csgraph import dijkstra
from scipy.sparse.linalg import spsolve

from acdfrepro.core.machine import Machine

NONE = -1  # the action at a goal, or where no way to one is known
DISCOUNT = 1 - 1e-7  # so a million more steps cost a tenth of the chance, and a policy never waits for nothing
MAX_ROUNDS = 1000  # of policy iteration, which ends within a few dozen unless rounding makes it cycle


class Policy(NamedTuple):
    """Each has an entry for every state."""

    actions: NDArray
    chances: NDArray  # of reaching a goal
    steps: NDArray  # expected, if it does; else infinite


def best_policy(machine: Machine, goals: NDArray) -> Policy:
    """Policy iteration on the machine's probabilities; or on its table alone, if it is not stochastic.

    Either way the chances and the steps are by the probabilities, since a few conflicts may be real slips.
    """
    size, count = machine.transitions.shape
    state, action, successor, _ = machine.edges.T
    is_goal, shape = np.isin(np.arange(size), goals), (size * count, size)
    seen = csr_array((machine.shares, (state * count + action, successor)), shape=shape)
    weights = machine.shares if machine.stochastic else 1.0 * (machine.transitions[state, action] == successor)
    kept = (weights > 0) & ~is_goal[state]
    state, action, successor, weights = state[kept], action[kept], successor[kept], weights[kept]
    moves = csr_array((weights, (state * count + action, successor)), shape=shape)

    # Start from a policy that may get one step nearer everywhere, so that every state has some value to improve.
    backwards = csr_array((weights, (successor.astype(np.int32), state.astype(np.int32))), shape=(size, size))
    distance = dijkstra(backwards, indices=np.flatnonzero(is_goal), unweighted=True, min_only=True)
    nearer = np.bincount(state * count + action, weights * (distance[successor] < distance[state]), size * count)
    actions, rows = nearer.reshape(size, count).argmax(axis=1), np.arange(size)
    active = np.isfinite(distance) & ~is_goal

    def total(moves: csr_array, rewards: NDArray, discount: float = 1.0) -> NDArray:
        """The expected sum of the rewards in the states that the policy passes through."""
        chosen = csr_array(moves[rows * count + actions].multiply(active[:, None]))
        return np.atleast_1d(spsolve((eye_array(size) - discount * chosen).tocsc(), rewards))

    for _ in range(MAX_ROUNDS):
        values = (moves @ total(moves, 1.0 * is_goal, DISCOUNT)).reshape(size, count)
        better = active & (values.max(axis=1) > values[rows, actions] * (1 + 1e-11))
        if not better.any():
            break
        actions[better] = values.argmax(axis=1)[better]
    chances = np.clip(total(seen, 1.0 * is_goal), 0, 1) * np.isfinite(distance)
    steps = np.divide(total(seen, chances * active), chances, out=np.full(size, np.inf), where=chances > 0)
    return Policy(np.where(active, actions, NONE), chances, steps)


def likeliest_way(machine: Machine, actions: NDArray, start: int, goal: int) -> list[int]:
    """The actions of the single most likely run of a policy that ends at the goal."""
    state, action, successor, _ = machine.edges.T
    taken = actions[state] == action
    costs = 1e-9 - np.log(machine.shares[taken])  # a sure move must cost something, or it would be no edge
    ends = state[taken].astype(np.int32), successor[taken].astype(np.int32)
    _, before = dijkstra(
        csr_array((costs, ends), shape=(machine.n_states,) * 2), indices=start, return_predecessors=True
    )
    way = []
    while goal != start:
        goal = before[goal]
        way.append(int(actions[goal]))
    return way[::-1]

"""Which action to take next. The policy is told the learned state of each observation, and nothing else about it."""

from collections import deque

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.sparse.csgraph import dijkstra

from acdfrepro.core.encoder import UNKNOWN
from acdfrepro.core.labels import joint
from acdfrepro.core.machine import Machine
from acdfrepro.core.trajectories import Trajectories

RESET = -1  # in place of an action
BLAMED = 3  # moves, up to the one that surprises: a new state that looks like an old one shows only as it is left
SURPRISE_WEIGHT = 20  # a move that is always followed by a surprise is tried so many times more than the others
NEED_POWER = 4  # of a move's need, against its distance; so an untried move is worth a long way
TRIP_COST, RESET_COST = 3, 50  # in steps: what any trip is taken to cost, and one that needs a reset


class CountPolicy:
    """Goes to the move that is most needed for its distance, takes it, and then takes a few at random.

    Args:
        machine: The table to plan on.
        data: What it was counted from.
        tail: How many random moves. Through them a learner sees enough of a new state, and of those beyond it.
        resets: Whether it may ask for a reset.
    """

    def __init__(self, machine: Machine, data: Trajectories, tail: int, resets: bool, rng: np.random.Generator) -> None:
        self.machine, self.tail, self.resets, self.rng = machine, tail, resets, rng
        self.tries = machine.tries
        self.surprise = _surprises(machine, data) / (self.tries + 1)
        self.wanted = np.ones(self.tries.shape, bool)
        terminal = np.intersect1d(machine.terminal_states, machine.states_in(data)[data.terminated])
        self.wanted[terminal] = False
        for move in machine.masked:
            self.wanted[move] = False
        self._costs, self._action = _links(machine, terminal)
        self._route: deque[tuple[int, int]] = deque()  # the (state, action) pairs that are left; the last is the goal
        self._random = 0
        self.repeats = 1  # how many times in a row it makes a move that should stay put

    @property
    def has_untried(self) -> bool:
        return not self.tries[self.wanted].all()

    def __call__(self, state: int, may_reset: bool) -> int:
        if self._route and self._route[0][0] != state:
            self.tries[self._route[-1]] += 1  # so that a way which keeps failing is given up
            self._route.clear()
        is_free = not self._route and not self._random and state != UNKNOWN and self.wanted.any()
        may_reset &= self.resets
        if is_free and not self._plan(state, may_reset) and may_reset:
            return RESET
        if not self._route:
            return self._any_action(state)
        state, action = self._route.popleft()
        self.tries[state, action] += 1
        self._random = 0 if self._route else self.tail
        return action

    def _any_action(self, state: int) -> int:
        self._random, action = max(self._random - 1, 0), int(self.rng.integers(self.tries.shape[1]))
        if state != UNKNOWN:
            self.tries[state, action] += 1
        return action

    def _plan(self, state: int, may_reset: bool) -> bool:
        """Set the route, unless the best move cannot be reached from here."""
        distance, before = dijkstra(self._costs, indices=state, return_predecessors=True)
        cost = TRIP_COST + np.where(np.isinf(distance) & may_reset, RESET_COST, distance)[:, None]
        need = self.wanted * (1 + SURPRISE_WEIGHT * self.surprise) / (0.5 + self.tries)
        worth = need**NEED_POWER / cost * self.rng.uniform(1, 1.01, need.shape)  # ties are broken at random
        goal, action = divmod(int(worth.argmax()), need.shape[1])
        if np.isinf(distance[goal]) or worth.max() == 0:
            return False
        self._route.extend([(goal, action)] * (self.repeats if self.machine.transitions[goal, action] == goal else 1))
        while goal != state:
            self._route.appendleft((before[goal], self._action[before[goal], goal]))
            goal = before[goal]
        return True


def _links(machine: Machine, terminal: NDArray) -> tuple[csr_array, dict[tuple[int, int], int]]:
    """The cost of the best move from each state to each next one, and its action. It may slip, or end the episode."""
    state, action, successor, _ = machine.edges.T
    move = joint(state, action)
    risk = np.bincount(move, machine.shares * np.isin(successor, terminal))[move]
    costs = (1 + RESET_COST * risk) / machine.shares
    best = {(int(state[edge]), int(successor[edge])): edge for edge in np.argsort(-costs, kind="stable")}
    graph = csr_array((costs[list(best.values())], tuple(np.array(list(best), np.int32).T)), (machine.n_states,) * 2)
    return graph, {link: int(action[edge]) for link, edge in best.items()}


def _surprises(machine: Machine, data: Trajectories) -> NDArray:
    """For each move, how often the machine was contradicted within a few steps of it."""
    (first, last), states = data.pairs(), machine.states_in(data)
    move, is_blamed = (states[first], data.actions[first]), np.zeros(len(data), bool)
    is_blamed[first] = machine.transitions[move] != states[last]
    for _ in range(BLAMED - 1):
        is_blamed[first] |= is_blamed[last]
    counts = np.zeros(machine.transitions.shape)
    np.add.at(counts, move, is_blamed[first])
    return counts

"""Plans on a learned machine, and the open-loop test of Appendix I.5."""

from collections import deque
from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.machine import UNSEEN, Machine

if TYPE_CHECKING:
    from acdfrepro.core.policies import Policy

PLANNING_TRIALS, SUCCESS_PERCENT = 1000, 98.0  # the paper's


_LastSteps = dict[int, tuple[int, int] | None]  # for each state, the state and action before it; None at the start


def _last_steps(transitions: NDArray, start: int) -> _LastSteps:
    """Breadth first, so that lower actions win ties."""
    steps: _LastSteps = {start: None}
    frontier = deque([start])
    while frontier:
        state = frontier.popleft()
        for action, successor in enumerate(transitions[state].tolist()):
            if successor != UNSEEN and successor not in steps:
                steps[successor] = state, action
                frontier.append(successor)
    return steps


def _way_to(state: int, last_steps: _LastSteps) -> list[int]:
    actions = []
    while step := last_steps[state]:
        state, action = step
        actions.append(action)
    return actions[::-1]


def shortest_plans(transitions: NDArray, start: int) -> dict[int, list[int]]:
    """A shortest list of actions to each state that can be reached."""
    steps = _last_steps(transitions, start)
    return {state: _way_to(state, steps) for state in steps}


class Plan(list[str]):
    """A list of actions, and the policy that they come from. All its figures take the machine to be right.

    If moves slip, the list is only the likeliest way in which the policy succeeds, so follow the policy.
    """

    def __init__(self, actions: Iterable[str], machine: Machine, start: int, goal: int) -> None:
        super().__init__(actions)
        self._machine, self._start, self._goal = machine, start, goal

    @cached_property
    def _best(self) -> "Policy":
        from acdfrepro.core.policies import best_policy  # SciPy is slow to import

        return best_policy(self._machine, np.array([self._goal]))

    @property
    def policy(self) -> dict[int, str]:
        """The action for each state that has a way to the goal: the surest, and among those the quickest."""
        names = self._machine.action_names
        return {state: names[action] for state, action in enumerate(self._best.actions.tolist()) if action >= 0}

    @property
    def chance_of_success(self) -> float:
        """That the policy ever reaches the goal from the start, with no time limit."""
        return round(float(self._best.chances[self._start]), 9)

    @property
    def expected_steps(self) -> float:
        """The mean length of the runs that do."""
        return round(float(self._best.steps[self._start]), 6)

    def __repr__(self) -> str:
        if not self._machine.stochastic:
            return super().__repr__()
        return f"Plan({self.chance_of_success:.1%} chance of success, in {self.expected_steps:.1f} steps on average)"


def plan(machine: Machine, start: object, goal: object) -> Plan | None:
    """The shortest actions from one observation to another's state; `None` if no way is known.

    On a stochastic machine, read the result's `policy`, `chance_of_success` and `expected_steps`.
    """
    first, end = machine.encode(start), machine.encode(goal)
    found = Plan([], machine, first, end)
    if machine.stochastic:
        from acdfrepro.core.policies import likeliest_way

        way = likeliest_way(machine, found._best.actions, first, end) if found._best.chances[first] > 0 else None
    else:
        steps = _last_steps(machine.transitions, first)
        way = _way_to(end, steps) if end in steps else None
    if way is None:
        return None
    found.extend(machine.action_names[action] for action in way)
    return found


def rollout(transitions: NDArray, start: int, actions: list[int]) -> list[int]:
    """The states that a list of actions passes through, the start included."""
    states = [start]
    for action in actions:
        states.append(int(transitions[states[-1], action]))
    return states


def open_loop_percent(learned: NDArray, codes: NDArray, true: NDArray, states: NDArray) -> float:
    """How often a plan made on the learned table, and run blind on the true one, reaches its goal.

    `codes` and `states` have one row (start, goal) for each trial. Finding no plan is a failure.
    """
    plans = {start: shortest_plans(learned, start) for start in set(codes[:, 0].tolist()) if start < len(learned)}
    successes = 0
    for (start_code, goal_code), (start, goal) in zip(codes.tolist(), states.tolist(), strict=True):
        actions = plans.get(start_code, {}).get(goal_code)
        successes += actions is not None and rollout(true, start, actions)[-1] == goal
    return 100 * successes / len(codes)

"""Plans between two observations, on a learned machine."""

from collections.abc import Iterable
from functools import cached_property
from typing import TYPE_CHECKING

import numpy as np

from acdfrepro.core.base import InputError
from acdfrepro.core.machine import Machine
from acdfrepro.core.paths import shortest_plan

if TYPE_CHECKING:
    from acdfrepro.control.policies import Policy


class Plan(list[str]):
    """A list of actions, and the policy that they come from. All its figures take the machine to be right.

    If moves slip, the list is only the likeliest way in which the policy succeeds, so follow the policy.
    """

    def __init__(self, actions: Iterable[str], machine: Machine, start: int, goal: int) -> None:
        super().__init__(actions)
        self._machine, self._start, self._goal = machine, start, goal
        self._of_states = self  # the same plan between the two states, if this one is between observations

    @cached_property
    def _best(self) -> "Policy":
        from acdfrepro.control.policies import best_policy  # SciPy is slow to import

        return best_policy(self._machine, np.array([self._goal]))

    @property
    def policy(self) -> dict[int, str]:
        """For each state with a way to the goal's state, the surest action, and among those the quickest."""
        names, actions = self._machine.action_names, self._of_states._best.actions
        return {state: names[action] for state, action in enumerate(actions.tolist()) if action >= 0}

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


def plan(machine: Machine, start: object, goal: object, *, force: bool = False) -> Plan | None:
    """The shortest actions from one observation to another's state; `None` if no way is known.

    If the observations themselves move deterministically, the plan reaches that very observation. On a stochastic
    machine, read the result's `policy`, `chance_of_success` and `expected_steps`. A doubtful machine is refused,
    unless `force` is true.
    """
    require_trusted(machine, force)
    of_states = Plan([], machine, machine.encode(start), machine.encode(goal))
    found, finer = of_states, machine.unreduced
    if finer:
        found = Plan([], finer, finer.encode(start), finer.encode(goal))
        found._of_states = of_states
    way = _likeliest_way(found) if machine.stochastic else _shortest_way(found)
    if way is None:
        return None
    found.extend(machine.action_names[action] for action in way)
    return found


def require_trusted(machine: Machine, force: bool) -> None:
    if machine.diagnosis and machine.diagnosis.verdict == "doubtful" and not force:
        cause = "".join(f" ({cause})" for cause in machine.diagnosis.causes[:1])
        raise InputError(f"this machine is doubtful{cause}; to use it anyway, give force=True or --force")


def _shortest_way(empty: Plan) -> list[int] | None:
    return shortest_plan(empty._machine.transitions, empty._start, empty._goal)


def _likeliest_way(empty: Plan) -> list[int] | None:
    from acdfrepro.control.policies import likeliest_way

    if empty._best.chances[empty._start] == 0:
        return None
    return likeliest_way(empty._machine, empty._best.actions, empty._start, empty._goal)

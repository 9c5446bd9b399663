"""A log as a machine sees it."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.labels import joint
from acdfrepro.core.machine import Machine
from acdfrepro.core.trajectories import Trajectories

LAGS = 3  # the most steps that a test looks back or ahead


@dataclass(frozen=True)
class Steps:
    """`states` has an entry for each row of `data`, and each later array has one for each step."""

    data: Trajectories
    states: NDArray
    first: NDArray  # the row that it leaves
    last: NDArray  # and the row that it enters
    state: NDArray
    action: NDArray
    successor: NDArray
    move: NDArray  # its state and action, as one label
    is_conflict: NDArray

    @classmethod
    def of(cls, machine: Machine, data: Trajectories, rows: int) -> "Steps":
        """Those of the first episodes, up to so many rows."""
        data, states = machine.head_of(data, rows)
        first, last = data.pairs()
        state, action, successor = states[first], data.actions[first], states[last]
        is_conflict = machine.transitions[state, action] != successor
        return cls(data, states, first, last, state, action, successor, joint(state, action), is_conflict)

    def before(self, values: NDArray) -> NDArray:
        """For each step, 1 + the value of the step before it; or 0, if it begins an episode."""
        by_row = np.zeros(len(self.data), int)
        by_row[self.last] = values + 1
        return by_row[self.first]

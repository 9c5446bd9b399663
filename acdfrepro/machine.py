"""What every learner returns: an encoder, and the transition table counted through it."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acdfrepro.base import plural, require
from acdfrepro.trajectories import Trajectories

UNSEEN = -1  # in a transition table: this action was never taken in this state


@dataclass(frozen=True, eq=False, repr=False)
class Machine:
    """A learned controllable machine.

    Attributes:
        assignment: The state of each observation.
        edges: One row (state, action, next state, count) for each transition that was seen.
        observation_names: The observations' labels.
        action_names: The actions' labels.
    """

    assignment: NDArray
    edges: NDArray
    observation_names: tuple[str, ...]
    action_names: tuple[str, ...]

    @classmethod
    def from_assignment(cls, assignment: ArrayLike, data: Trajectories) -> "Machine":
        """Count the data's transitions through an encoder, given as the state of each observation."""
        states = np.asarray(assignment, np.int64)
        require(states.shape == (data.n_observations,), f"give a state for each of {data.n_observations} observations")
        before, action, after = data.steps
        edges = tally(states[before], action, states[after])
        return cls(states, edges, data.observation_names, data.action_names)

    def __repr__(self) -> str:
        return (
            f"Machine({plural(self.n_states, 'state')}, {plural(len(self.action_names), 'action')}, "
            f"{plural(len(self.unseen), 'unseen edge')}, {plural(len(self.conflicts), 'conflict')})"
        )

    @property
    def n_states(self) -> int:
        return int(self.assignment.max()) + 1

    @cached_property
    def transitions(self) -> NDArray:
        """Each state's most frequent successor under each action (the lowest if tied), or -1."""
        state, action, successor, count = self.edges.T
        order = np.lexsort((successor, -count))
        _, first = np.unique((state * len(self.action_names) + action)[order], return_index=True)
        winners = order[first]
        table = np.full((self.n_states, len(self.action_names)), UNSEEN)
        table[state[winners], action[winners]] = successor[winners]
        return table

    @property
    def unseen(self) -> NDArray:
        """The (state, action) pairs that the data never tried."""
        return np.argwhere(self.transitions == UNSEEN)

    @property
    def conflicts(self) -> NDArray:
        """The rows of `edges` that disagree with `transitions`."""
        state, action, successor, _ = self.edges.T
        return self.edges[self.transitions[state, action] != successor]

    @cached_property
    def blocks(self) -> list[list[str]]:
        """The observations of each state."""
        blocks: list[list[str]] = [[] for _ in range(self.n_states)]
        for name, state in zip(self.observation_names, self.assignment, strict=True):
            blocks[state].append(name)
        return blocks

    def encode(self, observation: object) -> int:
        """The state of an observation, given by its label."""
        require(str(observation) in self._states, f"the machine has never seen the observation {observation!r}")
        return self._states[str(observation)]

    @cached_property
    def _states(self) -> dict[str, int]:
        return dict(zip(self.observation_names, self.assignment.tolist(), strict=True))


def tally(*columns: NDArray) -> NDArray:
    """The distinct rows of some columns of whole numbers, sorted, with a last column of counts."""
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    keys, counts = np.unique(np.ravel_multi_index(columns, shape), return_counts=True)
    return np.column_stack([*np.unravel_index(keys, shape), counts])


def canonical(labels: ArrayLike) -> NDArray:
    """Number labels by first appearance, so that equal partitions become equal arrays."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]

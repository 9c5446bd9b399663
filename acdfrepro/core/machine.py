"""What learning returns: an encoder, and the transition table counted through it."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acdfrepro.core.base import InputError, plural, require
from acdfrepro.core.diagnosis import Diagnosis
from acdfrepro.core.encoder import UNKNOWN, FrameEncoder
from acdfrepro.core.labels import joint, tally
from acdfrepro.core.lookup import Lookup
from acdfrepro.core.trajectories import Trajectories

UNSEEN = -1  # in a transition table: this action was never taken in this state
MAX_CONFLICTS = 0.05  # of the steps; a little over the share of mislogged actions that the merge learner allows for
MAX_MISREAD = 0.005  # of the steps; a misread frame spoils two, so this keeps well inside 99% of frames read rightly


@dataclass(frozen=True, eq=False, repr=False)
class Machine:
    """A learned controllable machine.

    Attributes:
        assignment: The state of each observation.
        edges: One row (state, action, next state, count) for each transition that was seen.
        observation_names: The observations' labels.
        action_names: The actions' labels.
        diagnosis: How far to trust it, if it came from `learn`.
        encoder: If it was learned from frames, the function from frames to states, which gives -1 to a frame
            that is new to it, or unlike the data. Its observations are then those frames, labelled by their index.
        cut_off: The states that the data never leaves, but where its episodes may only have been cut short.
        stochastic: Whether its moves slip: over 5% of the steps disagree with `transitions`, and no check found
            anything but chance in that. Then `probabilities` describes it, and `transitions` only the likeliest moves.
        columns: The columns that were named or selected as the observation. A label joins their values with `|`.
        header: All the columns that those were selected from, in the order of a whole row.
        masked: The (state, action) pairs that the environment's action mask never allowed.
        drops_clock: Whether a state's observations differ by a clock: something that moves, or stays fixed, in the
            same way whatever the actions.
        unreduced: If the observations themselves move deterministically, the machine with a state for each, on which
            plans are made.
        origins: Where the conflicts came from: a row (observation, action, next state, count) for the steps of each
            state and action with several outcomes. It is empty if the machine is stochastic.
        source: The name of the data, if it came from a file or an environment.
        learner: The name of the learner.
    """

    assignment: NDArray
    edges: NDArray
    observation_names: tuple[str, ...]
    action_names: tuple[str, ...]
    diagnosis: Diagnosis | None = None
    encoder: FrameEncoder | None = None
    cut_off: tuple[int, ...] = ()
    stochastic: bool = False
    columns: tuple[str, ...] = ()
    header: tuple[str, ...] = ()
    masked: tuple[tuple[int, int], ...] = ()
    drops_clock: bool = False
    unreduced: "Machine | None" = None
    source: str = ""
    learner: str = ""
    origins: tuple[tuple[int, ...], ...] = ()

    @classmethod
    def from_assignment(cls, assignment: ArrayLike, data: Trajectories) -> "Machine":
        """Count the data's transitions through an encoder, given as the state of each observation."""
        states = np.asarray(assignment, np.int64)
        require(
            states.shape == (data.n_observations,),
            f"give a state for each of {data.n_observations} observations",
        )
        return cls.as_observed(data).merged(states)

    @classmethod
    def as_observed(cls, data: Trajectories) -> "Machine":
        """The machine that merges nothing: each label is a state of its own."""
        return cls(
            np.arange(data.n_observations), data.edges, data.observation_names, data.action_names, columns=data.columns
        )

    def __repr__(self) -> str:
        kind = "stochastic" if self.stochastic else plural(len(self.conflicts), "conflict")
        return (
            f"Machine({plural(self.n_states, 'state')}, {plural(len(self.action_names), 'action')}, "
            f"{plural(len(self.unseen), 'unseen edge')}, {kind})"
        )

    @property
    def n_states(self) -> int:
        return int(self.assignment.max()) + 1

    def merged(self, states: NDArray) -> "Machine":
        """The machine with each state replaced by `states[state]`."""
        state, action, successor, count = self.edges.T
        edges = tally(states[state], action, states[successor], weights=count)
        return replace(self, assignment=states[self.assignment], edges=edges, cut_off=(), masked=(), origins=())

    def states_in(self, data: Trajectories) -> NDArray:
        """The state of each row of the data that the machine was learned from."""
        return self.assignment if data.has_frames else self.assignment[data.observations]

    def states_of(self, finer: "Machine") -> NDArray:
        """The state here of each state of a machine that merges fewer of the same observations."""
        states = np.zeros(finer.n_states, int)
        states[finer.assignment] = self.assignment
        return states

    def with_origins(self, data: Trajectories) -> "Machine":
        """With its `origins`, from the data that it was learned from."""
        if self.stochastic or not len(self.conflicts):
            return self
        is_forked = np.zeros(self.transitions.shape, bool)
        is_forked[tuple(self.conflicts[:, :2].T)] = True
        (first, last), states = data.pairs(), self.states_in(data)
        kept = is_forked[states[first], data.actions[first]]
        first, last = first[kept], last[kept]
        rows = tally(first if data.has_frames else data.observations[first], data.actions[first], states[last])
        return replace(self, origins=tuple(map(tuple, rows.tolist())))

    def head_of(self, data: Trajectories, rows: int) -> tuple[Trajectories, NDArray]:
        """The first so many rows of that data, and the state of each."""
        kept = data.head_rows(rows)
        return data.taking(kept), self.states_in(data)[kept]

    @cached_property
    def transitions(self) -> NDArray:
        """Each state's most frequent successor under each action (the lowest if tied), or -1."""
        state, action, successor, count = self.edges.T
        n, best = self.n_states, np.full(self.n_states * len(self.action_names), -1)
        # One number holds both, so that its maximum has the highest count, and then the lowest successor.
        np.maximum.at(best, state * len(self.action_names) + action, count * n + (n - 1 - successor))
        return np.where(best < 0, UNSEEN, n - 1 - best % n).reshape(n, len(self.action_names))

    @property
    def shares(self) -> NDArray:
        """For each row of `edges`, its share of the steps that took its action in its state."""
        state, action, _, count = self.edges.T
        move = joint(state, action)
        return count / np.bincount(move, count)[move]

    @cached_property
    def probabilities(self) -> NDArray:
        """The estimated P[state, action, next state]. An untried action has all zeros."""
        chances = np.zeros((self.n_states, len(self.action_names), self.n_states))
        chances[tuple(self.edges[:, :3].T)] = self.shares
        return chances

    @property
    def action_counts(self) -> tuple[NDArray, NDArray, NDArray]:
        """Each two states with a step from one to the other, and how often each action made that step."""
        state, action, successor, count = self.edges.T
        keys, step = np.unique(state * self.n_states + successor, return_inverse=True)
        counts = np.zeros((len(keys), len(self.action_names)), int)
        counts[step, action] = count
        return *np.divmod(keys, self.n_states), counts

    @property
    def unseen(self) -> NDArray:
        """The (state, action) pairs that the data never tried."""
        return np.argwhere(self.transitions == UNSEEN)

    @property
    def wanted(self) -> NDArray:
        """For each state and action, whether that move exists: the state goes on, and no mask forbids it."""
        wanted = np.ones(self.transitions.shape, bool)
        wanted[self.terminal_states] = False
        for move in self.masked:
            wanted[move] = False
        return wanted

    @property
    def tries(self) -> NDArray:
        """How often each action was taken in each state."""
        tries = np.zeros(self.transitions.shape, int)
        np.add.at(tries, tuple(self.edges[:, :2].T), self.edges[:, 3])
        return tries

    @property
    def terminal_states(self) -> NDArray:
        """The states that the data never leaves by any action, apart from those in `cut_off`."""
        return np.setdiff1d(np.flatnonzero(np.all(self.transitions == UNSEEN, axis=1)), self.cut_off)

    @property
    def entries(self) -> NDArray:
        """How many transitions enter each state."""
        return np.bincount(self.edges[:, 2], self.edges[:, 3], self.n_states)

    @property
    def visits(self) -> NDArray:
        """How many transitions enter each state, or leave it if that is more."""
        return np.maximum(np.bincount(self.edges[:, 0], self.edges[:, 3], self.n_states), self.entries)

    @property
    def conflicts(self) -> NDArray:
        """The rows of `edges` that disagree with `transitions`."""
        state, action, successor, _ = self.edges.T
        return self.edges[self.transitions[state, action] != successor]

    @property
    def conflict_share(self) -> float:
        """The share of the counted steps that disagree with `transitions`."""
        return float(self.conflicts[:, 3].sum() / self.edges[:, 3].sum())

    @cached_property
    def blocks(self) -> list[list[str]]:
        """The observations of each state."""
        blocks: list[list[str]] = [[] for _ in range(self.n_states)]
        for name, state in zip(self.observation_names, self.assignment, strict=True):
            blocks[state].append(name)
        return blocks

    def encode(self, observation: object) -> int:
        """The state of an observation: a label, a tuple, an array or a dictionary; a whole row; or a frame."""
        if self.encoder and isinstance(observation, np.ndarray | list):
            require(
                np.shape(observation) == self.encoder.shape,
                f"a frame must have shape {self.encoder.shape}, not {np.shape(observation)}",
            )
            self.encoder.require_usual(observation)
            state = int(self.encoder(observation))
            require(
                state != UNKNOWN, "the machine has never seen this frame, or any that its encoder gives the same code"
            )
            return state
        state = self._lookup(observation)
        if state == UNKNOWN:
            raise InputError(f"the machine has never seen the observation {' '.join(repr(observation).split())[:200]}")
        return state

    def encode_batch(self, observations: Any) -> NDArray:
        """The state of each of a sequence of observations, or of each row of a data frame; -1 if it is unknown."""
        if self.encoder:
            frames = np.asarray(observations if hasattr(observations, "columns") else list(observations))
            shape = frames.shape[1:]
            require(shape == self.encoder.shape, f"each frame must have shape {self.encoder.shape}, not {shape}")
            return self.encoder(frames)
        if hasattr(observations, "iter_rows"):  # Polars
            observations = observations.iter_rows(named=True)
        elif hasattr(observations, "columns"):
            observations = observations.to_dict("records")
        elif isinstance(observations, np.ndarray) and observations.ndim == 1 and observations.dtype != object:
            distinct, places = np.unique(observations, return_inverse=True)
            return np.fromiter(map(self._lookup, distinct), np.int64)[places]
        return np.fromiter(map(self._lookup, observations), np.int64)

    @cached_property
    def _lookup(self) -> Lookup:
        return Lookup(self.observation_names, self.assignment.tolist(), self.columns, self.header)


def machine_of(codes: NDArray, data: Trajectories) -> Machine:
    """The machine whose states are the codes, given the code of each row."""
    return Machine.from_assignment(np.arange(codes.max() + 1), data.relabelled(codes))

"""Logs of a machine under noise, with any policy, slips, hidden states and time limit."""

from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.graphs import distances
from acdfrepro.core.labels import canonical, joint
from acdfrepro.core.machine import UNSEEN
from acdfrepro.core.trajectories import END, Trajectories
from acdfrepro.worlds.task import Task

LOOK = 24  # in a frame, a state and a noise value each look like so many random numbers


@dataclass(frozen=True)
class Setting:
    """How a log comes about."""

    table: NDArray  # a terminal state's row is UNSEEN
    noise: NDArray
    density: float  # rows for each state, noise value and action
    policy: NDArray | None = None  # each action's chance in each state; by default uniform
    start: int | None = None  # by default any state
    limit: int = 10**9  # steps in an episode
    slips: float = 0.0  # the chance that a move goes astray
    slips_anywhere: bool = False  # or else to where another action leads
    outputs: NDArray | None = None  # what each state shows; by default itself
    timer: bool = False  # whether the observation holds the number of steps since the start
    flags: bool = True  # whether the log says why an episode ended

    @property
    def chances(self) -> NDArray:
        """Of each (state, action, next state)."""
        intended = (self.table[:, :, None] == np.arange(len(self.table))).astype(float)
        astray = intended.mean(axis=2 if self.slips_anywhere else 1, keepdims=True)
        return (1 - self.slips) * intended + self.slips * astray


def walked(setting: Setting, rows: int, rng: np.random.Generator, in_frames: bool = False) -> Task:
    """So many steps, and held-out rows that come about alike."""
    states, noise, actions = _walk(setting, rows, rng)
    fresh = _walk(replace(setting, limit=min(setting.limit, 50)), 1000, rng)
    all_states, all_noise = np.append(states, fresh[0]), np.append(noise, fresh[1])
    shown = all_states if setting.outputs is None else setting.outputs[all_states]
    if in_frames:
        parts = [rng.standard_normal((values.max() + 1, LOOK))[values] for values in (shown, all_noise)]
        seen = (np.hstack(parts) + 0.1 * rng.standard_normal((len(shown), 2 * LOOK))).astype(np.float32)
        usable = np.ones(len(fresh[0]), bool)
    else:
        seen = canonical(joint(shown, all_noise))
        usable = seen[len(states) :] <= seen[: len(states)].max()  # no learner can place a label that its log lacks
    over = setting.table[states, 0] == UNSEEN
    data = Trajectories(
        seen[: len(states)],
        actions,
        terminated=over & setting.flags,
        truncated=~over & setting.flags,
        action_names=[str(action) for action in range(setting.table.shape[1])],
    )
    data.drop_unused_actions()  # a file would not show them
    reachable = np.isfinite(distances(setting.table)[np.unique(states)]).any(axis=0)
    held_out = seen[len(states) :][usable], fresh[0][usable]
    return Task(data, states, *held_out, int(reachable.sum()), setting.table, setting.chances)


def _walk(setting: Setting, steps: int, rng: np.random.Generator) -> NDArray:
    """The state, the noise and the action of each row."""
    table, (size, actions) = setting.table, setting.table.shape
    policy = np.full(table.shape, 1 / actions) if setting.policy is None else setting.policy
    choices, jumps = policy.cumsum(axis=1)[:, :-1], setting.noise.cumsum(axis=1)[:, :-1]
    starts = np.flatnonzero(table[:, 0] != UNSEEN) if setting.start is None else [setting.start]
    rows = []
    while steps:
        state, noise = rng.choice(starts), rng.integers(len(jumps))
        for time in range(setting.limit + 1):
            ends = time == setting.limit or steps == 0 or table[state, 0] == UNSEEN
            action = END if ends else choices[state].searchsorted(rng.random(), "right")
            rows.append((state, noise + setting.timer * time * len(jumps), action))
            if ends:
                break
            if rng.random() >= setting.slips:
                state = table[state, action]
            else:
                state = rng.integers(size) if setting.slips_anywhere else table[state, rng.integers(actions)]
            noise, steps = jumps[noise].searchsorted(rng.random(), "right"), steps - 1
    return np.array(rows).T

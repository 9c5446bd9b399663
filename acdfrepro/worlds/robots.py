"""A robot's table: its cell of a 16 by 10 floor and whether it holds a box, among columns that it cannot move."""

import numpy as np
from numpy.typing import NDArray
from scipy.signal import lfilter

from acdfrepro.core.graphs import distances
from acdfrepro.core.trajectories import END, Trajectories
from acdfrepro.worlds.task import Task

SHAPE, EPISODE, ROWS = (16, 10, 2), 40, 50_000
MOVES = np.array([[0, 1], [1, 0], [0, -1], [-1, 0], [0, 0]])  # the last one grips
CONTROLLED = ("x", "y", "holding")
# The chance of repeating the last action, and of heading for the shelf or the dock.
_POLICIES = {"uniform": (0, 0), "sticky": (0.6, 0), "goal-seeking": (0, 0.25), "shuffled": (0, 0)}
NAMES = tuple(f"robot, {policy}" for policy in _POLICIES)


def robot_table(policy: str, rows: int, seed: int, sensors: int = 3) -> tuple[dict[str, NDArray], NDArray, NDArray]:
    """The columns, with `action` and `episode`; each row's state; and the transition table.

    It can take the box only at the shelf, and put it down only at the dock: 2 of its 1,600 moves change the flag.
    """
    rng, rows = np.random.default_rng([seed, 6]), rows // EPISODE * EPISODE
    table, places = _floor(np.random.default_rng([seed, 7]))
    states, actions = _walks(table, places, *_POLICIES[policy], rows // EPISODE, rng)
    if policy == "shuffled":
        actions[actions != END] = rng.permutation(actions[actions != END])
    step = np.arange(rows) % EPISODE

    def drifting(memory: float) -> NDArray:
        return lfilter([1], [1, -memory], rng.standard_normal(rows))

    columns = dict(zip(CONTROLLED, np.unravel_index(states, SHAPE), strict=True)) | {
        "time": np.arange(rows) / 2,
        "step": step,  # under a policy that seeks a goal, this and the battery go with the position
        "battery": 100 - (rng.random(rows) < 0.5).reshape(-1, EPISODE).cumsum(axis=1).ravel(),
        "temperature": (20 + drifting(0.999) / 10).round(2),
        "weather": np.cumsum((rng.random(rows) < 0.02) * rng.integers(1, 4, rows)) % 4,
        "passer_by": np.cumsum(rng.integers(-1, 2, rows)) % 12,
        **{f"sensor_{index}": drifting(0.9).round(3) for index in range(sensors)},
    }
    columns = {str(name): columns[name] for name in rng.permutation(list(columns))}
    return columns | {"action": actions, "episode": np.arange(rows) // EPISODE}, states, table


def robot_task(name: str, seed: int) -> Task:
    """The rows as vectors. With shuffled actions nothing is controlled, so the truth is one state and no column."""
    policy = name.removeprefix("robot, ")
    columns, states, table = robot_table(policy, ROWS + 50 * EPISODE, seed)
    actions, episodes = columns.pop("action"), columns.pop("episode")
    vectors, controlled = np.column_stack(list(columns.values())), [list(columns).index(name) for name in CONTROLLED]
    if policy == "shuffled":
        states, table, controlled = 0 * states, 0 * table[:1], []
    data = Trajectories(vectors[:ROWS], actions[:ROWS], episodes[:ROWS])
    return Task(
        data, states[:ROWS], vectors[ROWS:], states[ROWS:], len(table), table, None, tuple(map(str, controlled))
    )


def _floor(rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """The transition table, and the two states in which gripping does something."""
    x, y, holding = np.indices(SHAPE).reshape(3, -1, 1)
    table = np.ravel_multi_index((x + MOVES[:, 0], y + MOVES[:, 1], holding), SHAPE, mode="clip")
    places: NDArray = 2 * rng.choice(SHAPE[0] * SHAPE[1], 2, replace=False) + np.arange(2)
    table[places, -1] = places ^ 1
    return table, places


def _walks(
    table: NDArray, places: NDArray, sticking: float, seeking: float, episodes: int, rng: np.random.Generator
) -> tuple[NDArray, NDArray]:
    every = np.arange(len(table))
    best = distances(table)[table, (places ^ 1)[every % 2, None]].argmin(axis=1)
    states, actions = np.empty((2, EPISODE, episodes), int)
    state, action = rng.integers(len(table), size=episodes), rng.integers(len(MOVES), size=episodes)
    for step in range(EPISODE):
        draw, random = rng.random(episodes), rng.integers(len(MOVES), size=episodes)
        action = np.select([draw < sticking, draw < sticking + seeking], [action, best[state]], random)
        states[step], actions[step], state = state, action, table[state, action]
    actions[-1] = END
    return states.T.ravel(), actions.T.ravel()

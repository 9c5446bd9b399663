"""Logs that are hard to judge, each in one way. They measure the verdict, so many cannot be solved."""

from collections.abc import Callable
from dataclasses import replace

import gymnasium
import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.graphs import distances
from acdfrepro.core.labels import canonical, joint
from acdfrepro.core.machine import UNSEEN
from acdfrepro.worlds import catalog
from acdfrepro.worlds.logs import random_model
from acdfrepro.worlds.plain import minigrid_beside_strip
from acdfrepro.worlds.task import Task
from acdfrepro.worlds.toys import chances_of, toy_task
from acdfrepro.worlds.walks import Setting, walked

IN_FRAMES = "any hazard, in frames"
MAX_ROWS, MAX_FRAMES = 20_000, 4000


def _between(low: float, high: float, rng: np.random.Generator) -> float:
    return float(np.exp(rng.uniform(np.log(low), np.log(high))))


def _plenty(rng: np.random.Generator) -> Setting:
    """A random machine or a grid, with 1 to 20 noise values. The other settings each change something of this."""
    values = 1 if rng.random() < 0.3 else int(rng.integers(2, 21))
    noise = (catalog.random_chain(values, rng) + np.eye(values)) / 2  # it may stay, so it holds no clock
    if rng.random() < 0.25:
        table = catalog.grid_table(int(rng.integers(2, 6)))
    else:
        table = random_model(int(rng.integers(3, 31)), int(rng.integers(2, 5)), noise, rng).transitions
    return Setting(table, noise, _between(10, 100, rng), limit=int(rng.choice([20, 200, MAX_ROWS])))


def _leaning(preferred: NDArray, actions: int, rng: np.random.Generator) -> NDArray:
    """A policy that takes each state's preferred action: always, or all but up to half of the time."""
    exploring = 0 if rng.random() < 0.4 else _between(0.01, 0.5, rng)
    return (1 - exploring) * np.eye(actions)[preferred] + exploring / actions


def _habit(base: Setting, rng: np.random.Generator) -> Setting:
    actions = base.table.shape[1]
    return replace(base, policy=_leaning(rng.integers(actions, size=len(base.table)), actions, rng))


def _goal_seeking(base: Setting, rng: np.random.Generator) -> Setting:
    table, goal = base.table.copy(), int(rng.integers(1, len(base.table)))
    policy = _leaning(np.argmin(distances(table)[:, goal][table], axis=1), table.shape[1], rng)
    table[goal] = UNSEEN
    return replace(base, table=table, policy=policy, start=0 if rng.random() < 0.5 else None)


def _protocol(table: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    return table, rng.integers(rng.integers(2, len(table)), size=len(table))


def _handshake(table: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """Any wrong action sends it back to the start, and all the stages between look alike."""
    stages, actions = int(rng.integers(4, 11)), table.shape[1]
    table = np.zeros((stages, actions), int)
    table[np.arange(stages), rng.integers(actions, size=stages)] = np.arange(1, stages + 1) % stages
    return table, np.array([0, *[1] * (stages - 2), 2])


def _switch(table: NDArray, rng: np.random.Generator) -> tuple[NDArray, NDArray]:
    """One state sets it, one clears it, and it shows in just one other."""
    states = len(table)
    setting, clearing, showing = rng.permutation(states)[:3]
    held = np.where(table == setting, 1, np.where(table == clearing, 0, np.arange(2)[:, None, None]))
    outputs = np.tile(np.arange(states), 2)
    outputs[states + showing] = states
    return np.concatenate(table + states * held), outputs


def _hidden(base: Setting, rng: np.random.Generator) -> Setting:
    """Some states share an output. Those that no actions could tell apart count as one."""
    while True:
        table, outputs = (_protocol, _handshake, _switch)[rng.integers(3)](base.table, rng)
        kind = outputs
        for _ in table:
            for successors in table.T:
                kind = joint(kind, kind[successors])
        kind = canonical(kind)
        one_of_each = np.unique(kind, return_index=True)[1]
        table, outputs = kind[table[one_of_each]], outputs[one_of_each]
        reached = outputs[np.isfinite(distances(table, 0))]
        if len(set(reached)) < len(reached):
            return replace(base, table=table, outputs=outputs, start=0)


def _clock(base: Setting, rng: np.random.Generator) -> Setting:
    if rng.random() < 0.5:
        return replace(base, noise=np.kron(catalog.cycle(int(rng.integers(2, 7))), base.noise))
    return replace(base, timer=True, limit=int(rng.integers(5, 30)), density=5 * base.density)


def _no_cycles(base: Setting, rng: np.random.Generator) -> Setting:
    """Every move goes down one layer or, in half of the machines, up to two. The last layer is terminal."""
    layer = np.repeat(np.arange(depth := int(rng.integers(3, 8))), [1, *rng.integers(1, 5, depth - 1)])
    table, reach = np.full((len(layer), base.table.shape[1]), UNSEEN), rng.integers(1, 3)
    for state in np.flatnonzero(layer < depth - 1):
        below = np.flatnonzero((layer > layer[state]) & (layer <= layer[state] + reach))
        table[state] = rng.choice(below, table.shape[1])
    return replace(base, table=table, start=0, flags=bool(rng.random() < 0.5))


HAZARDS: dict[str, Callable[[Setting, np.random.Generator], Setting]] = {
    "plenty of rows": lambda base, _: base,
    "few rows": lambda base, rng: replace(base, density=_between(0.5, 6, rng)),
    "rare slips": lambda base, rng: replace(base, slips=_between(0.001, 0.03, rng), slips_anywhere=rng.random() < 0.5),
    "habits": _habit,
    "goal-seeking": _goal_seeking,
    "hidden state": _hidden,
    "cut short": lambda base, rng: replace(base, start=0, limit=int(rng.integers(2, 8)), flags=rng.random() < 0.5),
    "short episodes": lambda base, rng: replace(base, limit=int(rng.integers(1, 5)), flags=rng.random() < 0.5),
    "clocks": _clock,
    "no cycles": _no_cycles,
}


def _slipping(base: Setting, rng: np.random.Generator) -> Setting:
    return replace(base, slips=rng.uniform(0.1, 0.7), slips_anywhere=rng.random() < 0.3, density=3 * base.density)


# Only labels are learned through many slips, so these are not drawn as frames.
SLIPPING: dict[str, Callable[[Setting, np.random.Generator], Setting]] = {
    "many slips": _slipping,
    "many slips, and another hazard": lambda base, rng: _slipping(
        HAZARDS[str(rng.choice(list(HAZARDS)))](base, rng), rng
    ),
}


def _far_corner(seed: int) -> Task:
    """A random walk on the large slippery lake reaches the goal, and the holes beside it, only a few times."""
    lake = gymnasium.make("FrozenLake8x8-v1")
    return toy_task(lake, chances_of(lake), 100_000, seed, values=5, stay=0.9)


# These are large, and so have fewer seeds in the stored runs. In MiniGrid the goal has two headings that look alike.
LARGE: dict[str, Callable[[int], Task]] = {"a far corner": _far_corner, "two endings alike": minigrid_beside_strip}
NAMES = (*HAZARDS, IN_FRAMES, *SLIPPING, *LARGE)


def hazard_task(name: str, seed: int) -> Task:
    """A log with this hazard; or frames, with the hazard whose turn it is."""
    if name in LARGE:
        return LARGE[name](seed)
    rng = np.random.default_rng([seed, 3, NAMES.index(name)])
    hazard = list(HAZARDS)[seed % len(HAZARDS)] if name == IN_FRAMES else name
    setting = (HAZARDS | SLIPPING)[hazard](_plenty(rng), rng)
    rows = setting.density * setting.table.size * len(setting.noise)
    rows = int(np.clip(rows, 20, MAX_FRAMES if name == IN_FRAMES else MAX_ROWS))
    return walked(setting, rows, rng, name == IN_FRAMES)

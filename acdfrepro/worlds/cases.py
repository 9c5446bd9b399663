"""Small logs that each need one part of the verdict or of the merge learner, which the random hazards seldom do."""

from collections.abc import Callable
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.machine import UNSEEN
from acdfrepro.core.trajectories import END, Trajectories
from acdfrepro.worlds import catalog
from acdfrepro.worlds.task import Task
from acdfrepro.worlds.walks import Setting, walked

ROWS = 8000
NO_NOISE = np.eye(1)
ONE_AXIS, UNMARKED, BY_COLUMN = "one axis mislogged", "unmarked resets, and a few slips", "ice, read by its column"


def _kept_key(_: np.random.Generator) -> Setting:
    """A fifth action takes a key in cell 3 of a slippery grid, and only with it can cell 15 be entered."""
    grid = np.column_stack([catalog.grid_table(4), np.arange(16)])
    table = np.vstack([np.where((grid == 15) & (grid[:, 4:] != 15), grid[:, 4:], grid), grid + 16])
    table[3, 4] = 19
    return Setting(table, NO_NOISE, 0, start=0, limit=100, slips=0.2, outputs=np.arange(32) % 16)


def _toggled_lamp(_: np.random.Generator) -> Setting:
    """The first cell of a corridor toggles a lamp, which shows only in three far cells."""
    cell, lit = np.divmod(np.arange(24), 2)
    table = np.column_stack([2 * np.maximum(cell - 1, 0) + (lit ^ (cell == 1)), 2 * np.minimum(cell + 1, 11) + lit])
    return Setting(table, NO_NOISE, 0, outputs=2 * cell + lit * np.isin(cell, (5, 8, 11)))


def _switch(showing: tuple[int, ...], limit: int, rng: np.random.Generator) -> Setting:
    """One cell of a grid sets a switch, another clears it, and it shows only in some other cells."""
    grid, (is_set, cell) = catalog.grid_table(6), np.divmod(np.arange(72), 36)
    table = grid[cell] + 36 * np.where(np.isin(grid[cell], (0, 5)), grid[cell] == 0, is_set[:, None])
    outputs = cell + 36 * is_set * np.isin(cell, showing)
    return Setting(table, catalog.random_chain(8, rng), 0, limit=limit, outputs=outputs)


def _thin_and_slipping(rng: np.random.Generator) -> Setting:
    """The third action is so rare that some states try it only once, and a few of those tries slip."""
    policy = np.tile([0.495, 0.495, 0.01], (20, 1))
    return Setting(catalog.random_table(20, 3, rng), NO_NOISE, 0, policy=policy, slips=0.03)


def _look_alikes(rng: np.random.Generator) -> Setting:
    """Two states show one observation, and each episode is a single step, so there is no past to test."""
    return Setting(catalog.random_table(30, 3, rng), NO_NOISE, 0, limit=1, outputs=np.maximum(np.arange(30), 1))


def _hidden_ending(_: np.random.Generator) -> Setting:
    """One way into a corner of a grid ends the episode, in a state that looks like that corner."""
    table = np.vstack([catalog.grid_table(3), np.full(4, UNSEEN)])
    table[7][table[7] == 8] = 9
    return Setting(table, NO_NOISE, 0, limit=100, outputs=np.minimum(np.arange(10), 8))


def _ring_with_a_jump(_: np.random.Generator) -> Setting:
    ring = (np.arange(12)[:, None] + [1, -1, 0]) % 12
    return Setting(ring, NO_NOISE, 0, slips=1 / ROWS, slips_anywhere=True)


def _torus(_: np.random.Generator) -> Setting:
    """An action's two bits move along the two axes."""
    row, column = np.divmod(np.arange(25), 5)
    table = [5 * ((row + up) % 5) + (column + on) % 5 for up in (1, -1) for on in (1, -1)]
    return Setting(np.column_stack(table), NO_NOISE, 0)


def _sparse_clock(rng: np.random.Generator) -> Setting:
    return Setting(catalog.random_table(20, 3, rng), np.kron(catalog.cycle(5), catalog.random_chain(30, rng)), 0)


def _ticking(_: np.random.Generator) -> Setting:
    return Setting(catalog.grid_table(3), np.array(catalog.cycle(3)), 0)


def _noise_on_ice(_: np.random.Generator) -> Setting:
    return Setting(catalog.grid_table(3), np.array(catalog.flip(0.5)), 0, slips=0.3)


CASES: dict[str, Callable[[np.random.Generator], Setting]] = {
    "a key on ice": _kept_key,
    "a toggled lamp": _toggled_lamp,
    "a far switch": partial(_switch, (18, 23, 33), ROWS),
    "a switch in short episodes": partial(_switch, (20,), 5),
    "a rare action that slips": _thin_and_slipping,
    "look-alikes in single steps": _look_alikes,
    "a hidden ending": _hidden_ending,
    "a ring with one jump": _ring_with_a_jump,
    ONE_AXIS: _torus,
    "a clock in a thin log": _sparse_clock,
    "a clock, kept": _ticking,
    "noise on ice, kept": _noise_on_ice,
    UNMARKED: lambda _: Setting(catalog.grid_table(4), NO_NOISE, 0, start=0, limit=25, slips=0.03),
    BY_COLUMN: lambda _: Setting(catalog.grid_table(3), NO_NOISE, 0, slips=0.3),
}


class Misreading(NamedTuple):
    """Frames for an encoder that reads only their first entry. The second shows the state, and the rest are noise."""

    setting: Setting
    reading: NDArray  # of each state
    glitches: float = 0.0  # the share of frames that are read as a random state
    entries: int = 2

    def task(self, rng: np.random.Generator) -> Task:
        def frames(states: NDArray) -> NDArray:
            shown, is_glitch = rng.normal(0, 0.05, (len(states), self.entries)), rng.random(len(states)) < self.glitches
            shown[:, 0] += np.where(is_glitch, rng.choice(self.reading, len(states)), self.reading[states])
            shown[:, 1] += states
            return shown

        task = walked(self.setting, ROWS // 4, rng)
        actions, names, ended = task.data.actions, task.data.action_names, task.data.terminated
        data = Trajectories(frames(task.states), actions, terminated=ended, truncated=~ended, action_names=names)
        return task._replace(data=data, held_out=frames(task.held_out_states))


_GRID, _CELLS = Setting(catalog.grid_table(3), NO_NOISE, 0), np.arange(9)
_RING = (np.arange(6)[:, None] + [1, -1]) % 6
_TWO_ENDINGS = np.array([[1, 0], [2, 3], [0, 4], [UNSEEN] * 2, [UNSEEN] * 2])
_TWO_STARTS = np.array([[2, 3], [2, 3], [3, 4], [UNSEEN] * 2, [UNSEEN] * 2])
MISREADINGS = {
    "a grid, read by its column": Misreading(_GRID, _CELLS % 3),
    "two endings, read as one": Misreading(
        Setting(_TWO_ENDINGS, NO_NOISE, 0), np.minimum(np.arange(5), 3), entries=300
    ),
    "two starts, read as one": Misreading(Setting(_TWO_STARTS, NO_NOISE, 0), np.array([0, 0, 1, 2, 3])),
    "frames on ice": Misreading(Setting(_GRID.table, NO_NOISE, 0, slips=0.3), _CELLS),
    "misread frames": Misreading(_GRID, _CELLS, glitches=0.015, entries=300),
    "half a ring, in single steps": Misreading(Setting(_RING, NO_NOISE, 0, limit=1), np.arange(6) % 3),
}
# These cases are judged with a user's bad encoder, since our learners would not make the mistake.
ENCODERS: dict[str, Callable[[NDArray], NDArray]] = {
    "a clock, kept": np.asarray,
    "noise on ice, kept": np.asarray,
    BY_COLUMN: lambda cells: cells % 3,
    **dict.fromkeys(MISREADINGS, lambda frames: frames[:, 0].round().astype(int)),
}


def case_task(name: str, seed: int) -> Task:
    rng = np.random.default_rng([seed, 7])
    if name in MISREADINGS:
        return MISREADINGS[name].task(rng)
    task = walked(CASES[name](rng), ROWS, rng)
    if name == ONE_AXIS:
        task.data.actions[:-1] ^= rng.random(ROWS) < 0.01
    if name == BY_COLUMN:  # with no noise, each observation is a cell
        return task._replace(data=task.data.relabelled(task.states), held_out=task.held_out_states)
    if name == UNMARKED:  # each reset looks like the result of an action
        actions = np.where(task.data.actions == END, rng.integers(4, size=len(task.data)), task.data.actions)
        return task._replace(data=Trajectories(task.data.observations, actions))
    return task

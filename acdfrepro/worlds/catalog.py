"""The paper's models by name, the families of Appendix E, and random machines.

The tables come from the paper's prose and, where only a figure has them, from the authors' public code.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acdfrepro.core.base import require
from acdfrepro.core.model import ExBMDP

_PERIODIC = [[1, 3], [2, 2], [0, 0], [4, 4], [0, 0]]
_MOVES = [(-1, 0), (0, 1), (1, 0), (0, -1)]  # north, east, south, west
_DOORS = {(5, 2), (5, 8), (2, 5), (8, 5)}
MAZE_CELLS = [(r, c) for r in range(1, 10) for c in range(1, 10) if 5 not in (r, c) or (r, c) in _DOORS]
TRACK_CELLS = [[(0, i), (i, 10), (10, 10 - i), (10 - i, 0)][side] for side in range(4) for i in range(10)]


def flip(probability: float) -> list[list[float]]:
    """A two-state noise chain that changes its value with this probability."""
    return [[1 - probability, probability], [probability, 1 - probability]]


def cycle(length: int) -> NDArray:
    """A noise chain that counts, and starts again: a clock."""
    return np.roll(np.eye(length), 1, axis=1)


def prime_loop(p: int, q: int, exogenous: ArrayLike | None = None) -> ExBMDP:
    """Proposition E.3: a ring of q states, where R at state 0 takes a short cut, for a cycle of p steps."""
    require(2 <= p < q, f"the loops need 2 <= p < q, not p={p} and q={q}")
    table = [[1, q - p + 1]] + [[(state + 1) % q] * 2 for state in range(1, q)]
    return ExBMDP(table, exogenous, action_names="LR")


def double_prime_loop(p: int, q: int) -> ExBMDP:
    """Proposition E.4: two prime loops, where each short cut lands in the other loop."""
    table = np.vstack([prime_loop(p, q).transitions + offset for offset in (0, q)])
    table[[0, q], 1] = table[[q, 0], 1]
    names = [f"{state}{mark}" for mark in ("", "'") for state in range(q)]
    return ExBMDP(table, state_names=names, action_names="LR")


def _coupled_clock() -> ExBMDP:
    phases = [0, 1, 2, 1, 2]
    pairs = [(state, phase + lap) for state, phase in enumerate(phases) for lap in (0, 3)]
    emission = np.zeros((5, 6, len(pairs)))
    for observation, (state, time) in enumerate(pairs):
        emission[state, time, observation] = 1
    start = (emission[1, 1] + emission[4, 2]) / 2
    return ExBMDP(_PERIODIC, cycle(6), emission, start, state_names="abcde", action_names="LR")


def _maze() -> ExBMDP:
    index = {cell: state for state, cell in enumerate(MAZE_CELLS)}
    table = [[index.get((r + dr, c + dc), index[r, c]) for dr, dc in _MOVES] for r, c in MAZE_CELLS]
    return ExBMDP(table, action_names="NESW")


def _track() -> ExBMDP:
    jumps = {0: 31, 5: 26, 10: 1, 15: 6, 20: 31, 25: 16, 30: 21, 35: 16}
    table = [[(state + 1) % 40, jumps.get(state, (state + 1) % 40)] for state in range(40)]
    return ExBMDP(table, action_names=["run", "jump"])


def _lettered(table: list[list[int]], exogenous: ArrayLike | None = None) -> ExBMDP:
    return ExBMDP(table, exogenous, state_names="abcde"[: len(table)], action_names="LR")


_MODELS: dict[str, Callable[[], ExBMDP]] = {
    "prime-loop": lambda: prime_loop(3, 5, flip(0.25)),
    "double-prime-loop": lambda: double_prime_loop(3, 5),
    "periodic": lambda: _lettered(_PERIODIC, flip(0.25)),
    "control": lambda: _lettered([[4, 0], [1, 4], [0, 1], [2, 1], [4, 3]], flip(0.25)),
    "long-witness": lambda: _lettered([[1, 3], [2, 2], [0, 0], [0, 0]]),
    "coupled-clock": _coupled_clock,
    "stay-move": lambda: ExBMDP([[0, 1], [1, 0]], flip(1), state_names="ab", action_names=["Stay", "Move"]),
    "full-multi": lambda: ExBMDP(
        [[3, 4, 5], [3, 4, 5], [3, 4, 5], [0, 1, 2], [0, 1, 2], [0, 2, 1]],
        state_names=["a", "b", "c", "a'", "b'", "c'"],
        action_names="ABC",
    ),
    "imprecise-k": lambda: _lettered([[2, 1], [2, 2], [0, 0]], flip(1)),
    "maze": _maze,
    "track": _track,
}
NAMES = tuple(_MODELS)


def get(name: str) -> ExBMDP:
    """A model by its name, one of `NAMES`."""
    require(name in _MODELS, f"no model is named {name!r}; the catalog has {', '.join(NAMES)}")
    return _MODELS[name]()


def grid_table(side: int) -> NDArray:
    """An open square room, numbered by rows."""
    cells = np.argwhere(np.ones((side, side)))
    return np.clip(cells[:, None] + _MOVES, 0, side - 1) @ np.array([side, 1])


def random_table(states: int, actions: int, rng: np.random.Generator, period: int = 1) -> NDArray:
    """A random strongly connected table whose period is a multiple of `period`, which divides `states`.

    A tour through all the states, on random actions, makes it connected. The other edges are uniform.
    """
    require(states % period == 0, "the period must divide the number of states")
    following = np.arange(1, states + 1)
    table = period * rng.integers(states // period, size=(states, actions)) + following[:, None] % period
    table[np.arange(states), rng.integers(actions, size=states)] = following % states
    return table


def random_chain(size: int, rng: np.random.Generator, branching: int = 3) -> NDArray:
    """A random irreducible noise chain with a uniform stationary law: a mixture of permutations."""
    moves = [cycle(size)] + [np.eye(size)[rng.permutation(size)] for _ in range(branching - 1)]
    return np.mean(moves, axis=0)

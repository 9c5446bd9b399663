"""The tabular experiment of Appendix H: Figures 4, 13 and 14."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from acdfrepro import catalog
from acdfrepro.base import METHODS, require
from acdfrepro.experiments.runner import Runner
from acdfrepro.experiments.store import published
from acdfrepro.experiments.stream import count_walks, draw_walks
from acdfrepro.tabular.exact import LANES, search_every_K

KEYS = ["environment", "method", "K", "steps"]
MAX_TRIALS = 5000


class Setting(NamedTuple):
    environment: str
    K: int  # the largest; every smaller one is tried on the same data
    steps: int


GRID = [
    Setting(environment, K, fewest * 2**doubling)
    for environment, K, fewest in [
        ("prime-loop", 7, 200),
        ("double-prime-loop", 30, 1000),
        ("periodic", 4, 100),
        ("control", 5, 100),
    ]
    for doubling in range(5)
]


def reproduce_tabular(
    seed: int = 0, trials: int = 50, *, runner: Runner | None = None, grid: Sequence[Setting] = GRID
) -> pd.DataFrame:
    """How many trials found a correct encoder, and a minimal one, for each model, method, K and data size.

    The defaults draw the paper's own random stream.
    """
    require(0 <= seed < 2**32, f"the seed must be from 0 to {2**32 - 1}")
    require(1 <= trials <= MAX_TRIALS, f"the number of trials must be from 1 to {MAX_TRIALS}")
    work = partial(run_setting, seed=seed, trials=trials)
    with threadpool_limits(1):  # the jobs already fill the cores
        tables = (runner or Runner()).map(work, grid, "tabular settings", threads=True)
    return pd.concat(tables, ignore_index=True)


def run_setting(setting: Setting, seed: int, trials: int) -> pd.DataFrame:
    model = catalog.get(setting.environment)
    walks = draw_walks(model, setting.steps, trials, seed)
    scores = np.zeros((len(METHODS), setting.K, 2), int)
    for start in range(0, trials, LANES):
        batch = slice(start, start + LANES)
        train, validation = (count_walks(x[batch], a[batch], model.n_observations, setting.K) for x, a in walks)
        scores += np.stack(judge(search_every_K(train, validation), model.state_of), axis=-1).sum(axis=2)
    rows = [
        (setting.environment, method, k + 1, setting.steps, trials, *scores[index, k])
        for index, method in enumerate(METHODS)
        for k in range(setting.K)
    ]
    return pd.DataFrame(rows, columns=[*KEYS, "trials", "correct", "minimal"])


def judge(encoders: NDArray, state_of: NDArray) -> tuple[NDArray, NDArray]:
    """The tables' own test: correct if no block mixes true states, minimal if it has no extra block too.

    It ignores determinism and periodic noise, so `theory.check_encoder` is the test to use elsewhere.
    """
    together = encoders[..., :, None] == encoders[..., None, :]
    correct = ~np.any(together & (state_of[:, None] != state_of), axis=(-1, -2))
    return correct, correct & (encoders.max(axis=-1) == state_of.max())


def beside_paper(results: pd.DataFrame) -> pd.DataFrame:
    """One row for each printed cell, with the `printed` and the `computed` percentage."""
    ours = results.melt([*KEYS, "trials"], ["correct", "minimal"], var_name="measure", value_name="successes")
    cells = published("tabular").rename(columns={"percent": "printed"}).merge(ours)
    return cells.assign(computed=100 * cells.successes / cells.trials)

"""`explore`: its steps beside those of a uniform policy, and its verdicts when the steps run out."""

from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acdfrepro.core.compiled import compiled
from acdfrepro.core.machine import UNSEEN
from acdfrepro.experiments.benchmark import COLUMNS, explored
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.worlds.unexplored import SMALL, WORLDS, Unexplored, cut_short

FRESH_SEEDS, SMALL_SEEDS = range(6100, 6110), range(7100, 7200)  # none was looked at while `explore` was designed


def exploring_table(runner: Runner) -> pd.DataFrame:
    rows = runner.map(_beside_uniform, list(product(WORLDS, FRESH_SEEDS)), "exploring")
    return pd.DataFrame(rows, columns=[*COLUMNS, "budget", "uniform_steps"])


def cut_short_table(runner: Runner) -> pd.DataFrame:
    rows = runner.map(_cut_short, list(product(SMALL, SMALL_SEEDS)), "verdicts")
    return pd.DataFrame(rows, columns=[*COLUMNS, "budget"])


def steps_digest(runs: pd.DataFrame) -> pd.DataFrame:
    flags = runs.assign(exact=runs.solved & (runs.truth == "exact"), sound=runs.verdict == "sound")
    columns = {
        "seeds": ("seed", "size"),
        "exact": ("exact", "sum"),
        "sound": ("sound", "sum"),
        "mean steps": ("rows", "mean"),
        "most steps": ("rows", "max"),
        "budget": ("budget", "max"),
        "uniform": ("uniform_steps", "mean"),
        "most CPU seconds": ("cpu_seconds", "max"),
    }
    return flags.groupby("world", sort=False).agg(**columns)


def _beside_uniform(job: tuple[str, int]) -> dict[str, Any]:
    name, seed = job
    world = WORLDS[name](seed)
    uniform = None if name.startswith("lock") else uniform_steps(world, seed)  # there it would take too long
    return {"world": name, **explored(world, None, seed), "budget": world.budget, "uniform_steps": uniform}


def _cut_short(job: tuple[str, int]) -> dict[str, Any]:
    world = cut_short(*job)
    return {"world": job[0], **explored(world, None, job[1]), "budget": world.budget}


def uniform_steps(world: Unexplored, seed: int) -> int:
    """Until a uniform policy has made every move once. No learner could have the whole table from it sooner."""
    return _cover(world.table, world.starts, world.time_limit or -1, np.random.default_rng([seed, 6]))


@compiled
def _cover(table: NDArray, starts: NDArray, time_limit: int, rng: np.random.Generator) -> int:
    untried = table != UNSEEN
    left, steps, age, state = untried.sum(), 0, 0, starts[rng.integers(0, len(starts))]
    while left:
        action = rng.integers(0, table.shape[1])
        left -= untried[state, action]
        untried[state, action] = False
        state, steps, age = table[state, action], steps + 1, age + 1
        if table[state, 0] == UNSEEN or age == time_limit:
            state, age = starts[rng.integers(0, len(starts))], 0
    return steps


def reproduce(runner: Runner) -> Outcome:
    runs = exploring_table(runner)
    return Outcome((runs, cut_short_table(runner)), steps_digest(runs).reset_index())

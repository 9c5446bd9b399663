"""Our learner for logs: its grid of the benchmark, and how much data it needs on the paper's four models."""

from itertools import product

import numpy as np
import pandas as pd

from acdfrepro.core.closure import close
from acdfrepro.core.machine import Machine
from acdfrepro.core.trajectories import END, Trajectories
from acdfrepro.experiments.benchmark import run_grid
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.experiments.stream import draw_walks
from acdfrepro.experiments.tabular import GRID, judge, reproduce_tabular
from acdfrepro.learners.merge.learner import minimal
from acdfrepro.worlds import catalog
from acdfrepro.worlds.named import GROUPS

FRESH_SEEDS = range(2000, 2030)  # only lower seeds were looked at while the learner was written
CURVE_STEPS = tuple(25 * 2**doubling for doubling in range(10))


def recovery_table(runner: Runner) -> pd.DataFrame:
    return run_grid("merge", product(GROUPS["logs"], FRESH_SEEDS), runner)


def recovery_digest(runs: pd.DataFrame) -> pd.DataFrame:
    """For each scenario, the runs that are solved, and those that put no label at all in a wrong state."""
    doubtful = runs.verdict == "doubtful"
    counts = {
        "logs": 1,
        "solved": runs.solved,
        "none misplaced": runs.misplaced == 0,
        "none but thin ones": runs.misplaced_unflagged == 0,
        "doubtful": doubtful,
        "wrong and not doubtful": (runs.misplaced_unflagged > 0) & ~doubtful,
    }
    return pd.DataFrame(counts).groupby(runs.world.rename("scenario"), sort=False).sum()


def learning_curves(runner: Runner, trials: int = 100, seed: int = 1000) -> pd.DataFrame:
    """Minimal encoders found from the same two runs: by closure, and by the paper's methods at their best K."""
    grid = [family._replace(steps=tuple(steps for steps in CURVE_STEPS if steps > family.K)) for family in GRID]
    searched = reproduce_tabular(seed, trials, runner=runner, grid=grid)
    best = searched.groupby(["environment", "method", "steps"]).minimal.max().reset_index()
    jobs = [(family.environment, steps, trials, seed) for family in grid for steps in family.steps]
    ours = pd.DataFrame(runner.map(_closure_successes, jobs, "closure"), columns=best.columns)
    return pd.concat([ours, best], ignore_index=True).assign(trials=trials, seed=seed)


def _closure_successes(job: tuple[str, int, int, int]) -> tuple[str, str, int, int]:
    environment, steps, trials, seed = job
    model = catalog.get(environment)
    runs = draw_walks(model, steps, trials, seed)
    observations = np.hstack([seen for seen, _ in runs])
    actions = np.hstack([np.column_stack([taken, np.full(trials, END)]) for _, taken in runs])
    logs = (
        Trajectories(seen, taken, observation_names=model.observation_names, action_names=model.action_names)
        for seen, taken in zip(observations, actions, strict=True)
    )
    found = np.array([minimal(close(observed), observed).assignment for observed in map(Machine.as_observed, logs)])
    return environment, "closure", steps, int(judge(found, model.state_of)[1].sum())


def reproduce(runner: Runner) -> Outcome:
    runs = recovery_table(runner)
    return Outcome((runs, learning_curves(runner)), recovery_digest(runs).reset_index())

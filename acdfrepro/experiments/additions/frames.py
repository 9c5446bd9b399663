"""Our learner for frames: its grid of the benchmark, and the other ways to go beyond linear that we tried."""

from collections.abc import Callable
from functools import partial
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acdfrepro.core.encoder import Encoder
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.experiments.benchmark import digest, run_grid
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.learners.linear.features import pixel_values
from acdfrepro.learners.linear.learner import linear
from acdfrepro.worlds.named import GROUPS

FRESH_SEEDS = range(2000, 2010)  # only lower seeds were looked at while the learner was written
SHAPES = ("white shapes", "flickering shapes")  # these only probe the limits, so they get fewer seeds


def _squares(frames: NDArray) -> NDArray:
    centred = frames.reshape(len(frames), -1).astype(np.float32) / 128 - 1
    return np.hstack([centred, centred**2])


def _random_units(frames: NDArray) -> NDArray:
    """A wide layer of rectifiers with random weights, which is a generic nonlinear kernel."""
    flat, rng = frames.reshape(len(frames), -1).astype(np.float32) / 128 - 1, np.random.default_rng(0)
    return np.maximum(flat @ rng.standard_normal((flat.shape[1], 1024), np.float32), 0)


# Other ways to a nonlinear encoder: the linear learner alone, on a fixed function of the frames.
OTHER_WAYS: dict[str, Callable[[NDArray], NDArray]] = {
    "values alone": np.asarray,
    "squares": _squares,
    "random units": _random_units,
}


def _linear_after(way: str, data: Trajectories) -> Encoder:
    lift = OTHER_WAYS[way]
    encoder = linear(data.with_frames(lift(data.observations)), lifts=[pixel_values])
    return lambda frames: encoder(lift(frames))


def frames_table(runner: Runner) -> pd.DataFrame:
    jobs = [(name, seed) for name in GROUPS["frames"] for seed in FRESH_SEEDS[: 3 if name in SHAPES else None]]
    tables = [run_grid("linear", jobs, runner).assign(way="default")]
    for way in OTHER_WAYS:
        runs = run_grid(partial(_linear_after, way), product(["grey sprites"], FRESH_SEEDS[:3]), runner)
        tables.append(runs.assign(way=way))
    return pd.concat(tables, ignore_index=True)


def reproduce(runner: Runner) -> Outcome:
    runs = frames_table(runner)
    return Outcome((runs,), digest(runs, ["world", "way"]).reset_index())

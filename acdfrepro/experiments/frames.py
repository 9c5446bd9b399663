"""How well the layout-free encoder does on fresh seeds of each world."""

import time
from collections.abc import Callable
from dataclasses import replace
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acdfrepro.agreement import accuracy
from acdfrepro.experiments.runner import Runner
from acdfrepro.frames.features import pixel_values
from acdfrepro.frames.learner import learn_frames
from acdfrepro.frames.worlds import WORLDS, frame_world
from acdfrepro.planning import SUCCESS_PERCENT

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


def frame_run(job: tuple[str, str, int]) -> dict:
    name, way, seed = job
    drawn = frame_world(name, seed)
    world = drawn if way == "default" else replace(drawn, render=lambda *inputs: OTHER_WAYS[way](drawn.render(*inputs)))
    data, states = world.collect(seed)
    started = time.process_time()
    machine = learn_frames(data, seed, False) if way == "default" else learn_frames(data, seed, False, [pixel_values])
    seconds = time.process_time() - started
    assert machine.encoder and machine.diagnosis
    planning, right = (
        world.planning_percent(machine, machine.encoder, seed),
        100 * accuracy(states, machine.assignment),
    )
    return {
        **dict(zip(("world", "way", "seed"), job, strict=True)),
        **{"frames": len(data), "states": world.model.n_states, "found": machine.n_states},
        **{
            "planning_percent": planning,
            "frames_right_percent": round(right, 2),
            "cpu_seconds": round(seconds, 1),
        },
        "solved": planning >= SUCCESS_PERCENT and right >= 99 and machine.n_states == world.model.n_states,
        "verdict": machine.diagnosis.verdict,
    }


def frames_table(runner: Runner) -> pd.DataFrame:
    jobs = [(name, "default", seed) for name in WORLDS for seed in FRESH_SEEDS[: 3 if name in SHAPES else None]]
    jobs += product(["grey sprites"], OTHER_WAYS, FRESH_SEEDS[:3])
    return pd.DataFrame(runner.map(frame_run, jobs, "frame worlds"))


def frames_digest(runs: pd.DataFrame) -> pd.DataFrame:
    doubtful = runs.verdict == "doubtful"
    flags = runs.assign(doubtful=doubtful, trusted_wrong=~runs.solved & ~doubtful).groupby(["world", "way"], sort=False)
    columns = {
        "seeds": ("seed", "size"),
        "solved": ("solved", "sum"),
        "doubtful": ("doubtful", "sum"),
        "unsolved and not doubtful": ("trusted_wrong", "sum"),
        "most CPU seconds": ("cpu_seconds", "max"),
    }
    return flags.agg(**columns)

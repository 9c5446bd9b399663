"""The neural learner: its grid of the benchmark, and the paper's question put to its network."""

from concurrent.futures import ProcessPoolExecutor
from itertools import product
from multiprocessing import get_context
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from acdfrepro.core.agreement import accuracy
from acdfrepro.core.base import Method
from acdfrepro.deep.runtime import repeatable
from acdfrepro.experiments.benchmark import run_grid
from acdfrepro.experiments.runner import Runner
from acdfrepro.learners.neural.learner import sortings
from acdfrepro.learners.neural.rounds import Rounds
from acdfrepro.worlds.named import GROUPS, WORLDS

PAPER_WORLDS = ("long track", "long maze")
FEW = 3  # seeds for FourRooms and the ablation, whose runs are long
LOSSES: dict[str, Method] = {"inverse alone": "ac-state", "with the forward loss": "acdf"}
STARTS = ("small box", "whole frame")  # where the maps look at first


def fresh_seeds(world: str) -> range:
    """The learner was tuned on seeds below 10, on the track's 5002 and 5005, and on Taxi's 5000 and 5008."""
    first = 5010 if world in (*PAPER_WORLDS, "Taxi frames") else 5000
    return range(first, first + (FEW if world == "FourRooms" else 10))


def pictures_table(runner: Runner) -> pd.DataFrame:
    """The linear learner, which is slow to fail, gets one seed of four worlds."""
    worlds = (*GROUPS["pictures"], *GROUPS["rendered"])
    jobs = [("neural", name, seed) for name in worlds for seed in fresh_seeds(name)]
    compared = ("bright sprite", "dull sprite", "Empty-8x8", "Taxi frames")
    jobs += [("linear", name, fresh_seeds(name)[0]) for name in compared]
    return pd.concat(runner.map(_in_a_new_process, jobs, "pictures", threads=True), ignore_index=True)


def _in_a_new_process(job: tuple[str, str, int]) -> pd.DataFrame:
    """A process remembers its peak of memory, so each run needs its own."""
    with ProcessPoolExecutor(1, get_context("spawn")) as pool:
        return pool.submit(_measured, *job).result()


def _measured(learner: str, world: str, seed: int) -> pd.DataFrame:
    import resource  # Windows lacks it, and can still read the stored tables

    run = run_grid(learner, [(world, seed)], Runner(1))
    return run.assign(learner=learner, peak_mb=round(resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * 1024e-6))


def ablation_table(runner: Runner) -> pd.DataFrame:
    arms = product(PAPER_WORLDS, STARTS, LOSSES)
    jobs = [(world, start, losses, seed) for world, start, losses in arms for seed in fresh_seeds(world)[:FEW]]
    return pd.DataFrame(runner.map(_ablated, jobs, "ablation"))


def _ablated(job: tuple[str, str, str, int]) -> dict[str, Any]:
    """All but the last stage of the learner, scored on the frames that it was given."""
    world, start, losses, seed = job
    task = WORLDS[world](seed)
    with repeatable(), threadpool_limits(1):
        rounds = list(sortings(Rounds(task.data, seed, may_look_in_box=start == "small box"), LOSSES[losses]))
    last = rounds[-1]
    return {
        "world": world,
        "start": start,
        "losses": losses,
        "seed": seed,
        "rounds": len(rounds),
        "purity": _purity(task.states, last.clusters),
        "merged_states": int(last.merged.max()) + 1,
        "merged_matched": accuracy(task.states, last.merged),
        "states": int(last.states.max()) + 1,
        "matched": accuracy(task.states, last.states),
        "true_states": task.n_states,
    }


def _purity(states: NDArray, clusters: NDArray) -> float:
    """The share of frames in their cluster's commonest state: the most that any merging of the clusters can match."""
    counts = np.zeros((clusters.max() + 1, states.max() + 1), int)
    np.add.at(counts, (clusters, states), 1)
    return float(counts.max(axis=1).sum() / len(states))

"""The neural learner: its grid of the benchmark, and what each of its stages is for."""

import sys
from concurrent.futures import ProcessPoolExecutor
from contextlib import nullcontext
from multiprocessing import get_context
from typing import Any
from unittest.mock import patch

import pandas as pd
import torch
from torch.nn.functional import normalize

from acdfrepro.deep import stages
from acdfrepro.deep.attention import AttentionEncoder
from acdfrepro.deep.settings import FIT_STEPS
from acdfrepro.experiments.benchmark import digest, run_grid, score
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.learners.neural import learner, states
from acdfrepro.learners.neural.rounds import Trainer
from acdfrepro.pipeline.fitting import fit
from acdfrepro.worlds.hazards import HAZARDS, IN_FRAMES
from acdfrepro.worlds.named import GROUPS, WORLDS

PAPER_WORLDS = ("long track", "long maze")
SEEDS, FOUR_ROOMS_SEEDS = 10, 3  # a run of FourRooms takes several minutes
ABLATION_SEEDS, PICTURE_STEPS = range(6000, 6003), 1400
CLOCKS = "clocks, in frames"


def _without_targets(trainer: Trainer, steps: int, _: Any, minimise: Any = Trainer.minimise) -> None:
    minimise(trainer, steps, None)


def _with_merged_targets(*arguments: Any) -> states.Candidate:
    found = states.candidate(*arguments)
    return found._replace(clusters=found.states)


def _random_filters(encoder: AttentionEncoder, *arguments: Any, start_from: Any = AttentionEncoder.start_from) -> None:
    start_from(encoder, *arguments)
    filters = encoder.filters.data
    filters.copy_(filters.norm(dim=1, keepdim=True) * normalize(torch.randn_like(filters)))
    encoder.bias.data.zero_()


# Each stage, with the world that it is meant for, and the replacement that switches it off.
STAGES: dict[str, tuple[str, tuple[Any, str, Any]]] = {
    "forward rounds": ("mixed track", (Trainer, "minimise", _without_targets)),
    "clusters as targets": ("mixed track", (learner, "candidate", _with_merged_targets)),
    "joining close centres": ("mixed prime-loop", (states, "RESOLUTION", 0)),
    "smoothing": ("mixed track", (states, "SMOOTHINGS", 0)),
    "dropping clocks": (CLOCKS, (states, "_without_clocks", lambda found, *_: found)),
    "readout": ("mixed track", (learner, "READOUT_STEPS", (1,))),
    "first look": ("long track", (AttentionEncoder, "look_around", lambda *_: None)),
    "repeated frames": ("Taxi frames", (learner, "repeated_states", lambda *_: None)),
    "filters from the data": ("FourRooms", (AttentionEncoder, "start_from", _random_filters)),
    "warm-up": ("FourRooms", (stages.Round, "is_warming_up", lambda *_: False)),
    "more clusters": ("FourRooms", (states, "CLUSTERS", states.CLUSTERS[:1])),
    "merging rare states": ("FourRooms", (learner, "without_rare_copies", lambda found, *_: found)),
}


def fresh_seeds(world: str) -> range:
    """The learner was tuned on seeds below 10, and on a few from 5000 to 5010 of the track, Taxi and FourRooms."""
    first = 5010 if world in (*PAPER_WORLDS, "Taxi frames") else 5011 if world == "FourRooms" else 5000
    return range(first, first + (FOUR_ROOMS_SEEDS if world == "FourRooms" else SEEDS))


def pictures_table(runner: Runner) -> pd.DataFrame:
    worlds = (*GROUPS["pictures"], *GROUPS["rendered"])
    jobs = [("neural", name, seed) for name in worlds for seed in fresh_seeds(name)]
    return pd.concat(runner.map(_in_a_new_process, jobs, "pictures", threads=True), ignore_index=True)


def linear_table(runner: Runner) -> pd.DataFrame:
    """The linear learner, which is slow to fail, gets one seed of four worlds."""
    worlds = ("bright sprite", "dull sprite", "Empty-8x8", "Taxi frames")
    jobs = [("linear", name, fresh_seeds(name)[0]) for name in worlds]
    return pd.concat(runner.map(_in_a_new_process, jobs, "linear", threads=True), ignore_index=True)


def _in_a_new_process(job: tuple[str, str, int]) -> pd.DataFrame:
    """A process remembers its peak of memory, so each run needs its own. A spawned one would inherit this one's."""
    with ProcessPoolExecutor(1, get_context("forkserver")) as pool:
        return pool.submit(_measured, *job).result()


def _measured(learner: str, world: str, seed: int) -> pd.DataFrame:
    import resource  # Windows lacks it, and can still read the stored tables

    run = run_grid(learner, [(world, seed)], Runner(1))
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss * (1 if sys.platform == "darwin" else 1024)
    return run.assign(learner=learner, peak_mb=round(peak / 1e6))


def ablation_table(runner: Runner) -> pd.DataFrame:
    """Each of those worlds is also run with every stage, under the name `none`."""
    arms = [(stage, world) for stage, (world, _) in STAGES.items()]
    arms += [("none", world) for world in dict.fromkeys(world for _, world in arms)]
    jobs = [
        (stage, world, seed) for stage, world in arms for seed in ABLATION_SEEDS[: 1 if world == "FourRooms" else None]
    ]
    return pd.DataFrame(runner.map(_ablated, jobs, "ablation"))


def _ablated(job: tuple[str, str, int]) -> dict[str, Any]:
    stage, world, seed = job
    turn = seed * len(HAZARDS) + list(HAZARDS).index("clocks")  # the frames take the hazards in turn
    task = WORLDS[IN_FRAMES](turn) if world == CLOCKS else WORLDS[world](seed)
    steps = PICTURE_STEPS if task.data.observations.ndim > 2 and world != "FourRooms" else FIT_STEPS
    with patch.object(*STAGES[stage][1]) if stage in STAGES else nullcontext():
        run = fit(None, task.data, steps=steps, seed=seed, device="cpu")
    taken = {"steps": run.evaluations[-1]["step"] if run.evaluations else 0, "cpu_seconds": round(run.cpu_seconds, 2)}
    return {"without": stage, "world": world, "seed": seed} | score(run.machine, task) | taken


def reproduce(runner: Runner) -> Outcome:
    runs = pictures_table(runner)
    return Outcome(
        (runs, ablation_table(runner), linear_table(runner)), digest(runs, ["learner", "world"]).reset_index()
    )

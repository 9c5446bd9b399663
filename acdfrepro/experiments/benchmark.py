"""Score any learner on worlds whose truth is known."""

import time
from collections.abc import Callable, Iterable, Mapping
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from acdfrepro.core.agreement import accuracy, is_matched
from acdfrepro.core.base import METHODS, InputError, require, whole
from acdfrepro.core.encoder import Learner
from acdfrepro.core.machine import Machine
from acdfrepro.core.model import ExBMDP
from acdfrepro.experiments.runner import Runner
from acdfrepro.experiments.truth import SOLVED_SHARE, truth_of
from acdfrepro.io.wide import read_wide
from acdfrepro.learners.choice import choose_learner
from acdfrepro.pipeline.exploring.loop import Explorer
from acdfrepro.pipeline.learning import learn
from acdfrepro.worlds import unexplored
from acdfrepro.worlds.logs import model_task
from acdfrepro.worlds.named import WORLDS, expand
from acdfrepro.worlds.task import Task
from acdfrepro.worlds.walk import Walk

World = str | ExBMDP | Callable[[int], Any]
COLUMNS = {
    "world": str,
    "seed": int,
    "rows": int,
    "states": "Int64",
    "true_states": int,
    "matched": float,
    "solved": bool,
    "verdict": str,
    "truth": str,
    "findings": str,
    "misplaced": "Int64",
    "misplaced_unflagged": "Int64",
    "cpu_seconds": float,
    "error": str,
}


def benchmark(
    learner: Learner | str | None = None,
    worlds: World | Iterable[World] | Mapping[str, World] = "tabular",
    seeds: int | Iterable[int] = 3,
    *,
    network: Any = None,
    workers: int | None = 1,
    scheduler: str | None = None,
    progress: bool = False,
) -> pd.DataFrame:
    """Run a learner through `learn` on each world and seed, and score the machine against the truth.

    A run is *solved* if the machine has the true number of states, and at least 99% of fresh observations get
    the right one, under the best one-to-one matching of its states to the true ones. On the `robots`, columns are
    selected first, and they must be exactly the controlled ones. The `unexplored` worlds have no data, so the learner
    goes through `explore`, and `rows` is the number of steps that it took.

    Args:
        learner: As for `learn`. By default each world gets ours for its kind of observation. `acdf` and `ac-state`
            are the paper's methods: the training of `deep.fit`, or on labels with no `network` the exact search.
            That takes at most 16 labels; for more, give a `network` such as an `Embedding`.
        worlds: One world, a list, or a dictionary from your names to worlds. A world is one of these:

            - a name, or one of the groups `tabular`, `images`, `logs`, `frames`, `pictures`, `rendered`, `mixed`,
              `bits`, `small pictures`, `hazards`, `slips`, `robots`, `taxi` and `unexplored`;
            - an `ExBMDP`, from which 100 episodes of 200 random steps are drawn;
            - a function from a seed to `Trajectories` and the true state of each row, or to a `Task`.
              The last tenth of such rows is kept from the learner, to be the fresh observations.
        seeds: The seeds, or how many, from 0. A seed decides a world and its data, and seeds our own learners.
        network: For `acdf`, `ac-state` and `neural`, your own network, as for `learn`.
        workers: How many runs at once, each in a process of its own; `None` for one on each core.
        scheduler: The address of a Dask scheduler, to run there instead.
        progress: Whether to show progress on stderr.

    Returns:
        A row for each `world` and `seed`, with the `rows` of data, the machine's `states`, the `true_states`, the
        share `matched`, whether that is `solved`, the `verdict`, and the `cpu_seconds` of `learn`. `truth` is what
        the verdict should have said: `exact`, `unfinished` or `wrong`. `findings` has the codes of its causes.
        `misplaced` counts the labels or frames of the data itself that are in a wrong state, and
        `misplaced_unflagged` those that the diagnosis does not call thin. If a learner raises `InputError` on only
        some runs, their verdict is `failed` and `error` has the message.
    """
    named, seeds = _named(worlds), _listed(seeds)
    jobs = [(world, seed) for _, world in named for seed in seeds]
    names = [name for name, _ in named for _ in seeds]
    return run_grid(learner, jobs, Runner(workers, scheduler, progress), network).assign(world=names)


def run_grid(
    learner: Learner | str | None, jobs: Iterable[tuple[World, int]], runner: Runner, network: Any = None
) -> pd.DataFrame:
    choose_learner(**_options(learner, network, has_frames=True))  # a wrong name fails before any work is done
    rows = runner.map(partial(_run, learner, network), list(jobs), "benchmark")
    if all(row["error"] for row in rows):
        raise InputError(f"on the world {rows[0]['world']!r}: {rows[0]['error']}")
    return pd.DataFrame(rows, columns=list(COLUMNS)).astype(COLUMNS)


def digest(runs: pd.DataFrame, by: str | list[str] = "world") -> pd.DataFrame:
    """For each world, how many runs were solved, and how the verdicts went."""
    trusted = runs.verdict.isin(["sound", "partial"])
    flags = runs.assign(doubtful=runs.verdict == "doubtful", trusted_wrong=trusted & ~runs.solved)
    columns = {
        "seeds": ("seed", "size"),
        "solved": ("solved", "sum"),
        "doubtful": ("doubtful", "sum"),
        "unsolved and not doubtful": ("trusted_wrong", "sum"),
        "most CPU seconds": ("cpu_seconds", "max"),
    }
    return flags.groupby(by, sort=False).agg(**columns)


def _listed(seeds: int | Iterable[int]) -> list[int]:
    if not isinstance(seeds, Iterable):
        return list(range(whole(seeds, "the number of seeds", 1)))
    listed = [whole(seed, "a seed") for seed in seeds]
    require(listed, "give at least one seed")
    return list(dict.fromkeys(listed))


def _named(worlds: Any) -> list[tuple[str, World]]:
    """Each world with its name. Groups are expanded."""
    if isinstance(worlds, Mapping):
        return [
            (f"{name}: {own}" if len(parts) > 1 else str(name), world)
            for name, parts in zip(worlds, map(_named, worlds.values()), strict=True)
            for own, world in parts
        ]
    listed = list(worlds) if isinstance(worlds, Iterable) and not isinstance(worlds, str) else [worlds]
    require(listed, "name at least one world")
    for world in listed:
        is_world = isinstance(world, str | ExBMDP) or callable(world)
        require(is_world, f"a world is a name, an ExBMDP or a function of a seed, not {type(world).__name__}")
    every = dict.fromkeys(one for world in listed for one in (expand(world) if isinstance(world, str) else [world]))
    names = [_name(world) for world in every]
    return [
        (f"{name} {names[: place + 1].count(name)}" if names.count(name) > 1 else name, world)
        for place, (name, world) in enumerate(zip(names, every, strict=True))
    ]


def _name(world: World) -> str:
    function = getattr(world, "func", world)  # of a `partial`
    return world if isinstance(world, str) else getattr(function, "__name__", type(world).__name__)


def _task(world: World, seed: int) -> Task:
    if isinstance(world, ExBMDP):
        return model_task(world, seed)
    made = (WORLDS[world] if isinstance(world, str) else world)(seed)
    if isinstance(made, Task):
        return made
    require(isinstance(made, tuple) and len(made) == 2, "a world's function must return its data and the true states")
    return Task.split(*made)


def _options(learner: Learner | str | None, network: Any, has_frames: bool) -> dict[str, Any]:
    """For `learn`."""
    if learner not in METHODS:
        return {"learner": learner, "network": network}
    if has_frames or network is not None:
        return {"learner": "neural", "method": learner, "network": network}
    return {"method": learner}


def _run(learner: Learner | str | None, network: Any, job: tuple[World, int]) -> dict[str, Any]:
    world, seed = job
    if isinstance(world, str) and world in unexplored.WORLDS:
        require(learner not in METHODS and network is None, f"{world!r} takes no method or network; name a learner")
        return {"world": world} | explored(unexplored.WORLDS[world](seed), learner, seed)
    task = _task(world, seed)
    row = {"world": _name(world), "seed": seed, "rows": len(task.data), "true_states": task.n_states}
    started, options = time.process_time(), _options(learner, network, task.data.has_frames)
    try:
        machine = learn(task.data, **options, select_columns=task.columns is not None, seed=seed)
        seconds = time.process_time() - started
        return row | score(machine, task) | {"cpu_seconds": round(seconds, 2), "error": ""}
    except InputError as error:
        return row | {"solved": False, "verdict": "failed", "error": str(error)}


def explored(world: unexplored.Unexplored, learner: Learner | str | None, seed: int) -> dict[str, Any]:
    walk, started = Walk(world.env, seed), time.process_time()
    row = {"seed": seed, "true_states": world.n_states}
    try:
        explorer = Explorer(walk, world.budget, learner, world.resets, seed)
        for _ in explorer.rounds():
            pass
        machine, seconds = explorer.result(), time.process_time() - started
    except InputError as error:
        return row | {"rows": walk.steps, "solved": False, "verdict": "failed", "error": str(error)}
    scores = score(machine, world.task(walk.data()))
    return row | scores | {"rows": walk.steps, "cpu_seconds": round(seconds, 2), "error": ""}


def score(machine: Machine, task: Task) -> dict[str, Any]:
    """Score a machine that was learned from `task.data`. The keys are columns of `benchmark`'s table."""
    if machine.diagnosis is None:
        raise InputError("only a machine with a diagnosis can be scored, such as `learn` or `deep.fit` gives")
    size = len(task.data) if task.data.has_frames else task.data.n_observations
    is_of_task = task.columns is not None or len(machine.assignment) == size
    require(is_of_task, "the machine was not learned from `task.data`, so it cannot be scored on this task")
    found = machine.encode_batch(task.held_out) if task.data.has_frames else machine.assignment[task.held_out]
    has_columns = task.columns is None or set(task.columns) == set(machine.columns)
    if task.columns is not None:  # the machine's observations are labels, made of the selected entries
        task = task._replace(data=read_wide(task.data).narrowed(machine.columns))
    matched = accuracy(task.held_out_states, found) if len(found) else 0.0  # the log may lack every fresh label

    true = task.states
    if not task.data.has_frames:  # the machine's observations are the labels, not the rows
        true = task.states[np.unique(task.data.observations, return_index=True)[1]]
    misplaced = ~is_matched(true, machine.assignment)
    flagged = np.isin(machine.observation_names, machine.diagnosis.thin_observations)
    return {
        "states": machine.n_states,
        "true_states": task.n_states,
        "matched": matched,
        "solved": machine.n_states == task.n_states and matched >= SOLVED_SHARE and has_columns,
        "verdict": machine.diagnosis.verdict,
        "truth": truth_of(machine, task),
        "findings": " ".join(finding.code for finding in machine.diagnosis.findings),
        "misplaced": int(misplaced.sum()),
        "misplaced_unflagged": int(np.sum(misplaced & ~flagged)),
    }

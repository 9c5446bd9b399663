"""The benchmarks. Times are CPU seconds over all threads, and leave out compilation unless a row says otherwise."""

import json
import os
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl
from llvmlite.binding import get_host_cpu_features
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from acdfrepro.core.base import METHODS, require
from acdfrepro.core.labels import canonical
from acdfrepro.core.model import ExBMDP
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.stream import count_walks, draw_walks
from acdfrepro.experiments.tabular import GRID, reproduce_tabular
from acdfrepro.experiments.truth import truth_of
from acdfrepro.io.files import DATA
from acdfrepro.io.frames import MAX_FRAMES
from acdfrepro.pipeline.learning import learn
from acdfrepro.tabular.exact import search
from acdfrepro.tabular.losses import forward_losses, inverse_losses
from acdfrepro.tabular.partitions import MAX_OBSERVATIONS, all_encoders
from acdfrepro.theory.analysis import analyze
from acdfrepro.theory.graph import MAX_STATES
from acdfrepro.worlds import catalog
from acdfrepro.worlds.logs import random_model
from acdfrepro.worlds.scaling import scaling_tasks

Row = dict[str, Any]
SEED, PLAIN_SAMPLE = 1000, 100
# A small process of its own starts the command: a child's peak memory counts that of the process it forked from.
_WATCHER = (
    "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
    "use = resource.getrusage(resource.RUSAGE_CHILDREN); print(use.ru_utime + use.ru_stime, use.ru_maxrss)"
)


def _seconds(work: Callable[..., object], *arguments: Any) -> float:
    started = time.process_time()
    work(*arguments)
    return time.process_time() - started


def _command(*words: object, **environment: str) -> tuple[Row, dict[str, Any]]:
    """The cost of a whole command, from its start to its output, and that output."""
    require(os.name == "posix", "measuring a whole command needs Linux or macOS")
    command = [sys.executable, "-c", _WATCHER, sys.executable, "-m", "acdfrepro", *map(str, words), "--json"]
    done = subprocess.run(command, capture_output=True, text=True, check=True, env=os.environ | environment)
    output, usage = done.stdout.splitlines()
    seconds, peak = map(float, usage.split())
    return {"cpu_seconds": seconds, "peak_mb": peak / (1e6 if sys.platform == "darwin" else 1e3)}, json.loads(output)


def _learn(observations: NDArray, actions: NDArray, *options: str) -> tuple[Row, dict[str, Any]]:
    with tempfile.TemporaryDirectory() as folder:
        log = pl.DataFrame({"observation": observations, "action": actions})
        log.with_columns(pl.format("obs{}", "observation").alias("observation")).write_csv(Path(folder, "log.csv"))
        return _command("learn", Path(folder, "log.csv"), *options)


def _grid_seconds() -> float:
    reproduce_tabular(grid=GRID[2:3])
    return float(np.median([_seconds(reproduce_tabular) for _ in range(3)]))


def _tabular() -> Iterator[Row]:
    yield {"case": "search", "cpu_seconds": _grid_seconds()}
    if get_host_cpu_features().get("avx512f"):  # most laptops lack it; numba takes its target only as it starts
        code = f"from {__name__} import _grid_seconds; print(_grid_seconds())"
        haswell = os.environ | {"NUMBA_CPU_NAME": "haswell", "NUMBA_CPU_FEATURES": ""}
        seconds = subprocess.check_output([sys.executable, "-c", code], env=haswell)
        yield {"case": "search, compiled without AVX-512", "cpu_seconds": float(seconds)}

    encoders = all_encoders(10)
    sample = encoders[np.random.default_rng(SEED).choice(len(encoders), PLAIN_SAMPLE)]
    plain = 0.0
    for environment, K, sizes in GRID:
        for steps in sizes:
            counts = [
                np.ascontiguousarray(count_walks(*walk, 10, 2, K))
                for walk in draw_walks(catalog.get(environment), steps, 50, 0)
            ]
            with threadpool_limits(1):
                plain += sum(
                    _seconds(loss, encoder, *counts) for encoder in sample for loss in (inverse_losses, forward_losses)
                )
    yield {"case": "plain NumPy loop", "cpu_seconds": plain * len(encoders) / PLAIN_SAMPLE}
    with tempfile.TemporaryDirectory() as out:
        yield {"case": "whole command", **_command("reproduce", "tabular", "--out", out)[0]}
        fresh = _command("reproduce", "tabular", "--out", out, NUMBA_CACHE_DIR=out)[0]
        yield {"case": "whole command, with its compilation", **fresh}


def _start() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        for case in ("learn on a small log, with any compilation", "learn on a small log"):
            yield {"case": case, **_command("learn", DATA / "examples" / "periodic.csv", NUMBA_CACHE_DIR=cache)[0]}


def _random_machine(n: int) -> ExBMDP:
    return ExBMDP(catalog.random_table(n, 2, np.random.default_rng(SEED)))


def _search() -> Iterator[Row]:
    """Random machines; and pure noise, in which nearly all encoders tie for AC-State and few branches are cut."""
    for n in (4, *range(8, MAX_OBSERVATIONS + 1)):
        machine = _random_machine(n)
        noise = ExBMDP([[0, 0]], catalog.random_chain(n, np.random.default_rng(SEED)))
        cases = {method: (machine, method) for method in METHODS} | {"AC-State, no control": (noise, "ac-state")}
        for case, (model, method) in cases.items():
            seconds = _seconds(search, model.sample(2000, seed=SEED), 5, method)
            if n >= 8:  # the first size only compiles
                yield {"case": case, "size": n, "cpu_seconds": seconds}
    data = _random_machine(MAX_OBSERVATIONS).sample(2000, seed=SEED)
    cost, _ = _learn(data.observations, data.actions, "--method", "acdf")
    yield {"case": "acdf, whole command", "size": MAX_OBSERVATIONS, **cost}


def _graph() -> Iterator[Row]:
    analyze("maze")
    models = {
        "random": ExBMDP(catalog.random_table(1000, 4, np.random.default_rng(SEED))),
        "prime loop": catalog.prime_loop(991, 997),
        "random, at the limit": ExBMDP(catalog.random_table(MAX_STATES, 4, np.random.default_rng(SEED))),
        "prime loop, at the limit": catalog.prime_loop(MAX_STATES - 1, MAX_STATES),
    }
    for case, model in models.items():
        yield {"case": case, "size": model.n_states, "cpu_seconds": _seconds(analyze, model)}


def _training() -> Iterator[Row]:
    for method in METHODS:
        short, long = (
            _command(
                "train",
                "track",
                "--profile",
                "paper",
                "--method",
                method,
                "--steps",
                steps,
                "--device",
                "cpu",
            )[0]
            for steps in (50, 450)
        )
        yield {
            "case": f"paper profile, {method}, one step",
            "cpu_seconds": (long["cpu_seconds"] - short["cpu_seconds"]) / 400,
        }
    for world in ("maze", "track"):
        yield {
            "case": f"compact profile, {world}, whole command",
            **_command("train", world, "--seed", SEED, "--device", "cpu")[0],
        }


def _logs() -> Iterator[Row]:
    """Logs of 50 states and 4 actions, with about 14 rows for each observation."""
    for rows in (10_000, 100_000, 1_000_000, 10_000_000):
        rng = np.random.default_rng([SEED, rows])
        # Ten million rows use two independent chains, since one as large would not fit in memory as a matrix.
        model = random_model(50, 4, catalog.random_chain(min(rows, 1_000_000) * 14 // 10_000, rng), rng)
        data = model.sample(rows - 1, seed=SEED)
        extra = ExBMDP([[0]], catalog.random_chain(max(rows // 1_000_000, 1), rng)).sample(rows - 1, seed=SEED + 1)
        observations = data.observations + model.n_observations * extra.observations
        cost, result = _learn(observations, data.actions)
        true = [int(name[3:]) % model.n_states for name in result["assignment"]]
        exact = np.array_equal(canonical(true), canonical(list(result["assignment"].values())))
        if rows > 10_000:  # the first size only compiles
            yield {"case": f"{len(true):,} observations", "size": rows, **cost, "exact": exact}


def _scaling() -> Iterator[Row]:
    """`learn` on logs that come in twos, and that should cost about the same or grow in step."""
    for case, task in scaling_tasks(SEED):
        learn(task.data.head(2000))  # to compile
        started = time.process_time()
        machine = learn(task.data)
        seconds, is_sound = time.process_time() - started, machine.diagnosis and machine.diagnosis.verdict == "sound"
        is_exact = is_sound and truth_of(machine, task) == "exact"
        yield {"case": case, "size": len(task.data) - 1, "cpu_seconds": seconds, "exact": is_exact}
    with tempfile.TemporaryDirectory() as folder:
        log = _random_machine(12).sample(MAX_FRAMES, seed=SEED)
        np.savez(Path(folder, "log.npz"), observations=log.observations, actions=log.actions[:-1])
        yield {
            "case": "labels in an .npz, whole command",
            "size": len(log),
            **_command("learn", Path(folder, "log.npz"))[0],
        }


_BENCHMARKS = {
    "tabular": _tabular,
    "search": _search,
    "graph": _graph,
    "training": _training,
    "logs": _logs,
    "scaling": _scaling,
    "start": _start,
}


def measure(only: str | None = None) -> pd.DataFrame:
    names = [only] if only else list(_BENCHMARKS)
    rows = [{"benchmark": name, **row} for name in tqdm(names, "benchmarks") for row in _BENCHMARKS[name]()]
    table = pd.DataFrame(rows, columns=["benchmark", "case", "size", "cpu_seconds", "peak_mb", "exact"])
    table["times_as_fast_as_plain"] = (
        table.cpu_seconds[table.case == "plain NumPy loop"].max() / table.cpu_seconds[table.case == "search"]
    )
    return (
        table.astype({"size": "Int64"})
        .round({"cpu_seconds": 4, "peak_mb": 0, "times_as_fast_as_plain": 0})
        .assign(seed=SEED)
    )


def reproduce(only: str | None) -> Outcome:
    table = measure(only)
    return Outcome((table,), table)

"""The deep experiments of Appendix I as grids of settings, and the paper's statistics over their results."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import pandas as pd

from acdfrepro.base import METHODS
from acdfrepro.deep.settings import ABLATIONS, Settings
from acdfrepro.experiments.deep_runs import finished, sweep
from acdfrepro.experiments.runner import Runner
from acdfrepro.experiments.store import published, stored, write_table
from acdfrepro.planning import SUCCESS_PERCENT

WORLDS = ("maze", "track")
SWEPT = {"maze": ((3, 5, 7), (68, 78, 88, 98, 108)), "track": ((1, 5, 10), (40, 80, 120))}  # K, codes
TABLE_SEEDS = range(100, 120)  # only seeds below 10 were looked at while the compact profile was written
CELL = ["environment", "method", "K", "codes"]


def _sweep(profile: str, seeds: range) -> list[Settings]:
    return [
        Settings(world, method, profile, seed, K, codes)
        for world in WORLDS
        for method, K, codes, seed in product(METHODS, *SWEPT[world], seeds)
    ]


GRIDS: dict[str, list[Settings]] = {
    "table1": [Settings(world, method, seed=seed) for world, method, seed in product(WORLDS, METHODS, TABLE_SEEDS)],
    "sweep": _sweep("compact", range(200, 205)),
    "ablations": [
        Settings(world, method, seed=seed, ablation=ablation)
        for ablation, world, method, seed in product(ABLATIONS, WORLDS, METHODS, TABLE_SEEDS[:10])
    ],
    "paper": [
        Settings(world, method, "paper", seed)
        for world, seeds in (("maze", 1), ("track", 3))
        for method, seed in product(METHODS, range(seeds))
    ],
    "paper-sweep": _sweep("paper", range(10, 20)),
}


def reproduce_deep(grids: Sequence[str], out: Path, runner: Runner, device: str = "auto") -> pd.DataFrame:
    """Finish the named grids under `out/runs`, and tabulate every grid's runs that are there."""
    sweep([settings for name in grids for settings in GRIDS[name]], out / "runs", runner, device)
    return tabulate(out)


def evaluations(grid: Sequence[Settings], runs: Path) -> pd.DataFrame:
    """One row for each evaluation of each finished run of a grid."""
    records = filter(None, (finished(settings, runs) for settings in dict.fromkeys(grid)))
    rows = [
        {**record["settings"], **row, "status": record["status"], "cpu_seconds": record["cpu_seconds"]}
        for record in records
        for row in record["evaluations"]
    ]
    return pd.DataFrame(rows).round({"loss": 4, "cpu_seconds": 1})


def tabulate(out: Path) -> pd.DataFrame:
    tables = {name: evaluations(grid, out / "runs").assign(grid=name) for name, grid in GRIDS.items()}
    tables = {name: table for name, table in tables.items() if len(table)}
    command = "acdfrepro reproduce deep --grid " + " ".join(tables)
    results = pd.concat(tables.values(), ignore_index=True)
    ablated = results.ablation != ""
    for name, table in (
        ("deep", results[~ablated].drop(columns="ablation")),
        ("deep_ablations", results[ablated]),
    ):
        if len(table):
            write_table(out, name, table, command)
    return results


def finals(results: pd.DataFrame) -> pd.DataFrame:
    """The last evaluation of each run."""
    run = [column for column in ("profile", "ablation", *CELL, "steps", "seed") if column in results]
    return results.loc[results.groupby(run).step.idxmax()]


def table1_runs() -> pd.DataFrame:
    """The final planning percentage of each run behind Table 1: the paper's, and ours by `source`."""
    ours = finals(stored("deep").query("grid in ['table1', 'paper']"))
    runs = [published("deep_final").assign(source="printed"), ours.assign(source=ours.profile + " profile")]
    return pd.concat(runs, ignore_index=True)[["source", "environment", "method", "planning_percent"]]


def successes(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """How many runs of each group passed the planning test."""
    passed = runs.assign(passed=runs.planning_percent >= SUCCESS_PERCENT).groupby(by, sort=False)
    return passed.agg(successes=("passed", "sum"), runs=("passed", "size"), planning=("planning_percent", "mean"))


def sweep_statistics(results: pd.DataFrame) -> pd.DataFrame:
    """The three statistics of Appendix I.6 for each cell, in percent, with the best cell of each method first."""
    results = results.assign(passed=100.0 * (results.planning_percent >= SUCCESS_PERCENT))
    statistics = {
        "final_success": finals(results).groupby(CELL).passed.mean(),
        "all_evaluations_success": results.groupby(CELL).passed.mean(),
        "all_evaluations_planning": results.groupby(CELL).planning_percent.mean(),
    }
    return ranked(pd.DataFrame(statistics).reset_index())


def ranked(statistics: pd.DataFrame) -> pd.DataFrame:
    measures = ["final_success", "all_evaluations_success", "all_evaluations_planning"]
    ordered = statistics.sort_values(CELL[:2] + measures, ascending=[True] * 2 + [False] * 3, ignore_index=True)
    return ordered[CELL + measures]


def printed_sweep() -> pd.DataFrame:
    """Tables 2-13, in the form of `sweep_statistics`."""
    return ranked(published("deep_sweep").pivot(index=CELL, columns="measure", values="percent").reset_index())

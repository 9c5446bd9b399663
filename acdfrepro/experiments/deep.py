"""The deep experiments of Appendix I as grids of settings, and the paper's statistics over their results."""

from collections.abc import Sequence
from itertools import product
from pathlib import Path

import pandas as pd
from scipy.stats import fisher_exact, mannwhitneyu

from acdfrepro.core.base import METHODS
from acdfrepro.deep.settings import ABLATIONS, Settings
from acdfrepro.experiments.deep_runs import Record, finished, sweep
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.experiments.store import published, stored, write_table
from acdfrepro.worlds.open_loop import SUCCESS_PERCENT

WORLDS = ("maze", "track")
SWEPT = {"maze": ((3, 5, 7), (68, 78, 88, 98, 108)), "track": ((1, 5, 10), (40, 80, 120))}  # K, codes
TABLE_SEEDS = range(100, 120)  # only seeds below 10 were looked at while the compact profile was written
CURVE_EVERY = 500  # steps between the losses that are tabulated; each run's own file has more
PAPERS, COMPACT = "ours, paper's network", "ours, compact network"  # the sources of runs, beside "published"
CELL = ["environment", "method", "K", "codes"]


def _sweep(profile: str, seeds: range) -> list[Settings]:
    return [
        Settings(world, method, profile, seed, K, codes)
        for world in WORLDS
        for method, K, codes, seed in product(METHODS, *SWEPT[world], seeds)
    ]


def _full_size(**seeds: range) -> list[Settings]:
    return [Settings(world, method, "paper", seed) for world in WORLDS for seed in seeds[world] for method in METHODS]


GRIDS: dict[str, list[Settings]] = {
    "table1": [Settings(world, method, seed=seed) for world, method, seed in product(WORLDS, METHODS, TABLE_SEEDS)],
    "sweep": _sweep("compact", range(200, 205)),
    "ablations": [
        Settings(world, method, seed=seed, ablation=ablation)
        for ablation, world, method, seed in product(ABLATIONS, WORLDS, METHODS, TABLE_SEEDS[:10])
    ],
    "paper": _full_size(maze=range(3), track=range(10)),
    "paper-rest": _full_size(maze=range(3, 20), track=range(10, 20)),  # with those, the 80 runs of Table 1
    "paper-sweep": _sweep("paper", range(10, 20)),
}


def reproduce_deep(grids: Sequence[str], out: Path, runner: Runner, device: str = "auto") -> pd.DataFrame:
    """Finish the named grids under `out/runs`, and tabulate every grid's runs that are there."""
    sweep([settings for name in grids for settings in GRIDS[name]], out / "runs", runner, device)
    return tabulate(out)


def tabulate(out: Path) -> pd.DataFrame:
    """Write the tables of all the finished runs under `out`, and return a row for each of their evaluations."""
    grid_of: dict[Settings, str] = {}
    for name, grid in GRIDS.items():  # a run that is in two grids counts once
        grid_of |= {settings: name for settings in grid if settings not in grid_of}
    found = [(name, finished(settings, out / "runs")) for settings, name in grid_of.items()]
    records: list[Record] = [record | {"grid": name} for name, record in found if record]
    results = _rows(records, "evaluations", "status", "cpu_seconds", "grid")
    ablated = results.ablation != ""
    tables = {"deep": results[~ablated].drop(columns="ablation"), "deep_ablations": results[ablated]}
    curves = _rows([record for record in records if record["settings"]["profile"] == "paper"], "loss_curve")
    if len(curves):
        tables["deep_losses"] = curves.loc[curves.step % CURVE_EVERY == 0, [*CELL, "seed", "step", "loss"]]

    def distinct(key: str) -> list:
        return list({str(record[key]): record[key] for record in records}.values())

    device = f" --device {distinct('device')[0]}" * (len(distinct("device")) == 1)
    command = f"acdfrepro reproduce deep --grid {' '.join(distinct('grid'))}{device}"
    for name, table in tables.items():
        if len(table):
            write_table(out, name, table, command, hardware="; ".join(distinct("hardware")), versions=_joined(records))
    return results


def _rows(records: list[Record], part: str, *columns: str) -> pd.DataFrame:
    """A row for each entry of one part of each run's record. A record of an early release may lack the part."""
    rows = [
        {**record["settings"], **row, **{column: record[column] for column in columns}}
        for record in records
        for row in record.get(part, [])
    ]
    return pd.DataFrame(rows).round({"loss": 4, "cpu_seconds": 1})


def _joined(records: list[Record]) -> dict[str, str]:
    """Each library's versions over all the runs, which need not have been made here or at one time."""
    table = pd.DataFrame([record["versions"] for record in records]).fillna("unrecorded")
    return {str(library): " and ".join(used.unique()) for library, used in table.items()}


def finals(results: pd.DataFrame) -> pd.DataFrame:
    """The last evaluation of each run."""
    run = [column for column in ("profile", "ablation", *CELL, "steps", "seed") if column in results]
    return results.loc[results.groupby(run).step.idxmax()]


def table1_runs() -> pd.DataFrame:
    """The final planning percentage of each run behind Table 1: the paper's, and ours by `source`."""
    ours = finals(pd.concat([stored("paper/deep"), stored("deep").query("grid == 'table1'")], ignore_index=True))
    runs = [
        published("deep_final").assign(source="published"),
        ours.assign(source=ours.profile.map({"paper": PAPERS, "compact": COMPACT})),
    ]
    return pd.concat(runs, ignore_index=True)[["source", "environment", "method", "planning_percent"]]


def successes(runs: pd.DataFrame, by: list[str]) -> pd.DataFrame:
    """How many runs of each group passed the planning test."""
    passed = runs.assign(passed=runs.planning_percent >= SUCCESS_PERCENT).groupby(by, sort=False)
    return passed.agg(successes=("passed", "sum"), runs=("passed", "size"), planning=("planning_percent", "mean"))


def pass_rates_p(passes: float, runs: float, other_passes: float, other_runs: float) -> float:
    """Fisher's exact test, two-sided, of whether two groups of runs pass at one rate."""
    return float(fisher_exact([[passes, runs - passes], [other_passes, other_runs - other_passes]]).pvalue)


def between_methods_p(runs: pd.DataFrame) -> float:
    """Fisher's test of whether the two methods pass at one rate in these runs."""
    return pass_rates_p(*successes(runs, ["method"])[["successes", "runs"]].to_numpy().ravel())


def against_published(runs: pd.DataFrame) -> pd.DataFrame:
    """Our runs of the paper's network against the published ones, by their pass rates and by their ranks.

    `would_differ` lists the numbers of our passes at which Fisher's test would give a p below 0.05.
    """
    group = ["source", "environment", "method"]
    counts, percents = successes(runs, group), runs.groupby(group).planning_percent
    rows = []
    for (world, method), ours in counts.loc[PAPERS].iterrows():
        theirs, total = counts.loc["published", world, method], int(ours.runs)
        p = [pass_rates_p(passes, total, theirs.successes, theirs.runs) for passes in range(total + 1)]
        differing = [passes for passes in range(total + 1) if p[passes] < 0.05]
        ranks = mannwhitneyu(*(percents.get_group((source, world, method)) for source in ("published", PAPERS)))
        rows.append(
            {
                "world": world,
                "method": method,
                "published": f"{theirs.successes:.0f} of {theirs.runs:.0f}",
                "ours": f"{ours.successes:.0f} of {total}",
                "p": p[int(ours.successes)],
                "would_differ": ", ".join(map(str, differing)) or "never",
                "rank_p": ranks.pvalue,
            }
        )
    return pd.DataFrame(rows)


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


def published_sweep() -> pd.DataFrame:
    """Tables 2-13, in the form of `sweep_statistics`."""
    return ranked(published("deep_sweep").pivot(index=CELL, columns="measure", values="percent").reset_index())


def reproduce(runner: Runner, out: Path, grid: Sequence[str], device: str) -> Outcome:
    from acdfrepro.deep.runtime import pick_device  # the stored results are read without torch

    if not runner.scheduler:
        pick_device(device)
    results = finals(reproduce_deep(grid, out, runner, device))
    return Outcome((), successes(results, ["grid", "ablation", "environment", "method"]).round(1).reset_index())

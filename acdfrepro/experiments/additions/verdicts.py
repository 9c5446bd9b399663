"""Does a verdict mean what it says? Our learners on the benchmark's hazards, verdict against truth."""

from itertools import product

import pandas as pd

from acdfrepro.experiments.benchmark import run_grid
from acdfrepro.experiments.intervals import clopper_pearson
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.worlds.hazards import LARGE, NAMES

FRESH_SEEDS = range(11_000, 11_400)  # none was looked at while the checks were written
LARGE_SEEDS = 10
VERDICTS, TRUTHS = ["sound", "partial", "doubtful"], ["exact", "unfinished", "wrong"]


def verdicts_table(runner: Runner) -> pd.DataFrame:
    return run_grid(None, product([name for name in NAMES if name not in LARGE], FRESH_SEEDS), runner)


def large_table(runner: Runner) -> pd.DataFrame:
    return run_grid(None, product(LARGE, FRESH_SEEDS[:LARGE_SEEDS]), runner)


def against_truth(runs: pd.DataFrame) -> pd.DataFrame:
    return pd.crosstab(runs.verdict, runs.truth).reindex(index=VERDICTS, columns=TRUTHS, fill_value=0)


def by_source(tables: dict[str, pd.DataFrame]) -> pd.DataFrame:
    return pd.concat({name: against_truth(runs) for name, runs in tables.items()}, names=["runs"])


def rates(runs: pd.DataFrame) -> pd.DataFrame:
    """The three ways for a verdict to be of no use, each in percent, with its 95% interval and the most we aim for."""
    ways = {
        "sound, but wrong or unfinished": (runs.verdict == "sound", runs.truth != "exact", 0.5),
        "partial, but wrong": (runs.verdict == "partial", runs.truth == "wrong", 5),
        "exact, but not sound": (runs.truth == "exact", runs.verdict != "sound", 10),
    }
    rows = []
    for name, (among, fails, aim) in ways.items():
        count, total = int((among & fails).sum()), int(among.sum())
        rows.append(
            (name, count, total, 100 * count / total, *(100 * end for end in clopper_pearson(count, total)), aim)
        )
    return pd.DataFrame(rows, columns=["failure", "runs", "of", "percent", "low", "high", "aim"])


def reproduce(runner: Runner) -> Outcome:
    runs = verdicts_table(runner)
    return Outcome((runs, large_table(runner)), rates(runs))

"""Our learner for logs, on the benchmark's worlds whose moves slip."""

from itertools import product

import pandas as pd

from acdfrepro.experiments.benchmark import digest, run_grid
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.worlds.named import GROUPS

FRESH_SEEDS = range(8100, 8120)  # only lower seeds were looked at while the learner was written


def slips_table(runner: Runner) -> pd.DataFrame:
    return run_grid(None, product(GROUPS["slips"], FRESH_SEEDS), runner)


def reproduce(runner: Runner) -> Outcome:
    runs = slips_table(runner)
    return Outcome((runs,), digest(runs).reset_index())

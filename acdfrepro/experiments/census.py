"""The census as an experiment: every machine of up to five states, and samples of larger ones."""

from collections.abc import Callable

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.theory.census import kinds, machines, sampled_machines, survey_by_enumeration, survey_by_search

ENUMERATED, SAMPLED, SAMPLES, SEED = range(1, 6), (6, 7, 8), 1000, 0
_JOB = 250  # machines


def take_census(runner: Runner) -> pd.DataFrame:
    def survey(how: Callable[[NDArray], pd.DataFrame], sizes: list[NDArray]) -> pd.DataFrame:
        jobs = [job for tables in sizes for job in np.array_split(tables, -(-len(tables) // _JOB))]
        return pd.concat(runner.map(how, jobs, "machines"))

    every = survey(survey_by_enumeration, [machines(n) for n in ENUMERATED])
    some = survey(survey_by_search, [sampled_machines(n, SAMPLES, SEED) for n in SAMPLED])
    return pd.concat([every, some.assign(seed=SEED)], ignore_index=True).astype({"seed": "Int64"})


def shares(census: pd.DataFrame) -> pd.DataFrame:
    """How many machines of each size show each kind of trouble."""
    counts = kinds(census).groupby(census.states).sum()
    counts.insert(0, "machines", census.groupby("states").size())
    return counts.T.rename(columns=str).rename_axis(index="number of states")


def smallest(census: pd.DataFrame) -> pd.DataFrame:
    """The first machine of each kind."""
    found = kinds(census)
    return census.loc[found.idxmax()].set_index(found.columns.rename("kind"))


def reproduce(runner: Runner) -> Outcome:
    table = take_census(runner)
    return Outcome((table,), shares(table).reset_index())

"""Confidence intervals for success rates."""

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import betaincinv


def clopper_pearson(successes: ArrayLike, trials: ArrayLike, level: float = 0.95) -> tuple[NDArray, NDArray]:
    """The exact two-sided interval for a binomial probability."""
    k, n, tail = np.asarray(successes, float), np.asarray(trials, float), (1 - level) / 2
    low = np.where(k > 0, betaincinv(k, n - k + 1, tail), 0.0)
    return low, np.where(k < n, betaincinv(k + 1, n - k, 1 - tail), 1.0)


def with_intervals(table: pd.DataFrame, successes: str, trials: str, level: float = 0.95) -> pd.DataFrame:
    """The table with the columns `percent`, `low` and `high`."""
    low, high = clopper_pearson(table[successes], table[trials], level)
    return table.assign(percent=100 * table[successes] / table[trials], low=100 * low, high=100 * high)

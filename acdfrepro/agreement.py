"""Comparing learned codes with true states, for evaluation."""

import numpy as np
from numpy.typing import NDArray
from scipy.optimize import linear_sum_assignment


def matched_mass(states: NDArray, codes: NDArray, weights: NDArray | None = None) -> NDArray:
    """For each state, the weight of its observations that get its code, under the best one-to-one relabelling."""
    joint = np.zeros((states.max() + 1, max(states.max(), codes.max()) + 1))
    np.add.at(joint, (states, codes), 1 / len(states) if weights is None else weights)
    return joint[linear_sum_assignment(joint, maximize=True)]


def accuracy(states: NDArray, codes: NDArray, weights: NDArray | None = None) -> float:
    """The share of observations that are decoded rightly, after the best relabelling."""
    return round(float(matched_mass(states, codes, weights).sum()), 10)

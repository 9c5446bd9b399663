"""Which values of a frame change with the action. It tells our network where to look first."""

import numpy as np
from numpy.typing import NDArray
from scipy.stats import chi2

from acdfrepro.core.statistics import FALSE_ALARM_RATE, MAX_CELLS
from acdfrepro.core.trajectories import Trajectories

MIN_STEPS = 200  # the mean change under a rarer action is far from normal, so its steps are left out
CLEARLY = 2  # times the threshold; if the strongest value is weaker, those that pass may be a stray few of many


def responsive(data: Trajectories) -> NDArray:
    """For each value, whether its mean change depends on the action. Unless some clearly do, none is marked."""
    frames, (first, last) = data.observations, data.pairs(1)
    is_common = np.bincount(data.actions[first])[data.actions[first]] >= MIN_STEPS
    first, last, size = first[is_common], last[is_common], frames[0].size
    sums, squares = np.zeros((data.n_actions, size)), np.zeros(size)
    for rows in np.array_split(np.arange(len(first)), 1 + len(first) * size // MAX_CELLS):
        changes = np.subtract(frames[last[rows]], frames[first[rows]], dtype=float).reshape(-1, size)
        sums += np.equal.outer(np.arange(data.n_actions), data.actions[first[rows]]) @ changes
        squares += np.einsum("ij,ij->j", changes, changes)
    counts = np.bincount(data.actions[first], minlength=data.n_actions)
    between = (sums**2 / np.maximum(counts, 1)[:, None]).sum(0) - sums.sum(0) ** 2 / max(len(first), 1)
    scores = len(first) * between / np.where(squares > 0, squares, np.inf)
    threshold = chi2.isf(FALSE_ALARM_RATE / size, data.n_actions)
    return ((scores > threshold) & (scores.max() > CLEARLY * threshold)).reshape(frames.shape[1:])

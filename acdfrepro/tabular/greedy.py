"""Merging codes that split one state, by the count-based ACDF loss."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from acdfrepro.core.compiled import compiled
from acdfrepro.core.labels import canonical, pair_off
from acdfrepro.core.trajectories import Trajectories

SLACK = 3.0  # nats over the whole data set: what a merge may cost, to allow for overfitting
SHARED = 0.05  # of the rarer code's arrivals must compete with the other's: more than its misread frames would


def merge_codes(codes: NDArray, data: Trajectories) -> NDArray:
    """Merge disjoint pairs, best first, until no merge is both nearly free and forced.

    As in the log learner, a merge is forced when the two codes follow the same code and action. That keeps
    apart states that only a longer horizon would tell apart, so no K is needed.
    """
    first, last = data.pairs()
    while True:
        codes = canonical(codes)
        size = codes.max() + 1
        counts = np.zeros((size, data.n_actions, size), np.int64)
        np.add.at(counts, (codes[first], data.actions[first], codes[last]), 1)
        shared, arrivals = _overlap(counts.reshape(-1, size), np.empty(0)), counts.sum(axis=(0, 1))
        fewer, is_final = np.minimum.outer(arrivals, arrivals), 2 * counts.sum(axis=(1, 2)) < arrivals
        # Where episodes end, no later step can raise the loss of a wrong merge. So most arrivals must force it.
        is_forced = np.where(is_final[:, None] | is_final, shared > fewer / 2, shared >= SHARED * fewer)
        forced = np.argwhere(np.triu(is_forced, 1))
        rise = loss_rise(counts, *forced.T)
        pairs = forced[np.argsort(rise, kind="stable")[: np.sum(rise < SLACK)]]
        if len(pairs) == 0:
            return codes
        codes = pair_off(size, pairs)[codes]


def loss_rise(counts: NDArray, i: NDArray, j: NDArray) -> NDArray:
    """How much merging each code i with its j raises the total ACDF loss at K = 1, for counts [code, action, next].

    With f(n) = n log n, that loss is the sum of f over the pairs (code, next code) and over the pairs
    (code, action), less twice its sum over the triples.
    """
    whole = np.arange(4 * counts.sum() + 1)
    f = xlogy(whole, whole)

    def change(table: NDArray) -> NDArray:
        size = len(table)
        apart = _overlap(table.reshape(size, -1).T.copy(), f)[i, j] + _overlap(table.reshape(-1, size), f)[i, j]
        # The four cells between the two codes merge in both directions at once.
        ii, ij, ji, jj = (table[one, :, other].T for one in (i, j) for other in (i, j))
        corner = (
            f[ii + ij + ji + jj] - f[ii + ij] - f[ji + jj] - f[ii + ji] - f[ij + jj] + f[ii] + f[ij] + f[ji] + f[jj]
        )
        return apart + corner.sum(axis=0)

    by_action = _overlap(counts.sum(axis=2).T.copy(), f)[i, j]
    return change(counts.sum(axis=1, keepdims=True)) + by_action - 2 * change(counts)


@compiled
def _overlap(cells: NDArray, f: NDArray) -> NDArray:
    """For each two columns, the sum over rows of f(x + y) - f(x) - f(y), or with no f of min(x, y)."""
    total = np.zeros((cells.shape[1], cells.shape[1]))
    for row in cells:
        present = np.flatnonzero(row)
        for i in present:
            for j in present:
                total[i, j] += f[row[i] + row[j]] - f[row[i]] - f[row[j]] if len(f) else min(row[i], row[j])
    return total

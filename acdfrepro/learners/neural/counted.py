"""The paper's losses by counting, for more latent states than a dense table of pairs can hold."""

import numpy as np
from numpy.typing import NDArray
from scipy.special import gammaln

from acdfrepro.core.base import Method
from acdfrepro.core.compiled import compiled
from acdfrepro.core.labels import canonical, joint, pair_off, tally
from acdfrepro.core.statistics import leave_one_out_loss
from acdfrepro.core.trajectories import Trajectories


def counted_loss(states: NDArray, data: Trajectories, K: int, method: Method) -> float:
    """Equation 2 or 3, with each step predicted from the counts of all the others, so that spare states cost."""
    pairs = [(first, last) for first, last in map(data.pairs, range(1, K + 1)) if len(first)]
    inverse = [_leave_one_out(data.actions[first], joint(states[first], states[last])) for first, last in pairs]
    first, last = pairs[0]
    forward = _leave_one_out(states[last], joint(states[first], data.actions[first])) if method == "acdf" else 0
    return float(np.mean(inverse) + forward)


def _leave_one_out(outcome: NDArray, given: NDArray) -> float:
    context, _, count = tally(given, outcome).T
    return leave_one_out_loss(context, count, outcome.max() + 1) / len(outcome)


def merge_by_inverse_loss(codes: NDArray, data: Trajectories, K: int) -> NDArray:
    """AC-State's merging: join codes for as long as that makes the first actions likelier.

    The likelihood is the inverse classifier's, with its table integrated out under a uniform prior. So two codes
    are joined if one row of the table serves them better than two. Only codes that prefer each other are joined.
    """
    pairs = [data.pairs(k) for k in range(1, K + 1)]
    first, last = np.concatenate(pairs, axis=1)
    gap = np.repeat(np.arange(K), [len(rows) for rows, _ in pairs])
    log_gamma = gammaln(np.arange(len(data) + data.n_actions + 1))
    while True:
        codes = canonical(codes)
        size = codes.max() + 1
        # A code is seen beside a context: the pair's other code, its gap, and which end the code is at.
        context = np.concatenate([codes[last] * K + gap, (size + codes[first]) * K + gap])
        cells = tally(context, np.concatenate([codes[first], codes[last]]), np.tile(data.actions[first], 2))
        gains = _log_bayes_factors(cells, size, data.n_actions, log_gamma)
        partner, own = gains.argmax(axis=1), np.arange(size)
        joined = (partner[partner] == own) & (gains[own, partner] > 0)
        if not joined.any():
            return codes
        codes = pair_off(size, np.column_stack([own, partner])[joined])[codes]


@compiled
def _log_bayes_factors(cells: NDArray, size: int, n_actions: int, log_gamma: NDArray) -> NDArray:
    """`statistics.log_bayes_factor` for each two codes, summed over the contexts that they share.

    `cells` has the sorted rows (context, code, action, count). The pairs are too many to list in an array.
    """
    gains, counts = np.zeros((size, size)), np.zeros((size, n_actions), np.int64)
    present, alone, met = np.empty(size, np.int64), np.empty(size), 0
    for row in range(len(cells)):
        context, code, action, count = cells[row]
        if met == 0 or present[met - 1] != code:
            present[met], counts[met], met = code, 0, met + 1
        counts[met - 1, action] = count
        if row + 1 < len(cells) and cells[row + 1, 0] == context:
            continue
        for i in range(met):
            for j in range(i, -1, -1):  # the code alone, and then with each earlier one
                evidence, total = log_gamma[n_actions], n_actions
                for a in range(n_actions):
                    together = counts[i, a] + (counts[j, a] if j < i else 0)
                    evidence, total = evidence + log_gamma[together + 1], total + together
                evidence -= log_gamma[total]
                if j == i:
                    alone[i] = evidence
                else:
                    gains[present[i], present[j]] += evidence - alone[i] - alone[j]
        met = 0
    return gains + gains.T

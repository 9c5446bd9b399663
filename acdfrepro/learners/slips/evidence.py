"""Evidence that two groups of observations are one state, when moves can slip.

The noise ignores the actions. So, given a step's two ends, its action depends on their states alone:
P(a | x, x') is proportional to π(a | s) T(s' | s, a). Two groups that follow the same group, *siblings*, are
therefore entered by the same mix of actions if they are one state.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln

from acdfrepro.core.labels import pairs_within
from acdfrepro.core.machine import Machine
from acdfrepro.core.statistics import same_distribution

NO_OVERLAP = 0.02  # two rare observations of one state may well have no successor in common yet
MAX_COMPARISONS = 250_000  # pairs of steps times actions, in one round: a twentieth of a second


class Comparison(NamedTuple):
    keys: NDArray  # of each two states that share a neighbour: the lower times the number of states, plus the higher
    evidence: NDArray  # in nats, that their steps with each such neighbour have the same mix of actions
    overlap: NDArray  # from 0 to 1: how far they have the same neighbours


def log_odds(machine: Machine, is_end: NDArray) -> tuple[NDArray, NDArray]:
    """Each two siblings, and the log odds that they are one state. A state that `is_end` joins only another such.

    The prior is a rule of thumb. Two parts of one state have the same neighbours, and the more surely the
    more observations they hold. If they do, any way to split those would show some difference by chance, and the
    odds of a Chinese restaurant process allow for that.
    """
    source, target, mixes = machine.action_counts
    keys, evidence, overlap = _compare(source, target, mixes, machine.n_states)
    leaving, pairs = (
        _compare(target, source, mixes, machine.n_states),
        np.column_stack(np.divmod(keys, machine.n_states)),
    )
    _, here, there = np.intersect1d(keys, leaving.keys, assume_unique=True, return_indices=True)
    # Where two states lead can only speak against them. As evidence for them it would merge a grid, as AC-State does.
    evidence[here] += np.minimum(leaving.evidence[there], 0)
    onward = overlap * is_end[pairs[:, 0]]
    onward[here] = leaving.overlap[there]

    sizes = np.bincount(machine.assignment)[pairs]
    neighbours = np.log(overlap * (NO_OVERLAP + onward)) * np.log2(1 + sizes.min(axis=1))
    prior = neighbours - overlap * onward * betaln(*sizes.T)
    return pairs, np.where(is_end[pairs[:, 0]] == is_end[pairs[:, 1]], evidence + prior, -np.inf)


def _compare(neighbour: NDArray, own: NDArray, mixes: NDArray, states: int) -> Comparison:
    sizes = mixes.sum(axis=1)
    one, other = pairs_within(neighbour, sizes, MAX_COMPARISONS // mixes.shape[1])
    shares = sizes / np.bincount(own, sizes)[own]
    low, high = np.minimum(own[one], own[other]), np.maximum(own[one], own[other])
    keys, pair = np.unique(low * states + high, return_inverse=True)
    parts = same_distribution(mixes[one], mixes[other]), np.minimum(shares[one], shares[other])
    return Comparison(keys, *(np.bincount(pair, part).astype(float) for part in parts))

r"""Objectives: functions from the counts, seen through an encoder, to a loss in nats.

Nearly all are conditional entropies, since the best classifier of a table of counts is its own frequencies.
With :math:`s = \phi(x_t)` and :math:`s' = \phi(x_{t+k})`, and k uniform on 1...K:

.. math:: L_{AC} = H(a_t \mid s, s', k), \qquad L_{ACDF} = L_{AC} + H(\phi(x_{t+1}) \mid s, a_t)
"""

from collections.abc import Callable
from functools import cached_property

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from acdfrepro.core.base import InputError, require
from acdfrepro.core.plugins import imported

FIRST, LAST, ACTION, GAP = range(4)  # the axes of `Counts.pairs`


class Counts:
    """What an objective is given: the frequencies of pairs, seen through one encoder. Each array sums to one."""

    def __init__(self, encoder: NDArray, shares: NDArray, sequences: Callable[[int], NDArray] | None = None) -> None:
        self._member = np.equal.outer(np.arange(encoder.max() + 1), encoder).astype(float)  # (state, observation)
        self._shares, self._sequences = shares, sequences

    @property
    def K(self) -> int:
        """The longest gap."""
        return self._shares.shape[GAP]

    @cached_property
    def pairs(self) -> NDArray:
        """The axes `[s, s', a, k - 1]` are the state now, the state k steps later, the first action, and the gap.

        Every gap has the same weight.
        """
        return self._merge_last(self._merge_first(self._shares))

    @cached_property
    def to_observations(self) -> NDArray:
        """Like `pairs`, but the second axis is the later observation itself, and not its state."""
        return self._merge_first(self._shares)

    def sequences(self, k: int) -> NDArray:
        """[s, s', sequence]: two states k steps apart, and all k actions between them as one label."""
        if self._sequences is None:
            raise InputError("counts of pairs hold only the first action; this objective needs a `Population`")
        return self._merge_last(self._merge_first(self._sequences(k)))

    def _merge_first(self, table: NDArray) -> NDArray:
        return (self._member @ table.reshape(len(table), -1)).reshape(-1, *table.shape[1:])

    def _merge_last(self, table: NDArray) -> NDArray:
        return (self._member @ table.reshape(*table.shape[:2], -1)).reshape(len(table), -1, *table.shape[2:])


Objective = Callable[[Counts], float]


def uncertainty(table: NDArray, axis: int) -> float:
    """The conditional entropy of one axis of a table of counts, given all its other axes, in nats."""
    given = table.sum(axis)
    entropy = (xlogy(given, given).sum() - xlogy(table, table).sum()) / given.sum()
    return float(np.maximum(entropy, 0))  # rounding can leave a zero just below


def ac_state(counts: Counts) -> float:
    """Equation 2: predict the first action from both states and the gap."""
    return uncertainty(counts.pairs, ACTION)


def forward_alone(counts: Counts) -> float:
    """Predict the next state from the state and the action."""
    return uncertainty(counts.pairs[..., 0], LAST)


def acdf(counts: Counts) -> float:
    """Equation 3: both of those."""
    return ac_state(counts) + forward_alone(counts)


def one_step_inverse(counts: Counts) -> float:
    """Predict the action from the state and the next state."""
    return uncertainty(counts.pairs[..., 0], ACTION)


def inverse_without_k(counts: Counts) -> float:
    """Predict the first action from both states, without being told the gap."""
    return uncertainty(counts.pairs.sum(GAP), ACTION)


def all_actions(counts: Counts) -> float:
    """Equation 61: predict each of the k actions in turn. By the chain rule, that is one label for all, over k."""
    return float(np.mean([uncertainty(counts.sequences(k), ACTION) / k for k in range(1, counts.K + 1)]))


def imprecise_k(counts: Counts) -> float:
    """Appendix G.2: predict the first action, told only that the gap is at most k'."""
    at_most = counts.pairs.cumsum(GAP) / np.arange(1, counts.K + 1)
    return uncertainty(at_most, ACTION)


def video_forward(counts: Counts) -> float:
    """With no actions: predict the later observation from the state and the gap."""
    return uncertainty(counts.to_observations.sum(ACTION), LAST)


def video_contrastive(counts: Counts) -> float:
    """With no actions: the squared loss of telling real pairs of states from as many independent ones."""
    real = counts.pairs.sum(ACTION)
    one_state = real[..., 0].sum(LAST) * counts.K
    fake = real.sum(LAST, keepdims=True) * one_state[:, None]
    both = real + fake
    return float(np.sum(real * fake / np.where(both > 0, both, 1)) / 2)


OBJECTIVES: dict[str, Objective] = {
    "ac-state": ac_state,
    "acdf": acdf,
    "one-step-inverse": one_step_inverse,
    "forward-alone": forward_alone,
    "inverse-without-k": inverse_without_k,
    "all-actions": all_actions,
    "imprecise-k": imprecise_k,
    "video-forward": video_forward,
    "video-contrastive": video_contrastive,
}


def as_objective(objective: Objective | str) -> Objective:
    """The function that a name stands for: one of `OBJECTIVES`, or `module:function`."""
    if isinstance(objective, str):
        return OBJECTIVES.get(objective) or imported(objective, "objective", OBJECTIVES)
    require(callable(objective), f"an objective must be a function or a name, not {type(objective).__name__}")
    return objective


def losses_of(
    encoders: NDArray, objective: Objective | str, counts: NDArray, sequences: Callable[[int], NDArray] | None = None
) -> NDArray:
    """The loss of each encoder, on counts or probabilities in the layout of `count_pairs`."""
    function, totals = as_objective(objective), counts.sum(axis=(FIRST, LAST, ACTION))
    require(totals.all(), f"there is no pair {totals.argmin() + 1} steps apart; lower K")
    shares = np.ascontiguousarray(counts / totals / len(totals))
    return np.array([_checked(function(Counts(encoder, shares, sequences)), encoder) for encoder in encoders])


def _checked(loss: object, encoder: NDArray) -> float:
    value = np.asarray(loss)
    if value.shape or value.dtype.kind not in "biuf":
        got = f"an array of shape {value.shape}" if value.shape else repr(loss)
        raise InputError(f"an objective must return one number, not {got}")
    if not value > -np.inf:
        raise InputError(f"the objective gives {loss} for the encoder {encoder.tolist()}; does it take the log of 0?")
    return float(value)

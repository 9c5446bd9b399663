r"""What finite data and the 0.1% rule of Appendix H.1 do to the search, predicted from the machine alone.

A *rival* is an encoder with fewer latent states than the true one. The search returns a rival unless each has a
held-out loss more than 0.1% above the best. With n steps, a rival's held-out loss exceeds the true encoder's by

.. math:: \delta - c \pm \sqrt{(2 \delta + 3 |c|) / n}

in each term of the loss. Here δ is its excess with infinite data, and c is how much more the true encoder's larger
frequency table overfits. No constant in it is fitted.

The 2: the difference is the mean over n steps of the log ratio of the two classifiers' probabilities. If they nearly
agree, a second-order expansion gives one step's log ratio a variance of twice its mean δ.

The 3: take one parameter that only the true encoder's table has. Its estimates from the training and the validation
steps miss by independent standard normal amounts ξ and η. The loss is quadratic near its minimum, so the true encoder
exceeds that by (ξ - η)²/2n, and the rival, whose bias δ already counts, by η²/2n. The difference (ξ² - 2ξη)/2n has the
mean 1/2n and the variance 3/2n², which is 3/n times the mean. Over all such parameters, that mean adds up to c.

c itself treats each training count as a Poisson variable, so that it includes the cost of unseen outcomes. All the
gaps predict the same actions, so their errors are taken to move together, and their deviations are averaged. ACDF adds
the forward loss's deviation to that.
"""

from functools import cache

import numpy as np
import pandas as pd
from numpy.typing import ArrayLike, NDArray
from scipy.special import gammaln, ndtr, xlogy

from acdfrepro.core.base import METHODS, require, whole
from acdfrepro.core.graphs import components
from acdfrepro.core.labels import canonical
from acdfrepro.core.model import ExBMDP
from acdfrepro.tabular.counts import merged
from acdfrepro.tabular.exact import PAPER_TOLERANCE
from acdfrepro.tabular.losses import FLOOR, surprise
from acdfrepro.theory.merges import closed_merges, is_minimal, pair_merges
from acdfrepro.theory.population import TOLERANCE, Population

MAX_STATES = 40  # there are n² rivals, each with n² cells at every gap
_LARGE = 100  # an expected count past which two terms of the series for E[log N] give six digits


def rivals(table: NDArray) -> NDArray:
    """The merges of two states, and their closures. Any other rival has at least the inverse loss of one of these."""
    encoders = np.vstack([pair_merges(len(table))[1], closed_merges(table)[1]])
    return np.unique([canonical(encoder) for encoder in encoders], axis=0)


def margins(transitions: ArrayLike, K: int) -> pd.DataFrame:
    """For each method and horizon up to K, with infinite data: the least excess loss of `rivals`, and the tolerance."""
    true, *others = _terms(_counts(transitions, K), None)
    weights = _weights(K)
    margin, least = (np.maximum(others - true, 0) @ weights).min(axis=0), true @ weights
    return _rows(K).assign(margin=margin, tolerance=PAPER_TOLERANCE.limit(least) - least)


def collapse_horizon(states: int, actions: int) -> int:
    """From this K on, the 0.1% rule returns a single latent state, under a uniform policy with infinite data."""
    return int(np.ceil((1 + 1 / PAPER_TOLERANCE.relative) * np.log(states) / np.log(actions)))


def predict_success(transitions: ArrayLike, K: int, steps: int) -> pd.DataFrame:
    """Predict how often the paper's tabular search keeps all the states of a machine apart. It samples nothing.

    It assumes a uniform policy and leaves out the noise. It is an approximation: the book's chapter on finite data
    compares it with measured rates.

    Args:
        transitions: A minimal, irreducible machine of 2 to 40 states.
        K: The largest horizon to predict for.
        steps: The length of the training run, and of the validation run.

    Returns:
        The `chance` of success for each `method` and each horizon `K`.
    """
    steps, counts, weights = whole(steps, "steps", 1), _counts(transitions, K), _weights(K)
    limit, held_out = _terms(counts, None), _terms(counts, steps)
    excess, lead = np.maximum(limit[1:] - limit[0], 0), held_out[1:] - held_out[0]
    # All the gaps score the same actions, so their errors move together: deviations add, not variances.
    deviation = np.sqrt((2 * excess + 3 * abs(excess - lead)) / steps) @ weights
    clearance = held_out[1:] @ weights - PAPER_TOLERANCE.limit(held_out[0] @ weights)
    is_lossy = excess @ weights > TOLERANCE / K  # a rival that ties with infinite data is taken to win
    scores = np.divide(clearance, deviation, out=np.full_like(clearance, -np.inf), where=is_lossy)
    return _rows(K).assign(chance=ndtr(scores.min(axis=0)))


def expected_surprise(means: NDArray, axis: int) -> NDArray:
    """The mean of `surprise`, if the training counts are independent Poisson variables with these means."""
    total = means.sum(axis, keepdims=True)
    condition_unseen, outcome_unseen = np.exp(-total), np.exp(-means)
    seen = _mean_log(total) - outcome_unseen * _mean_log(total - means) - _mean_log(means)
    return condition_unseen * np.log(means.shape[axis]) - (outcome_unseen - condition_unseen) * np.log(FLOOR) + seen


def _mean_log(means: NDArray) -> NDArray:
    """E[log max(N, 1)] for a Poisson count N."""
    large = np.maximum(means, _LARGE)
    series = np.log(large) - 1 / (2 * large) - 5 / (12 * large**2)
    return np.where(means < _LARGE, np.interp(np.sqrt(means), *_small_mean_logs()), series)


@cache
def _small_mean_logs() -> tuple[NDArray, NDArray]:
    roots, counts = np.linspace(0, np.sqrt(_LARGE), 4000), np.arange(1, 2 * _LARGE)
    means = roots[:, None] ** 2
    return roots, np.exp(xlogy(counts, means) - means - gammaln(counts + 1)) @ np.log(counts)


def _counts(transitions: ArrayLike, K: int) -> list[NDArray]:
    """The exact probabilities of the pairs, seen through the true encoder and then through each rival."""
    model = ExBMDP(transitions)
    table = model.transitions
    require(2 <= len(table) <= MAX_STATES, f"the machine must have from 2 to {MAX_STATES} states, not {len(table):,}")
    require(components(table).max() == 0, "every state of the machine must be able to reach every other")
    require(is_minimal(table), "the machine is not minimal: part of it is a clock that no action controls")
    counts = Population(model).counts(whole(K, "K", 1))
    return [counts, *(merged(counts, encoder) for encoder in rivals(table))]


def _terms(counts: list[NDArray], steps: int | None) -> NDArray:
    """For each encoder, the expected held-out forward loss and then the inverse loss at each gap."""

    def term(shares: NDArray, axis: int) -> NDArray:
        cost = surprise(shares, axis) if steps is None else expected_surprise(steps * shares, axis)
        return (shares * cost).sum(axis=(0, 1, 2))

    return np.array([[term(shares[..., 0], 1), *term(shares, 2)] for shares in counts])


def _weights(K: int) -> NDArray:
    """The weight of each of `_terms` in the loss of each of `_rows`."""
    average = np.triu(np.ones((K, K))) / np.arange(1, K + 1)
    return np.hstack([np.vstack([np.full(K, method == "acdf"), average]) for method in METHODS])


def _rows(K: int) -> pd.DataFrame:
    return pd.MultiIndex.from_product([METHODS, range(1, K + 1)], names=["method", "K"]).to_frame(index=False)

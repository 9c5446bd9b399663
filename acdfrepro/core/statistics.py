"""The plain statistics that readers, learners and the diagnosis share, and the error rates that set thresholds."""

from collections.abc import Callable
from math import log

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array
from scipy.special import gammaln, rel_entr, xlogy

from acdfrepro.core.labels import joint, tally

FALSE_ALARM_RATE = 0.001  # how often a test may find an effect that is not there
MISS_RATE = 0.02  # an event that would have stayed unseen more often than this is not ruled out
MIN_EVIDENCE = -log(FALSE_ALARM_RATE)  # in nats; by Markov's inequality, a false hypothesis gains so much that seldom
SIGMAS = MIN_EVIDENCE - 1  # an exponential variable, like a log-likelihood ratio, is so far above its mean that seldom
CHANCES = -log(MISS_RATE)  # an event that was expected so many times would hardly have stayed unseen
SHUFFLES = 20  # enough to know their standard deviation to about a sixth
UNEVEN = 2.0  # accidents show up to twice as often in some places, since many wrong actions lead to the right state
MAX_STEPS = 20_000  # in one test, which then takes about a twentieth of a second
MAX_CELLS = 4_000_000  # in an array that compares many things at once


def permutation_test(
    statistic: Callable[[NDArray], float], groups: NDArray, rng: np.random.Generator, min_spread: float = 1.0
) -> float:
    """By how many standard deviations a statistic exceeds its values when steps are shuffled within their groups.

    `statistic` takes the order in which to read one of its variables, and gives a log-likelihood. However alike the
    shuffles are, a difference of `min_spread` nats counts as no more than one deviation.
    """
    by_group, order, shuffled = np.argsort(groups, kind="stable"), np.arange(len(groups)), []
    real = statistic(order)
    for _ in range(SHUFFLES):
        order[by_group] = by_group[np.argsort(groups[by_group] + rng.random(len(groups)))]
        shuffled.append(statistic(order))
    return float((real - np.mean(shuffled)) / max(float(np.std(shuffled)), min_spread))


def dependence(
    cause: NDArray,
    outcome: NDArray,
    groups: NDArray,
    rng: np.random.Generator,
    most: int = MAX_STEPS,
    count: NDArray | None = None,
) -> float:
    """Test whether two labels are independent within groups, on about `most` steps. A row stands for `count` steps."""
    count = np.ones(len(groups), int) if count is None else count
    steps = _sample(np.flatnonzero(_varies(cause, groups) & _varies(outcome, groups)), groups, count, rng, most)
    if len(steps) == 0:
        return 0.0
    cause, outcome = cause[steps], joint(groups[steps], outcome[steps])

    def log_likelihood(order: NDArray) -> float:
        counts = tally(outcome, cause[order])[:, -1]
        return float(xlogy(counts, counts).sum())

    return permutation_test(log_likelihood, groups[steps], rng)


def concentration(
    events: NDArray, places_of: Callable[[NDArray], NDArray], rng: np.random.Generator
) -> tuple[float, int, int, int]:
    """Test whether one place has far more than its share of some events. Also that place, its events and its steps."""

    def counted(events: NDArray) -> tuple[NDArray, NDArray, NDArray]:
        places = places_of(events)
        totals, hits = np.bincount(places), np.bincount(places, events)
        allowed = np.minimum(UNEVEN * (hits.sum() - hits + 1) / (len(events) - totals + 2), 1)
        rate = np.maximum(hits / np.maximum(totals, 1), allowed)
        return totals * (rel_entr(rate, allowed) + rel_entr(1 - rate, 1 - allowed)), hits, totals

    log_ratios, hits, totals = counted(events)
    sigmas = permutation_test(lambda order: counted(events[order])[0].max(), np.zeros(len(events), int), rng)
    worst = int(log_ratios.argmax())
    return sigmas, worst, int(hits[worst]), int(totals[worst])


def log_bayes_factor(one: NDArray, other: NDArray, prior: NDArray | float) -> NDArray:
    """One outcome's part of the evidence that two samples share a distribution with a Dirichlet prior.

    The whole is the sum of this over the outcomes' counts, less its value on their totals. An outcome that either
    sample lacks adds nothing.
    """
    return _log_gamma(one + other, prior) - _log_gamma(one, prior) - _log_gamma(other, prior) + gammaln(prior)


def same_distribution(one: NDArray, other: NDArray) -> NDArray:
    """That evidence for each two rows of counts, with Jeffreys' prior."""
    totals = log_bayes_factor(one.sum(axis=1), other.sum(axis=1), one.shape[1] / 2)
    return log_bayes_factor(one, other, 1 / 2).sum(axis=1) - totals


def held_out_gain(outcome: NDArray, fine: NDArray, coarse: NDArray, count: NDArray, prior: float = 10) -> float:
    """How many nats are saved by predicting each outcome from the others with its `fine` label, not its `coarse` one.

    A row stands for `count` steps. The coarse prediction joins the fine counts, with the weight of `prior` steps.
    """

    def others(labels: NDArray) -> NDArray:
        return np.bincount(labels, count)[labels] - 1

    usual = others(joint(coarse, outcome)) / np.maximum(others(coarse), 1)
    alike = np.divide(others(joint(fine, outcome)), usual, out=np.zeros(len(usual)), where=usual > 0)
    return float(count @ np.log((alike + prior) / (others(fine) + prior)))


def leave_one_out_loss(given: NDArray, count: NDArray, outcomes: int) -> float:
    """The summed cross-entropy of predicting each step's outcome from the other steps with the same `given` label.

    Each row is distinct, and stands for `count` steps. One more step is spread over all the outcomes.
    """
    return float(-count @ np.log((count - 1 + 1 / outcomes) / np.bincount(given, count)[given]))


def summing(groups: NDArray, weights: NDArray | float = 1.0) -> csr_array:
    """The matrix that adds up the rows of each group."""
    return csr_array((weights * np.ones(len(groups)), (groups, np.arange(len(groups)))))


def group_means(rows: NDArray, groups: NDArray) -> NDArray:
    return summing(groups) @ rows / np.bincount(groups)[:, None]


def _log_gamma(counts: NDArray, prior: NDArray | float) -> NDArray:
    """Of counts plus their prior. Small counts repeat, and looking them up is ten times as fast."""
    if np.ndim(prior) == 0 and (most := counts.max(initial=0)) < counts.size:
        return gammaln(np.arange(most + 1) + prior)[counts.astype(int, copy=False)]
    return gammaln(counts + prior)


def _varies(values: NDArray, groups: NDArray) -> NDArray:
    """For each group, whether it holds two different values."""
    one_of_each = np.zeros(groups.max(initial=0) + 1, values.dtype)
    one_of_each[groups] = values
    return np.bincount(groups, values != one_of_each[groups]) > 0


def _sample(chosen: NDArray, groups: NDArray, count: NDArray, rng: np.random.Generator, most: int) -> NDArray:
    """The row of each step in a random few of the chosen groups, sorted by group. Whole groups keep their repeats."""
    chosen = rng.permutation(chosen)
    sizes = np.bincount(groups, count)[chosen]
    rows = np.flatnonzero(np.isin(groups, chosen[sizes.cumsum() - sizes < most]))
    steps = rng.permutation(np.repeat(rows, count[rows]))[: 2 * most]  # the last group may be huge
    return steps[np.argsort(groups[steps], kind="stable")]

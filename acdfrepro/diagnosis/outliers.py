"""States that stand out from the rest. The noise ignores the state, so it should give each the same variety."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import rel_entr

from acdfrepro.core.base import plural
from acdfrepro.core.frames import MAX_FRAMES, whitened_sketch
from acdfrepro.core.labels import canonical
from acdfrepro.core.machine import MAX_MISREAD, Machine
from acdfrepro.core.statistics import SIGMAS, permutation_test, summing
from acdfrepro.diagnosis.findings import Doubts, finding

ODD_RATIO, MAX_ODD = 1.3, 2  # the ratio allows for labels that were never seen; more odd states are just uneven noise
UNEVEN = 2.0  # accidents show up to twice as often in some places, since many wrong actions lead to the right state
FAR = 10  # times the usual squared distance; normal noise in one dimension goes so far about once in 600 frames


def odd_labels(machine: Machine, is_unsure: NDArray) -> Doubts:
    """Each state should have as many labels. A switch that shows in one place gives it more.

    So does a wrong guess, and one label too many shows that where a state's labels are unsure. With slips, a state that
    has far fewer than its entries should have shown may be a part of another.
    """
    labels = np.bincount(machine.assignment)
    usual = int(np.bincount(labels).argmax())
    expected = usual * -np.expm1(-machine.entries / usual / 2)  # the noise lasts, so only half the entries draw afresh
    is_short = (ODD_RATIO * labels <= expected) & machine.stochastic
    is_long = labels >= ODD_RATIO * usual
    odd = np.flatnonzero(is_short | _if_few(is_long) | _if_few(is_unsure & ~is_long & (labels > usual)))
    if len(odd) and np.mean(labels == usual) > 1 / 2:
        state, count = int(odd[0]), int(labels[odd[0]])
        cause = (
            f"state {state} has {plural(count, 'observation')}, where most have {usual}: it may show a hidden switch, "
            "or share a true state with another"
        )
        advice = "Look at that state's observations. If only noise tells them apart, the machine stands."
        yield odd, finding("unsupported-merge", cause, advice, state=state, observations=count, usual=usual)


def odd_frames(machine: Machine, frames: NDArray, rng: np.random.Generator) -> Doubts:
    """The frames of each state should vary in the same directions. Those of two merged states vary in one more."""
    states, features = machine.assignment[:MAX_FRAMES], whitened_sketch(frames[:MAX_FRAMES], rng)
    distances = mahalanobis(features.astype(float), canonical(states))
    far = FAR * max(np.median(distances), features.shape[1])
    odd = np.flatnonzero(_if_few(np.bincount(states, (distances > far) - 2 * MAX_MISREAD) > 1))  # a few are misread
    # Noise with heavy tails gives the other states frames that are nearly as far.
    if len(odd) and concentration(distances > far / 2, lambda _: states, rng)[0] > SIGMAS:
        cause = f"the frames of state {odd[0]} differ from each other in a way that no other state's do"
        advice = "Look at that state's frames. It may be two true states; if it is not, the machine stands."
        yield odd, finding("unsupported-merge", cause, advice, state=int(odd[0]))


def mahalanobis(features: NDArray, groups: NDArray, ridge: float = 1e-3) -> NDArray:
    """Each row's squared distance from the mean of its group, by the covariance within all the other groups."""
    sizes = np.bincount(groups)
    residuals = features - (summing(groups) @ features / sizes[:, None])[groups]
    scatter, directions = np.linalg.eigh(residuals.T @ residuals)
    whitened, distances = residuals @ (directions / np.sqrt(scatter + ridge * len(groups))), np.zeros(len(groups))
    for group, size in enumerate(sizes):  # Woodbury's identity takes the group's own share out of the scatter
        scores, share, _ = np.linalg.svd(whitened[groups == group], full_matrices=False)
        distances[groups == group] = (len(groups) - size) * scores**2 @ (share**2 / (1 - share**2))
    return distances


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


def _if_few(is_odd: NDArray) -> NDArray:
    return is_odd & (is_odd.sum() <= MAX_ODD)

"""States that stand out from the rest. The noise ignores the state, so it should give each the same variety."""

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.base import plural
from acdfrepro.core.frames import MAX_FRAMES, whitened_sketch
from acdfrepro.core.labels import canonical
from acdfrepro.core.machine import MAX_MISREAD, Machine
from acdfrepro.core.statistics import SIGMAS, concentration, group_means
from acdfrepro.diagnosis.findings import Doubts, finding

ODD_RATIO, MAX_ODD = 1.3, 2  # the ratio allows for labels that were never seen; more odd states are just uneven noise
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
    if len(odd) and np.mean(labels == usual) > 1 / 2:  # otherwise there is no usual number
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
    residuals = features - group_means(features, groups)[groups]
    scatter, directions = np.linalg.eigh(residuals.T @ residuals)
    whitened, distances = residuals @ (directions / np.sqrt(scatter + ridge * len(groups))), np.zeros(len(groups))
    for group, size in enumerate(np.bincount(groups)):  # Woodbury's identity takes the group out of the scatter
        scores, share, _ = np.linalg.svd(whitened[groups == group], full_matrices=False)
        distances[groups == group] = (len(groups) - size) * scores**2 @ (share**2 / (1 - share**2))
    return distances


def _if_few(is_odd: NDArray) -> NDArray:
    return is_odd & (is_odd.sum() <= MAX_ODD)

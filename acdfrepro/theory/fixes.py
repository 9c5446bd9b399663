"""The two repairs of AC-State that Appendix G tries and rejects, as exact infinite-sample losses."""

from collections.abc import Callable
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acdfrepro.tabular.counts import merged
from acdfrepro.tabular.losses import inverse_losses, surprise
from acdfrepro.theory.population import TOLERANCE, Population


@cache
def all_encoders(n: int) -> NDArray:
    """Every partition of n observations, as labels in dictionary order."""
    rows: list[list[int]] = [[0]]
    for _ in range(n - 1):
        rows = [[*row, label] for row in rows for label in range(max(row) + 2)]
    return np.array(rows)


def fewest_minimisers(population: Population, losses: Callable[..., NDArray], K: int) -> NDArray:
    """The fewest-state minimisers of either loss below, by trying every encoder of up to about 8 observations."""
    encoders = all_encoders(len(population.observations))
    totals = np.array([losses(population, encoder, K).sum() for encoder in encoders])
    best = encoders[totals <= totals.min() + TOLERANCE]
    return best[best.max(axis=1) == best.max(axis=1).min()]


def full_multi_losses(population: Population, encoder: ArrayLike, K: int) -> NDArray:
    """Equation 61 at each k: the loss for each action of predicting all k actions from the two ends.

    By the chain rule, that is the loss of predicting the whole sequence as one label, divided by k.
    """
    states, moves = population.checked(encoder), population.moves
    joint, losses = np.diag(population.occupancy)[:, :, None], []  # (first, last, sequence of actions)
    for k in range(1, K + 1):
        joint = np.einsum("xys,yaz->xzsa", joint, moves).reshape(len(states), len(states), -1)
        seen = merged(joint, states)
        losses.append((seen * surprise(seen, axis=2)).sum() / k)
    return np.array(losses)


def imprecise_k_losses(population: Population, encoder: ArrayLike, K: int) -> NDArray:
    """Appendix G.2 at each k': the inverse loss when the gap is only known to be uniform on 1...k'."""
    return inverse_losses(population.checked(encoder), population.counts(K).cumsum(axis=3))

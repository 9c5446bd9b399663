"""Minimal representations, and the least K at which an objective is sure to return one."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from tqdm import tqdm

from acdfrepro.core.base import METHODS, InputError
from acdfrepro.tabular.objectives import Objective
from acdfrepro.theory.graph import witness_distance
from acdfrepro.theory.population import TOLERANCE, Population
from acdfrepro.theory.validity import check_encoder

HORIZON = 10  # the longest gap tried with other objectives: enough for ACDF on every machine of up to five states


@dataclass(frozen=True)
class LeastK:
    """`K` is `None` if no K works. `mistake` is a wrong encoder that wins at K - 1, or at every K.

    If `tried_up_to` is set, then no larger K was looked at, and `mistake` wins at the last K that failed.
    """

    K: int | None
    mistake: NDArray | None
    tried_up_to: int | None = None


class Mistake(NamedTuple):
    encoder: NDArray
    reason: str


def minimal_representations(population: Population) -> NDArray:
    """Every valid encoder with the fewest states.

    Under a uniform policy every valid encoder minimises the ACDF loss, and at K = W nothing else does
    (Theorem F.2, which the census checks).
    """
    uniform = population if population.policy is None else Population(population.model)
    return uniform.minimisers("acdf", max(witness_distance(population.model.transitions), 1))


def fault(population: Population, encoder: NDArray) -> str | None:
    """Why an encoder is not a minimal representation; `None` if it is one."""
    validity = check_encoder(population, encoder)
    if not validity:
        return validity.reason
    size, fewest = encoder.max() + 1, minimal_representations(population)[0].max() + 1
    return f"it is valid but not minimal: it has {size} states where {fewest} would do" if size > fewest else None


def first_mistake(population: Population, objective: Objective | str, K: int) -> Mistake | None:
    """A minimiser with the fewest states that is not a minimal representation, if there is one."""
    for encoder in population.minimisers(objective, K):
        if reason := fault(population, encoder):
            return Mistake(encoder, reason)
    return None


def least_K(population: Population, method: Objective | str, *, progress: bool = False) -> LeastK:
    """The smallest K at which every minimiser with the fewest states is valid and minimal, with infinite data.

    For `acdf` and `ac-state` every larger K works too, and "no K works" is certain. Any other objective is
    tried at K = 1...10, and may fail again past its least K. It must work with any `counts.K`, 1 included.
    """
    if method in METHODS:
        return by_jumps(population, str(method))
    last_wrong = None
    for K in tqdm(range(1, HORIZON + 1), "trying each K", disable=not progress, delay=1, leave=False):
        mistake = first_mistake(population, method, K)
        if mistake is None:
            return LeastK(K, last_wrong, tried_up_to=K)
        last_wrong = mistake.encoder
    return LeastK(None, last_wrong, tried_up_to=HORIZON)


def by_jumps(population: Population, method: str, guess: int = 1) -> LeastK:
    """The paper's minimisers only drop out as K grows, and a valid one with the fewest states is minimal.

    So a wrong one keeps winning until the first gap at which it loses information, and K can jump there.
    A `guess` at a K that still fails saves the earlier jumps. It is tested, so it cannot change the answer.
    """

    def wrong_at(K: int) -> list[NDArray]:
        return [encoder for encoder in population.minimisers(method, K) if not check_encoder(population, encoder)]

    K, mistake = guess, None
    wrong = wrong_at(K)
    if not wrong and K > 1:
        return by_jumps(population, method)
    while wrong:
        mistake = min(wrong, key=lambda encoder: (-_lossless_gaps(population, encoder), _oddness(population, encoder)))
        lasts = _lossless_gaps(population, mistake)
        if lasts == population.last_gap:
            if method == "acdf":  # which Theorem F.2 rules out
                raise InputError(f"some probabilities are too small to compare losses to within {TOLERANCE:g} nats")
            return LeastK(None, mistake)
        K = max(lasts, K) + 1
        wrong = wrong_at(K)
    return LeastK(K, mistake)


def _lossless_gaps(population: Population, encoder: NDArray) -> int:
    return int(np.sum(population.excess(encoder, population.last_gap).cumsum() <= TOLERANCE))


def _oddness(population: Population, encoder: NDArray) -> tuple[int, float]:
    """Of two mistakes, the clearer example splits the true states less, and then merges less."""
    pieces = len(set(zip(encoder, population.true_encoder, strict=True)))
    return pieces, np.bincount(encoder, population.occupancy).max().round(9)

"""Minimal representations, and the least K at which each method is sure to return one."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acdfrepro.base import InputError, Method
from acdfrepro.theory.graph import witness_distance
from acdfrepro.theory.population import TOLERANCE, Population
from acdfrepro.theory.validity import check_encoder


@dataclass(frozen=True)
class LeastK:
    """`K` is `None` if no K works. `mistake` is a wrong encoder that wins at K - 1, or at every K."""

    K: int | None
    mistake: NDArray | None


def minimal_representations(population: Population) -> NDArray:
    """Every valid encoder with the fewest states.

    Under a uniform policy every valid encoder minimises the ACDF loss, and at K = W nothing else does
    (Theorem F.2, which the census checks).
    """
    uniform = Population(population.model)
    return uniform.minimisers("acdf", max(witness_distance(population.model.transitions), 1))


def least_K(population: Population, method: Method) -> LeastK:
    """The smallest K at which every fewest-state minimiser of the infinite-sample loss is valid.

    Minimisers only drop out as K grows, so a wrong one keeps winning until the first gap at which it loses
    information, and K can jump there.
    """
    last_gap = population.last_gap
    K, mistake = 1, None
    while True:
        wrong = [encoder for encoder in population.minimisers(method, K) if not check_encoder(population, encoder)]
        if not wrong:
            return LeastK(K, mistake)
        survives = [int(np.sum(population.excess(encoder, last_gap).cumsum() <= TOLERANCE)) for encoder in wrong]
        # Report the most lasting one; then the one that splits true states least, and then merges least.
        splits = [len(set(zip(encoder, population.true_encoder, strict=True))) for encoder in wrong]
        heaviest = [np.bincount(encoder, population.occupancy).max().round(9) for encoder in wrong]
        mistake = wrong[min(range(len(wrong)), key=lambda i: (-survives[i], splits[i], heaviest[i]))]
        if max(survives) == last_gap:
            if method == "acdf":  # which Theorem F.2 rules out
                raise InputError(f"some probabilities are too small to compare losses to within {TOLERANCE:g} nats")
            return LeastK(None, mistake)
        K = max(*survives, K) + 1

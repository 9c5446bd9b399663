"""Twins: two states that make the same moves, and are so rare that one true state might have shown all their labels."""

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.machine import UNSEEN, Machine
from acdfrepro.core.statistics import MAX_CELLS, MISS_RATE


def possible_twins(machine: Machine, observed: Machine) -> NDArray:
    """Pairs of states that agree on successors, and could by chance share no observation.

    If there are very many rare states, only the rarest are compared with the others.
    """
    # Only a step into a state can show it to be another. One that has none is judged by its starts.
    entered = machine.entries > 0
    visits = np.where(entered, machine.entries, machine.visits)
    labels = np.bincount(machine.assignment, (observed.entries > 0) | ~entered[machine.assignment])
    differ = 1 - _two_visits_agree(machine, observed)
    rare = np.argsort(visits, kind="stable")[: min(np.sum(differ**visits > MISS_RATE), MAX_CELLS // machine.n_states)]
    # Each visit to one state has had a chance to hit each observation of the other.
    chances = np.minimum(np.outer(visits[rare], labels), np.outer(labels[rare], visits))
    row, other = np.nonzero(differ**chances > MISS_RATE)
    pairs = np.column_stack([rare[row], other])[rare[row] != other]
    for successors in machine.transitions.T:
        one, other = successors[pairs.T]
        stays_in_pair = np.all((successors[pairs] == pairs[:, :1]) | (successors[pairs] == pairs[:, 1:]), axis=1)
        pairs = pairs[(one == other) | stays_in_pair | (one == UNSEEN) | (other == UNSEEN)]
    return np.unique(np.sort(pairs, axis=1), axis=0)


def _two_visits_agree(machine: Machine, observed: Machine) -> float:
    """The chance that two visits to one state show the same observation, as the busiest state shows it."""
    sightings = observed.visits[machine.assignment == machine.visits.argmax()]
    total = sightings.sum()
    return float(np.sum(sightings * (sightings - 1)) / max(total * (total - 1), 1))

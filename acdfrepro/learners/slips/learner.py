"""Merge the surest siblings first, and let single observations move before the threshold is lowered again."""

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.labels import pair_off
from acdfrepro.core.machine import UNSEEN, Machine
from acdfrepro.learners.slips.evidence import log_odds
from acdfrepro.learners.slips.placing import moved, split

THRESHOLDS = (4, 2, 1, 0, -1, -2, -4)  # log odds, in turn; a wrong merge makes false siblings, and so spreads
MAX_SCORES = 20_000_000  # observations times states that are scored at once: 160 MB


def through_slips(observed: Machine, terminal: NDArray) -> Machine:
    """`observed` has each observation as a state of its own. At the `terminal` ones, episodes terminated."""
    ends = np.isin(np.arange(observed.n_states), terminal) & np.all(observed.transitions == UNSEEN, axis=1)
    machine = _settled(_merged(observed, THRESHOLDS[0], ends), observed, ends)
    if machine.n_states * observed.n_states <= MAX_SCORES:
        for _ in range(2):  # two rare states that were joined early keep each other's observations
            halves = split(machine, observed)
            if halves.n_states > machine.n_states:
                machine = _settled(moved(halves, observed, ends), observed, ends)
    return machine


def _settled(machine: Machine, observed: Machine, ends: NDArray) -> Machine:
    for threshold in THRESHOLDS[1:]:
        machine = _merged(machine, threshold, ends)
        if machine.n_states * observed.n_states <= MAX_SCORES:
            machine = moved(machine, observed, ends)
    return machine


def _merged(machine: Machine, threshold: float, ends: NDArray) -> Machine:
    """In each round a state joins at most one other, since its evidence changes when it does."""
    while True:
        pairs, odds = log_odds(machine, np.bincount(machine.assignment, ends) > 0)
        allowed = np.flatnonzero(odds > threshold)
        if len(allowed) == 0:
            return machine
        machine = machine.merged(pair_off(machine.n_states, pairs[allowed[np.argsort(-odds[allowed], kind="stable")]]))

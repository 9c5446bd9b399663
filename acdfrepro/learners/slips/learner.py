"""Merge the surest siblings first, and let single observations move before the bar is lowered again."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaln

from acdfrepro.core.labels import canonical
from acdfrepro.core.machine import UNSEEN, Machine
from acdfrepro.learners.slips.evidence import siblings
from acdfrepro.learners.slips.placing import fits, split

SURE, LIKELY = (
    (16, 8, 4),
    (2, 1, 0, -1, -2, -4),
)  # the bars, in nats; a wrong merge makes false siblings, and so spreads
NO_OVERLAP = 0.02  # two rare observations of one state may well have no successor in common yet
ROUNDS = 4  # two observations can trade places for ever, so the moving must be cut off
MAX_FITS = 20_000_000  # observations times states that are scored at once: 160 MB


def through_slips(observed: Machine, terminal: NDArray) -> Machine:
    """`observed` has each observation as a state of its own. At the `terminal` ones, episodes terminated."""
    ends = ending(observed, terminal)
    machine = _settled(_merged(observed, SURE, ends), observed, ends)
    if machine.n_states * observed.n_states <= MAX_FITS:
        for _ in range(2):  # two rare states that were joined early keep each other's observations
            halves = split(machine, observed)
            if halves.n_states > machine.n_states:
                machine = _settled(_moved(halves, observed, ends), observed, ends)
    return machine


def ending(observed: Machine, terminal: NDArray) -> NDArray:
    """Whether each observation is one that the log never goes on from. Those share a state only with each other."""
    return np.isin(np.arange(observed.n_states), terminal) & np.all(observed.transitions == UNSEEN, axis=1)


def odds(machine: Machine, ends: NDArray) -> tuple[NDArray, NDArray]:
    """Each two siblings, and the log odds that they are one state.

    The prior is a rule of thumb. Two parts of one state have the same neighbours, and the more surely the
    more observations they hold. If they do, any way to split those would show some difference by chance, and the
    odds of a Chinese restaurant process allow for that.
    """
    pairs, evidence, overlap, onward = siblings(machine)
    sizes = np.bincount(machine.assignment)[pairs]
    onward = np.where(_of_states(ends, machine)[pairs[:, 0]], overlap, onward)
    prior = np.log(overlap * (NO_OVERLAP + onward)) * np.log2(1 + sizes.min(axis=1)) - overlap * onward * betaln(
        *sizes.T
    )
    is_end = _of_states(ends, machine)[pairs]
    return pairs, np.where(is_end[:, 0] == is_end[:, 1], evidence + prior, -np.inf)


def scores(machine: Machine, observed: Machine, ends: NDArray) -> NDArray:
    """The log odds of each (observation, state), up to a constant for each observation."""
    prior = np.log(np.bincount(machine.assignment))
    return np.where(ends[:, None] == _of_states(ends, machine), fits(machine, observed) + prior, -np.inf)


def _settled(machine: Machine, observed: Machine, ends: NDArray) -> Machine:
    for bar in LIKELY:
        machine = _merged(machine, [bar], ends)
        if machine.n_states * observed.n_states <= MAX_FITS:
            machine = _moved(machine, observed, ends)
    return machine


def _merged(machine: Machine, bars: Sequence[float], ends: NDArray) -> Machine:
    for bar in bars:
        while (merged := _merged_once(machine, bar, ends)).n_states < machine.n_states:
            machine = merged
    return machine


def _merged_once(machine: Machine, bar: float, ends: NDArray) -> Machine:
    """Each state joins at most one other, since its evidence changes when it does."""
    pairs, log_odds = odds(machine, ends)
    allowed = np.flatnonzero(log_odds > bar)
    states, taken = np.arange(machine.n_states), set[int]()
    for one, other in pairs[allowed[np.argsort(-log_odds[allowed], kind="stable")]].tolist():
        if taken.isdisjoint((one, other)):
            states[other] = one
            taken.update((one, other))
    return machine.merged(canonical(states))


def _moved(machine: Machine, observed: Machine, ends: NDArray) -> Machine:
    for _ in range(ROUNDS):
        states, sizes = machine.assignment, np.bincount(machine.assignment)
        log_odds = scores(machine, observed, ends)
        best = log_odds.argmax(axis=1)
        # An observation that fits nowhere would otherwise go to some tiny state, which is too small to object.
        fits_there = log_odds.max(axis=1) > np.log(sizes[best])
        would_swap = (sizes[states] == 1) & (sizes[best] == 1)
        best = np.where(fits_there & ~would_swap, best, states)
        if np.array_equal(best, states):
            break
        machine = observed.merged(canonical(best))
    return machine


def _of_states(flags: NDArray, machine: Machine) -> NDArray:
    return np.bincount(machine.assignment, flags) > 0

"""For the Identified question: which of a machine's merges are guesses?"""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.closure import phases
from acdfrepro.core.labels import joint, occurrences
from acdfrepro.core.machine import UNSEEN, Machine
from acdfrepro.core.quotient import MIN_AGREEMENTS, Merge, Quotient, is_busy


def guessed_observations(machine: Machine, forced: Machine, observed: Machine) -> NDArray:
    """For each state, about how many of its observations are there by a guess.

    `forced` has only the merges that determinism forces, and `observed` has none.
    """
    state_of, labels = machine.states_of(forced), np.bincount(forced.assignment)
    # Two parts in one phase differ in something that the actions control, unless the log is too short to join them.
    place = joint(state_of, phases(forced))
    largest_first = np.argsort(-labels, kind="stable")
    within_phase = labels.copy()
    within_phase[largest_first[np.unique(place[largest_first], return_index=True)[1]]] = 0
    by_merges = np.bincount(state_of, np.maximum(within_phase, _untested(machine, forced, state_of)))

    # Determinism forces nothing if every step into an observation went astray.
    is_placed = (occurrences(machine.assignment) > 1) & (observed.entries > 0)
    return by_merges + np.bincount(machine.assignment, is_placed * machine.conflict_share**observed.entries)


def _untested(machine: Machine, forced: Machine, state_of: NDArray) -> NDArray:
    """For each forced part, the observations that joining it to its state moves, if too few steps could refute that."""
    labels, entered, busy = np.bincount(forced.assignment), forced.entries > 0, is_busy(forced)
    (guessed, look_alikes), agreements = np.zeros((2, forced.n_states), int), 0
    for part, merge in _merges(forced, state_of):
        moved = sum(min(labels[one], labels[other]) for one, other, _ in merge.joins)
        is_supported, is_single = merge.is_supported(len(merge.gaps)), len(merge.joins) == 1
        if is_single and not busy[merge.gaps].any() and not (is_supported and entered[part]):
            guessed[part] = labels[part] * _fits_elsewhere(forced.transitions[part], state_of, machine)
        elif not is_supported:
            guessed[part] = moved
        elif is_single:
            look_alikes[part] = moved
        agreements += merge.agreements * entered[part]
    # A clock copies many states. A pair or two with the same successors may well be different states.
    return guessed + look_alikes * (agreements < MIN_AGREEMENTS)


def _merges(forced: Machine, state_of: NDArray) -> Iterator[tuple[int, Merge]]:
    """Join each part to its state. Those without support wait their turn, since the others may imply them."""
    quotient, entered = Quotient(forced.transitions, np.full(forced.n_states, -1), np.empty(0, int)), forced.entries > 0
    waiting = np.lexsort((-forced.visits, -np.sum(forced.transitions != UNSEEN, axis=1), ~entered)).tolist()
    anchors: dict[int, int] = {}
    for is_last_turn in (False, True):
        parts, waiting = waiting, []
        for part in parts:
            merge = quotient.merge(part, anchors.setdefault(state_of[part], part))
            assert merge is not None
            if is_last_turn or (entered[part] and merge.is_supported(len(merge.gaps))):
                yield part, merge
            else:
                quotient.undo(merge)
                waiting.append(part)


def _fits_elsewhere(row: NDArray, state_of: NDArray, machine: Machine) -> bool:
    """Whether a second state, of those that the log ever leaves, could have made these moves."""
    table = machine.transitions[:, row != UNSEEN]
    fits = np.all((table == state_of[row[row != UNSEEN]]) | (table == UNSEEN), axis=1)
    return bool(np.sum(fits & np.any(machine.transitions != UNSEEN, axis=1)) > 1)

"""Merge the observations that determinism forces together, and then drop whatever the actions do not control."""

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy.sparse.csgraph import connected_components

from acdfrepro.core.base import require
from acdfrepro.core.closure import close, close_as_in, controls_nothing, phases
from acdfrepro.core.encoder import Encoder
from acdfrepro.core.graphs import adjacency, components
from acdfrepro.core.labels import joint, tally
from acdfrepro.core.machine import MAX_CONFLICTS, UNSEEN, Machine
from acdfrepro.core.quotient import is_busy
from acdfrepro.core.statistics import MIN_EVIDENCE, held_out_gain, leave_one_out_loss
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.learners.merge.closure import close_on_evidence
from acdfrepro.learners.merge.rare import merge_twins, place_starts
from acdfrepro.learners.merge.reduction import RARE, drop_clocks
from acdfrepro.learners.slips.learner import through_slips

MAX_SPARSE_STATES = 2000  # if observations hardly repeat, a search for copies among more is long and vain


def merge(data: Trajectories) -> Encoder:
    """Assume that no step is wrong; if that fails, that a few are; and if that fails too, that the moves slip."""
    require(not data.has_frames, "the merge learner needs observations that are labels, not arrays")
    observed, terminal = Machine.as_observed(data), np.unique(data.observations[data.terminated])
    closed, hardly_repeats = close(observed), np.sum(observed.entries == 1) > observed.entries.sum() / 2
    if hardly_repeats and closed.n_states > MAX_SPARSE_STATES:
        return np.zeros_like  # nothing is shown to be controlled
    plain, on_evidence = minimal(closed, observed, terminal), close_on_evidence(observed)
    if not _has_collapsed(plain, observed) and not rests_on_few_steps(plain, on_evidence, observed):
        return plain.assignment.take
    robust = minimal(on_evidence, observed, terminal)
    if not _has_collapsed(robust, observed) and robust.conflict_share <= MAX_CONFLICTS:
        return robust.assignment.take
    slipping = [] if hardly_repeats else [drop_clocks(through_slips(observed, terminal), terminal)]
    return min(plain, robust, *slipping, key=_inverse_loss).assignment.take


def minimal(closed: Machine, observed: Machine, terminal: ArrayLike = ()) -> Machine:
    """Drop a closed machine's clocks, and settle its rare states. `observed` has a state for each observation."""
    placed = place_starts(drop_clocks(drop_clocks(closed, terminal, ignore_rare=True), terminal), observed)
    merged = merge_twins(placed, observed)
    return drop_clocks(merged, terminal) if merged.n_states < placed.n_states else merged  # a twin can hide a symmetry


def _inverse_loss(machine: Machine) -> float:
    """The paper's inverse loss at K = 1, with each step predicted from the counts of all the others."""
    state, _, successor, count = machine.edges.T
    loss = leave_one_out_loss(joint(state, successor), count, len(machine.action_names))
    return round(loss, 6)  # so that rounding breaks no tie


def _has_collapsed(machine: Machine, observed: Machine) -> bool:
    """Whether the inverse loss falls if the classifier sees the next observation in place of its state."""
    before, action, after, count = observed.edges.T
    gain = held_out_gain(action, joint(before, after), joint(before, machine.assignment[after]), count)
    return controls_nothing(machine) or gain > MIN_EVIDENCE


def rests_on_few_steps(machine: Machine, finer: Machine, observed: Machine) -> bool:
    """Whether all but a few steps fit the finer machine, whose further states the actions tell apart.

    One unmarked reset can merge the opposite states of a ring, and every step then agrees with the result.
    """
    steps, merges = finer.conflicts[:, 3].sum(), finer.n_states - machine.n_states
    # A wrong row spoils two steps. Too many steps are no accidents: they lead into copies too thinly seen to merge.
    if merges <= 0 or steps >= RARE or steps > 2 * merges:
        return False
    finer = close_as_in(finer, observed)
    # A clock's copies differ in phase, and those of slow noise lie in different regions. Both should be merged.
    common, marks = is_busy(finer), (machine.states_of(finer), phases(finer), _regions(finer))
    return len(tally(*(mark[common] for mark in marks))) < common.sum()


def _regions(machine: Machine) -> NDArray:
    """The parts that the moves connect. A one-way move that was seldom tried may just be the noise changing."""
    table, component = machine.transitions, components(machine.transitions)
    connects = (component[table] == component[:, None]) | (machine.tries >= RARE)
    return connected_components(adjacency(np.where(connects, table, UNSEEN)), directed=False)[1]

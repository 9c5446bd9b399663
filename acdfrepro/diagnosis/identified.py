"""Identified: does the data support each merge, and each distinction? That nothing refutes one is not enough."""

from itertools import chain

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from acdfrepro.core.base import plural
from acdfrepro.core.closure import close_as_in, controls_nothing, phases
from acdfrepro.core.diagnosis import Answer, Finding
from acdfrepro.core.labels import pairs_within, tally
from acdfrepro.core.machine import MAX_CONFLICTS, MAX_MISREAD, UNSEEN, Machine
from acdfrepro.core.quotient import Quotient, is_busy
from acdfrepro.core.statistics import MAX_CELLS, MIN_EVIDENCE, log_bayes_factor, same_distribution
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.core.twins import possible_twins
from acdfrepro.diagnosis.covered import MIN_STEPS
from acdfrepro.diagnosis.findings import Answered, Doubts, finding
from acdfrepro.diagnosis.merges import guessed_observations
from acdfrepro.diagnosis.outliers import odd_frames, odd_labels
from acdfrepro.diagnosis.prediction import Scores

MAX_GUESSED = 0.01  # of the labels; the others are then the 99% that the benchmark asks for


def identified(
    machine: Machine, data: Trajectories, held_out: NDArray, scores: Scores, rng: np.random.Generator
) -> Answered:
    """The first check that leaves a state in doubt answers, since each assumes that those before it found nothing."""
    merges = _of_frames(machine, data, held_out, scores, rng) if data.has_frames else _of_labels(machine, data, scores)
    doubts = (doubt for doubt in chain(merges, _siblings(machine), _clock(machine)) if len(doubt[0]))
    states, found = next(doubts, ([], None))
    answer = Answer("identified", "states in doubt", len(states), 0, found is None)
    return answer, [found] if found else []


def _of_labels(machine: Machine, data: Trajectories, scores: Scores) -> Doubts:
    observed = Machine.as_observed(data)
    yield from _rarely_repeats(machine, observed, scores)
    forced = machine if machine.stochastic else close_as_in(machine, observed)  # with slips, only counts can support
    yield from _no_control(machine, forced, observed)
    yield _rare(np.unique(possible_twins(machine, observed)), "duplicate others")

    guesses, labels = guessed_observations(machine, forced, observed), observed.n_states
    if guesses.sum() > MAX_GUESSED * labels:
        guessed = max(round(guesses.sum()), 1)
        cause = f"the state of about {plural(guessed, 'observation')} is a guess, which too few steps support"
        yield np.flatnonzero(guesses), finding("unsupported-merge", cause, guessed=guessed, observations=labels)
    if guesses.max() >= 1 and not machine.stochastic:  # the log is too thin to force each merge, so some may be missed
        yield _rare(np.flatnonzero(~is_busy(machine)), "duplicate others")
    yield from odd_labels(machine, (guesses >= 1) | machine.stochastic)


def _rarely_repeats(machine: Machine, observed: Machine, scores: Scores) -> Doubts:
    if scores.coverage < 1 / 2:
        lone = float(np.sum(observed.entries == 1) / observed.entries.sum())
        cause = f"observations rarely repeat: {lone:.0%} of the steps reach one that no other step reaches"
        found = finding("rarely-repeats", cause, share_reached_once=lone, coverage=scores.coverage)
        yield np.arange(machine.n_states), found


def _of_frames(
    machine: Machine, data: Trajectories, held_out: NDArray, scores: Scores, rng: np.random.Generator
) -> Doubts:
    """An encoder can fit its own frames too well, and they would then drown out the held-out ones that it misreads."""
    wrong = max(machine.conflict_share, 1 - (scores.accuracy or 0))
    if wrong > MAX_CONFLICTS or max(_misread(machine, part) for part in (data, data.only(held_out))) > MAX_MISREAD:
        cause = (
            f"the learned dynamics are not deterministic: up to {wrong:.1%} of the steps are predicted wrongly; "
            "the moves may be random or rarely seen, or the encoder may split, merge or misread states"
        )
        yield np.arange(machine.n_states), finding("not-deterministic", cause, share=wrong)
    yield from _no_control(machine, machine, machine)
    if len(data.pairs(2)[0]) < MIN_STEPS:  # single steps cannot tell a ring from one of half its length
        cause = "hardly any episode has two steps, so nothing tests whether the frames of a state have one future"
        yield np.intersect1d(machine.edges[:, 0], machine.edges[:, 2]), finding("unsupported-merge", cause)
    is_unfinished = np.any(machine.wanted & (machine.tries == 0), axis=1) | (machine.visits <= 1)
    yield _rare(np.flatnonzero(is_unfinished & ~is_busy(machine)), "be only a few misread frames")
    yield from odd_frames(machine, data.observations, rng)


def _misread(machine: Machine, data: Trajectories) -> float:
    """The share of steps that no action explains, as a slip or a mislogged action would be explained."""
    state, successor, count = tally(*(machine.assignment[rows] for rows in data.pairs())).T
    return float(count @ np.all(machine.transitions[state] != successor[:, None], axis=1) / max(count.sum(), 1))


def _rare(states: NDArray, risk: str) -> tuple[NDArray, Finding]:
    return states, finding("rare-states", f"{plural(len(states), 'rare state')} may {risk}", states=len(states))


def _no_control(machine: Machine, forced: Machine, observed: Machine) -> Doubts:
    """If the whole machine is a clock, no distinction has any support."""
    every = np.arange(machine.n_states)
    if np.sum(observed.transitions != UNSEEN, axis=1).max() < 2:
        cause = "no action is ever compared with another: the log takes only one after each observation"
        yield every, finding("no-comparison", cause, states=forced.n_states)
    elif controls_nothing(machine) or controls_nothing(forced):
        cause = (
            "no effect of the actions was found: they may have none, the encoder may not read it, or the dynamics "
            "are not deterministic and there are too few rows to show it"
        )
        yield every, finding("no-control", cause, states=machine.n_states)


def _siblings(machine: Machine) -> Doubts:
    """Two results of one move must be told apart by the mix of actions that enter them, or else by where they lead."""
    if not machine.stochastic:
        return
    source, target, mixes = machine.action_counts
    one, other = pairs_within(source, mixes.sum(axis=1), MAX_CELLS // mixes.shape[1])
    pairs, pair = np.unique(np.sort([target[one], target[other]], axis=0), axis=1, return_inverse=True)
    entering = np.bincount(pair.ravel(), same_distribution(mixes[one], mixes[other]))
    is_close = abs(entering) <= MIN_EVIDENCE
    is_close[is_close] = entering[is_close] + _same_moves(machine, *pairs[:, is_close]).clip(max=0) > -MIN_EVIDENCE
    # Lasting noise that is kept gives every state a sibling with other moves, so those moves prove nothing.
    is_close |= (entering > 0) & (len(np.unique(pairs[:, entering > 0])) == machine.n_states)
    is_one_terminal = np.isin(pairs, machine.terminal_states).sum(axis=0) == 1
    alike = np.unique(pairs[:, (is_close | (entering > MIN_EVIDENCE)) & ~is_one_terminal])
    cause = f"{plural(len(alike), 'state')} may duplicate others, being entered by the same mix of actions"
    yield alike, finding("not-minimal", cause, states=len(alike))


def _same_moves(machine: Machine, one: NDArray, other: NDArray) -> NDArray:
    """The log Bayes factor for two states having the same distribution of successors under each action."""
    state, action, successor, count = machine.edges.T
    counts = csr_array((count, (state, action * machine.n_states + successor)), (machine.n_states, machine.tries.size))
    shared = counts[one].multiply(counts[other] > 0).tocoo()
    theirs = counts[other].multiply(counts[one] > 0).tocoo().data
    prior = machine.entries[shared.col % machine.n_states] / machine.entries.sum()
    outcomes = np.bincount(shared.row, log_bayes_factor(shared.data, theirs, prior), len(one))
    return outcomes - log_bayes_factor(machine.tries[one], machine.tries[other], 1).sum(axis=1)


def _clock(machine: Machine) -> Doubts:
    """A clock would leave a copy of the busiest state in another phase. Only clear moves can refute that."""
    phase, table, busiest = phases(machine), machine.transitions.copy(), int(machine.tries.sum(axis=1).argmax())
    if machine.stochastic:
        table[tuple(_near_ties(machine).T)] = UNSEEN
    is_comparable = np.any((machine.tries > 0) & (machine.tries[busiest] > 0), axis=1) & (phase != phase[busiest])
    quotient, busy = Quotient(table, phase, machine.terminal_states), is_busy(machine)
    for other in np.flatnonzero(is_comparable).tolist():
        if merge := quotient.merge(busiest, other):
            if machine.stochastic or merge.is_supported(busy[merge.gaps].sum()):
                cause = f"state {other} may be a copy of state {busiest} that differs only by a clock"
                copies = np.array([join[0] for join in merge.joins])
                yield copies, finding("not-minimal", cause, state=other, spare_states=len(copies))
                return
            quotient.undo(merge)


def _near_ties(machine: Machine) -> NDArray:
    """The moves whose usual result leads another by no more than chance would, by a sign test."""
    state, action, _, count = machine.conflicts.T
    usual = np.zeros(machine.transitions.shape, int)
    np.maximum.at(usual, tuple(machine.edges[:, :2].T), machine.edges[:, 3])
    lead, total = usual[state, action] - count, usual[state, action] + count
    return machine.conflicts[lead**2 / (2 * total) < MIN_EVIDENCE, :2]

"""Markov: do the state and the action predict the next state as well as anything else in the log does?"""

from collections.abc import Iterator
from functools import reduce

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.base import plural
from acdfrepro.core.diagnosis import Finding
from acdfrepro.core.labels import joint, occurrences
from acdfrepro.core.machine import Machine
from acdfrepro.core.statistics import concentration, dependence
from acdfrepro.core.trajectories import END, Trajectories, episode_numbers, step_numbers
from acdfrepro.diagnosis.findings import Answered, by_strongest, finding
from acdfrepro.diagnosis.recency import recency_tests
from acdfrepro.diagnosis.steps import LAGS, Steps
from acdfrepro.diagnosis.sticky import last_actions, sticky_rate

MAX_ROWS, MAX_RUN = 200_000, 16  # these bound the time of the tests to about a second
MAX_FILES = 10  # so few episodes with no flag may be just the files of a log


def markov(machine: Machine, data: Trajectories, rng: np.random.Generator) -> Answered:
    steps = Steps.of(machine, data, MAX_ROWS)
    is_sticky = sticky_rate(machine, steps) > 0
    predictors = [*_predictors(machine, steps, is_sticky, rng), *recency_tests(machine, data, is_sticky, rng)]
    hidden = [
        finding(
            "hidden-state", f"a part of the state is hidden: {name} helps to predict a move's result", sigmas=sigmas
        )
        for name, sigmas in predictors
    ]
    tests = [
        *hidden,
        *_at_one_state(machine, data, rng),
        *_mixed_endings(machine, data, rng),
        *_evenly_spaced(steps, rng),
    ]
    return by_strongest("markov", "the best other predictor's z-score", tests)


def marks_no_resets(data: Trajectories) -> bool:
    episodes = np.sum(data.following == END)
    return bool(episodes == 1 or (episodes <= MAX_FILES and not np.any(data.terminated | data.truncated)))


def _predictors(
    machine: Machine, steps: Steps, is_sticky: bool, rng: np.random.Generator
) -> Iterator[tuple[str, float]]:
    """What else might predict a step's result, and by how many standard deviations it does."""
    data, given, kept = steps.data, steps.action, np.ones(len(steps.first), bool)
    if is_sticky:  # then the last action may matter too
        last = last_actions(machine, steps)
        kept, given = last > 0, joint(given, last)
    if data.has_frames:  # a misread frame spoils the step into it and the step out, so the one predicts the other
        kept &= steps.before(steps.is_conflict) <= 1

    def sigmas(predictor: NDArray, seen: NDArray, *also_known: NDArray) -> float:
        groups = reduce(joint, (seen[steps.first], given, *also_known))
        return dependence(predictor[kept], seen[steps.last[kept]], groups[kept], rng)

    has_conflicts, past = steps.is_conflict.any(), steps.before(steps.move)
    for lag in range(1, LAGS + 1):
        name = f"the path of the last {lag} steps" if lag > 1 else "the last step"
        if not data.has_frames:
            yield name, sigmas(past, data.observations)
        if has_conflicts:
            yield name, sigmas(past, steps.states)
        past = steps.before(joint(past, steps.move))
    if not data.has_frames:  # a switch may have been flipped long ago
        yield "what a state showed at its last visit", sigmas(_at_last_visit(steps), data.observations, steps.successor)
    if has_conflicts:
        yield "the time since the last conflict", sigmas(_run_lengths(steps, ~steps.is_conflict), steps.states)
        yield "the time spent in a state", sigmas(_run_lengths(steps, steps.state == steps.successor), steps.states)
    if has_conflicts and not data.has_frames:
        yield "the observation itself", sigmas(data.observations[steps.first], steps.states)


def _at_last_visit(steps: Steps) -> NDArray:
    """For each step, 1 + the label that its successor showed when the episode last entered it; or 0."""
    place = joint(episode_numbers(steps.data.following)[steps.last], steps.successor)
    order, earlier = np.argsort(place, kind="stable"), np.zeros(len(place), int)
    earlier[order[1:]] = (steps.data.observations[steps.last[order[:-1]]] + 1) * (np.diff(place[order]) == 0)
    return earlier


def _run_lengths(steps: Steps, holds: NDArray) -> NDArray:
    """For each step, for how many steps in a row before it something held."""
    lengths = np.zeros(len(holds), int)
    for _ in range(MAX_RUN):
        lengths = steps.before(np.where(holds, lengths, -1))
    return lengths


def _at_one_state(machine: Machine, data: Trajectories, rng: np.random.Generator) -> Iterator[Finding]:
    """Accidents would be spread out. A hidden state that leaves no other trace still gathers the conflicts."""
    if len(machine.conflicts):
        (first, last), states = data.pairs(), machine.states_in(data)
        is_conflict = machine.transitions[states[first], data.actions[first]] != states[last]
        sigmas, state, events, total = _by_state(is_conflict, states[first], rng)
        elsewhere = (is_conflict.sum() - events) / max(len(first) - total, 1)
        cause = (
            f"the conflicts gather at state {state}: {events} of its {plural(total, 'step')} contradict the "
            f"transition function, against {elsewhere:.1%} elsewhere"
        )
        evidence = {"state": state, "conflicts": events, "steps": total, "share_elsewhere": elsewhere}
        yield finding("gathered-conflicts", cause, sigmas=sigmas, **evidence)


def _mixed_endings(machine: Machine, data: Trajectories, rng: np.random.Generator) -> Iterator[Finding]:
    """The same for episodes that terminate in a state from which others go on."""
    states, rows = machine.states_in(data), data.pairs()[1]
    rows = rows[np.isin(states[rows], machine.edges[:, 0])]
    if data.terminated[rows].any():
        sigmas, state, events, total = _by_state((data.terminated & data.ends_early)[rows], states[rows], rng)
        cause = f"episodes terminate at {events} of the {total} arrivals in state {state}, and yet others go on from it"
        advice = "Log whatever decides the end. If automatic resets are logged, keep the rows in order."
        yield finding("gathered-conflicts", cause, advice, sigmas=sigmas, state=state, conflicts=events, steps=total)


def _by_state(events: NDArray, states: NDArray, rng: np.random.Generator) -> tuple[float, int, int, int]:
    """In a long log, only a sample of the busy states' steps is tested. The counts are those of the whole log."""
    kept = (rng.random(len(states)) * occurrences(states) < MAX_ROWS / (states.max() + 1)) | (len(states) <= MAX_ROWS)
    sample = states[kept]
    sigmas, state, *_ = concentration(events[kept], lambda _: sample, rng)
    return sigmas, state, int(events[states == state].sum()), int(np.sum(states == state))


def _evenly_spaced(steps: Steps, rng: np.random.Generator) -> Iterator[Finding]:
    """The same for conflicts that fall on every so many steps, as those of a time limit do if it is not marked."""
    if not (steps.is_conflict.any() and marks_no_resets(steps.data)):
        return
    time = step_numbers(steps.data.following)[steps.first]
    if len(np.unique(time[steps.is_conflict])) < 2:
        return

    def period(is_conflict: NDArray) -> int:
        return int(np.bincount(np.diff(np.unique(time[is_conflict])), minlength=2)[1:].argmax()) + 1

    sigmas, _, events, total = concentration(steps.is_conflict, lambda events: time % period(events), rng)
    length, conflicts = period(steps.is_conflict), int(steps.is_conflict.sum())
    if 2 * events > max(conflicts, total):
        cause = (
            f"the log seems to have unmarked resets: {events} of its {plural(conflicts, 'conflict')} fall exactly a "
            f"multiple of {length} steps apart"
        )
        yield finding("unmarked-resets", cause, sigmas=sigmas, conflicts=conflicts, evenly_spaced=events, length=length)

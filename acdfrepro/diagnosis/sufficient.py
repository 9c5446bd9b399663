"""Sufficient: do the states keep all that the observations say about the actions?

Under a valid encoder, all that the action does is to choose the next state. So among steps that agree on where they
start and on the next state, the action says nothing more about the next observation, whatever the policy.
"""

from collections.abc import Callable, Iterator

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core import association
from acdfrepro.core.diagnosis import Finding
from acdfrepro.core.frames import MAX_FRAMES, as_labels, whitened_sketch
from acdfrepro.core.labels import joint
from acdfrepro.core.machine import MAX_MISREAD, Machine
from acdfrepro.core.statistics import MAX_STEPS, dependence, permutation_test
from acdfrepro.core.trajectories import END, Trajectories
from acdfrepro.diagnosis.findings import Answered, by_strongest, finding
from acdfrepro.diagnosis.steps import LAGS, Steps

MISSED = (
    "the actions affect something that the machine lacks: a part of the state may be hidden, the moves may slip more "
    "than these rows can sort out, or the method merged too much"
)


def sufficient(machine: Machine, data: Trajectories, held_out: NDArray, rng: np.random.Generator) -> Answered:
    tests = list(_of_frames(Steps.of(machine, data, MAX_FRAMES), rng)) if data.has_frames else []
    if (labelled := as_labels(data)) is not None:
        tests.append(_of_labels(labelled, machine.states_in(data), rng))
    if inverse_model := machine.encoder and getattr(machine.encoder.learned, "witness", None):
        tests += _of_network(inverse_model, machine.assignment, data.only(held_out), rng)
    return by_strongest("sufficient", "the z-score of what the observations add", tests)


def _of_labels(data: Trajectories, states: NDArray, rng: np.random.Generator) -> Finding:
    """Labels repeat, and so do some frames. Then steps are alike if they start from the very same observation."""
    state_of = np.zeros(data.observations.max() + 1, int)
    state_of[data.observations] = states
    before, action, after, count = data.edges.T
    sigmas = dependence(action, after, joint(before, state_of[after]), rng, 5 * MAX_STEPS, count)
    return finding("missed-control", MISSED, sigmas=sigmas)


def _of_frames(steps: Steps, rng: np.random.Generator) -> Iterator[Finding]:
    """Frames may never repeat, so steps are alike if they share their states."""
    data, states, features = steps.data, steps.states, whitened_sketch(steps.data.observations, rng)
    for first, last in map(data.pairs, range(1, LAGS + 1)):  # one step cannot tell a ring from one of half its length
        groups = joint(states[first], states[last])
        sigmas = association.with_pair(data.actions[first], features[first], features[last], groups, rng)
        yield finding("missed-control", MISSED, sigmas=sigmas)

    # A policy may stick to its last action, and the noise may last as long. A start is compared with any step.
    previous = steps.before(steps.action)
    previous[previous == 0] = 1 + rng.choice(steps.action, np.sum(previous == 0))
    sigmas = association.with_mean(steps.action, features[steps.first], joint(steps.state, previous), rng)
    cause = "the frames of one state predict the next action: it may be several, or the policy looks at the noise"
    yield finding("mixed-state", cause, sigmas=sigmas)

    # A frame may show the time, and so predict a time limit. But a state that no episode passes through
    # has no evidence that the frames which end episodes in it are like those which start them.
    is_passed = np.isin(states, steps.state[steps.before(steps.state) > 0])
    whole = np.flatnonzero(~(data.truncated & is_passed))
    sigmas = association.with_mean((data.actions[whole] == END).astype(int), features[whole], states[whole], rng)
    cause = "the frames of one state predict an episode's end: it may be several"
    advice = "Look at the frames of each state. If a time limit ends episodes, mark those as truncated."
    yield finding("mixed-state", cause, advice, sigmas=sigmas)

    # No later step can tell apart two states that are never left.
    final = np.flatnonzero(~np.isin(steps.successor, steps.state))[: association.MAX_WHOLE_FRAMES]
    sigmas = association.with_some_pixel(
        steps.move[final], data.observations[steps.last[final]], steps.successor[final], rng
    )
    cause = "the frames of a state where episodes end depend on the move that led there, so it may be several"
    yield finding("mixed-state", cause, sigmas=sigmas)


def _of_network(
    inverse_model: Callable, states: NDArray, held_out: Trajectories, rng: np.random.Generator
) -> Iterator[Finding]:
    """A small agent in a large frame is lost in a sketch of the pixels, but not to a network that has found it."""
    if len(held_out.pairs()[0]):
        states, held_out = held_out.relabelled(states).compacted().observations, held_out.compacted()
        for gap, chances in enumerate(inverse_model(held_out), 1):
            first, last = held_out.pairs(gap)
            sigmas = beyond_states(chances, held_out.actions[first], joint(states[first], states[last]), rng)
            cause = "the frames still predict the action once their states are known, so the machine lacks something"
            yield finding("frames-know-more", cause, sigmas=sigmas)


def beyond_states(chances: NDArray, actions: NDArray, groups: NDArray, rng: np.random.Generator) -> float:
    """How far a model's chances for the actions beat all that the groups can say, in standard deviations."""
    rows, misread = np.arange(len(actions)), MAX_MISREAD / 5 * len(actions) + 0.1  # a few misread frames gain so much
    return permutation_test(lambda order: chances[rows, actions[order]].sum(), groups, rng, misread)

"""What a plan must know of a clock that the learner dropped.

Every press in Lights Out changes the parity of the number of presses, so that parity is a clock, and two boards share
each state. That is the minimal machine, and yet a plan to a state may end on the wrong board.
"""

from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.closure import phases
from acdfrepro.core.frames import as_labels
from acdfrepro.core.labels import tally
from acdfrepro.core.linear_encoder import LinearEncoder
from acdfrepro.core.machine import UNSEEN, Machine
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.learners.merge.reduction import RARE
from acdfrepro.pipeline.repeats import over_frames


def with_clocks(machine: Machine, data: Trajectories) -> Machine:
    """With its `drops_clock` and `unreduced`."""
    labelled = as_labels(data)
    if labelled is None:
        rule = machine.encoder and machine.encoder.learned
        return replace(
            machine, drops_clock=isinstance(rule, LinearEncoder) and len(set(rule.states)) < len(rule.states)
        )
    observed, states = Machine.as_observed(labelled), machine.assignment
    if data.has_frames:
        states = states[np.unique(labelled.observations, return_index=True)[1]]
    if machine.n_states == observed.n_states:
        return machine
    phase = phases(observed)
    is_common = np.bincount(phase, observed.entries)[phase] >= RARE  # a rare one may be alone in its phase by chance
    drops_clock = len(tally(states[is_common], phase[is_common])) > len(np.unique(states[is_common]))
    finer = None if machine.stochastic else _unreduced(observed, machine, states, phase)
    if finer:
        masked = [(x, a) for state, a in machine.masked for x in np.flatnonzero(states == state).tolist()]
        finer = replace(finer, masked=tuple(masked))
    if finer and data.has_frames:
        finer = over_frames(finer, labelled, data)
    return replace(machine, drops_clock=bool(drops_clock or finer), unreduced=finer)


def _unreduced(observed: Machine, machine: Machine, states: NDArray, phase: NDArray) -> Machine | None:
    """The observations' own machine, if it is deterministic but for the steps that conflict with the learned one."""
    before, action, after, _ = observed.edges.T
    finer = replace(observed, edges=observed.edges[machine.transitions[states[before], action] == states[after]])
    if len(finer.conflicts):
        return None
    # A move that was never made from one observation is known from another of its state, and from the clock.
    next_phase = dict(zip(phase[before].tolist(), phase[after].tolist(), strict=True))
    observation_at: dict[tuple[int, int | None], int] = {}
    for observation, place in enumerate(zip(states.tolist(), phase.tolist(), strict=True)):
        observation_at[place] = UNSEEN if place in observation_at else observation
    implied = [
        (x, a, observation_at.get((machine.transitions[states[x], a], next_phase.get(phase[x])), UNSEEN), 1)
        for x, a in finer.unseen.tolist()
    ]
    return replace(finer, edges=np.vstack([finer.edges, *(edge for edge in implied if edge[2] != UNSEEN)]))

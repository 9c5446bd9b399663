"""From an encoder to a machine, by counting the data's transitions."""

from dataclasses import replace

import numpy as np

from acdfrepro.core.encoder import Encoder, FrameEncoder, codes_of
from acdfrepro.core.machine import Machine
from acdfrepro.core.ranges import Ranges
from acdfrepro.core.trajectories import END, Trajectories

BY_CHANCE = 0.01  # episodes that stop at one state less often than this by chance are taken to terminate there


def counted(encoder: Encoder, data: Trajectories) -> Machine:
    """The encoder's codes, in rising order, become the states 0, 1, ..."""
    observations = data.observations if data.has_frames else np.arange(data.n_observations)
    codes, states = np.unique(codes_of(encoder, observations), return_inverse=True)
    machine = Machine.from_assignment(states, data.relabelled(np.arange(len(data))) if data.has_frames else data)
    if data.has_frames:
        machine = replace(
            machine, encoder=FrameEncoder(encoder, observations.shape[1:], codes, Ranges.of(observations))
        )
    return replace(machine, masked=_masked(machine, data), cut_off=_cut_off(machine, data))


def _masked(machine: Machine, data: Trajectories) -> tuple[tuple[int, int], ...]:
    if data.masks is None:
        return ()
    allowed = machine.tries > 0
    np.logical_or.at(allowed, machine.states_in(data), data.masks)
    return tuple((state, action) for state, action in np.argwhere(~allowed).tolist())


def _cut_off(machine: Machine, data: Trajectories) -> tuple[int, ...]:
    """The states that the data never leaves, with no evidence of being terminal.

    The evidence is a flag, or more early ends than chance can explain.
    """
    candidates = machine.terminal_states
    if len(candidates) == 0:
        return ()
    states, early = machine.states_in(data), data.ends_early
    elsewhere = ~np.isin(states, candidates)
    stopping = (np.sum(early & elsewhere) + 1) / (np.sum(elsewhere) + 2)  # the chance at any step, by Laplace's rule
    flagged = data.terminated & ~np.any(data.terminated & elsewhere & ~early)  # older tools flag a time limit too
    early_ends, flags = (np.bincount(states, marks, machine.n_states)[candidates] for marks in (early, flagged))
    # Under a time limit, an episode that lost some rows seems early too. So then most of a state's ends must be.
    if np.any((data.following == END) & ~early & elsewhere):
        early_ends *= 2 * early_ends > machine.entries[candidates]
    return tuple(candidates[(flags == 0) & (stopping**early_ends > BY_CHANCE)].tolist())

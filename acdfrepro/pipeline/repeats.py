"""Frames that repeat exactly are learned as labels. This gives the frames back to such a machine."""

from dataclasses import replace

import numpy as np

from acdfrepro.core.encoder import FrameEncoder
from acdfrepro.core.frames import FrameTable
from acdfrepro.core.machine import Machine
from acdfrepro.core.ranges import Ranges
from acdfrepro.core.trajectories import Trajectories


def over_frames(machine: Machine, labelled: Trajectories, data: Trajectories) -> Machine:
    """`machine` was learned from `labelled`, in which each frame of `data` is labelled by its digest."""
    frames, names = data.observations, np.arange(len(data)).astype(str)
    table = FrameTable(list(labelled.observation_names), machine.assignment)
    first_frames = np.unique(labelled.observations, return_index=True)[1].tolist()
    ranges, diagnosis = Ranges.of(frames[first_frames]), machine.diagnosis
    if diagnosis:
        is_thin = np.isin(labelled.observation_names, diagnosis.thin_observations)[labelled.observations]
        diagnosis = replace(diagnosis, thin_observations=names[is_thin].tolist())
    return replace(
        machine,
        assignment=machine.states_in(labelled),
        observation_names=tuple(names.tolist()),
        encoder=FrameEncoder(table, frames.shape[1:], np.arange(machine.n_states), ranges),
        diagnosis=diagnosis,
        origins=tuple((first_frames[label], *move) for label, *move in machine.origins),
        unreduced=machine.unreduced and over_frames(machine.unreduced, labelled, data),
    )

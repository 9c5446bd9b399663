"""The one path from data to a machine: read, learn, count and diagnose, each once and in that order."""

from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

from acdfrepro.core.base import METHOD_TITLES, Method, require, whole
from acdfrepro.core.encoder import Learner
from acdfrepro.core.frames import as_labels
from acdfrepro.core.linear_encoder import OFFER, LinearEncoder
from acdfrepro.core.machine import Machine
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.diagnosis.findings import doubted
from acdfrepro.diagnosis.verdict import diagnosed
from acdfrepro.io.files import PathLike
from acdfrepro.io.sources import as_trajectories
from acdfrepro.learners.choice import choose_learner, learner_name
from acdfrepro.pipeline.clocks import with_clocks
from acdfrepro.pipeline.counting import counted
from acdfrepro.pipeline.repeats import over_frames

MAX_MOVES = 100_000_000  # observations times actions: the size of the largest table
# Frames are held out in unbroken stretches, so that most pairs k steps apart survive on both sides.
ONE_IN, MAX_STRETCHES, MIN_STRETCH = 10, 200, 5


def learn(
    data: Any,
    actions: ArrayLike | None = None,
    episodes: ArrayLike | None = None,
    *,
    learner: Learner | str | None = None,
    method: Method | None = None,
    K: int | None = None,
    select_columns: bool = False,
    network: Any = None,
    device: Any = None,
    folder: PathLike | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Machine:
    """Learn the controllable machine behind some data. Read the result's `diagnosis` before you trust it.

    The learner is called once. With frames, a tenth of the transitions is kept from it, to test its encoder.

    Args:
        data: `Trajectories`, a log, an `.npz` or HDF5 file, a local Minari dataset, a list of such files, a data
            frame (see `read_log` for other column names), or an array of labels or frames.
        actions: With an array of observations, the actions.
        episodes: With an array of observations, the episode of each.
        learner: `merge`, the default for labels and for frames that repeat exactly; `linear`, the default for other
            frames; `neural`, which trains a network as `deep.fit` does; or your own, as a function or as
            `module:function`. A learner takes `Trajectories` and returns an encoder: a function from a batch of
            observations, as `Trajectories.observations` holds them, to a whole number for each.
        method: `acdf` or `ac-state` to use the paper's exact `search` as the learner. With `neural`, the loss
            that trains the network; by default `acdf`.
        K: The inverse loss's longest gap. By default the exact search finds it from the data, and `neural` takes 5.
        select_columns: Whether to learn from only those columns, or entries of vectors, that `rank_columns` selects.
        network: For `neural`, your own in place of ours: a module from a batch of unscaled 32-bit frames to a batch
            of vectors, a function that builds one, or its `module:function`. A copy is trained.
        device: For `neural`, as for `deep.fit`; by default `auto`, for a GPU if there is one.
        folder: For `neural`: keep checkpoints there until it ends. The same call resumes from them.
        seed: Decides which frames are held out, and any other random choice of ours.
        progress: Whether to show progress on stderr.
    """
    seed, training = whole(seed, "the seed"), {"network": network, "device": device, "folder": folder}
    chosen = choose_learner(learner, method, K, seed, progress, **training)

    if select_columns:
        from acdfrepro.pipeline.columns.selection import Selection  # Polars is slow to import

        selection = Selection.of(data, actions, episodes, progress)
    read = selection.data if select_columns else as_trajectories(data, actions, episodes)
    require_learnable(read)
    seen = (as_labels(read) if learner in (None, "merge") else None) or read

    if method and learner != "neural":
        from acdfrepro.pipeline.horizon import find_horizon, with_horizon_checked  # and so is numba

        if K is None:
            K, found = find_horizon(seen, method, seed, progress)
            machine = learn_with(seen, lambda _: found.assignment.take, seed)
        else:
            machine = learn_with(seen, chosen, seed)
        machine = with_horizon_checked(machine, seen, K)
        machine = replace(machine, learner=f"{METHOD_TITLES[method]}, K = {K}")
    else:
        machine = learn_with(seen, chosen, seed, progress)
        machine = replace(machine, learner=learner_name(learner, machine))
    drop_checkpoints(folder)  # only now, since the verdict may be interrupted too

    machine = machine if seen is read else over_frames(machine, seen, read)
    return selection.checked(machine) if select_columns else machine


def drop_checkpoints(folder: PathLike | None) -> None:
    for checkpoint in Path(folder).glob("round-*.checkpoint.safetensors") if folder is not None else []:
        checkpoint.unlink()


def learn_with(data: Trajectories, learner: Learner, seed: int, progress: bool = False) -> Machine:
    require_learnable(data)
    # Leaving out frames costs little, and tests the very encoder that is returned. Labels would be lost.
    held_out = held_out_rows(data, seed) if data.has_frames else np.zeros(len(data), bool)
    with tqdm(total=2, desc="learning, then testing", disable=not progress, delay=2, leave=False) as bar:
        machine = counted(learner(data.only(~held_out).compacted() if data.has_frames else data), data)
        bar.update()
        return judged(machine, data, held_out, seed)


def judged(machine: Machine, data: Trajectories, held_out: NDArray, seed: int) -> Machine:
    machine = _offering_network(diagnosed(machine, data, held_out, seed))
    return replace(with_clocks(machine, data).with_origins(data), source=data.source)


def _offering_network(machine: Machine) -> Machine:
    encoder, diagnosis = machine.encoder, machine.diagnosis
    is_linear = encoder and isinstance(encoder.learned, LinearEncoder) and len(encoder.shape) in (2, 3)
    if not (is_linear and diagnosis and diagnosis.verdict == "doubtful" and diagnosis.findings[0].code != "few-rows"):
        return machine
    first, *others = diagnosis.findings
    return replace(machine, diagnosis=doubted(diagnosis, [replace(first, advice=f"{first.advice} {OFFER}"), *others]))


def held_out_rows(data: Trajectories, seed: int) -> NDArray:
    """For each row, whether the transition out of it is held out."""
    steps = data.pairs()[0]
    count = int(np.clip(len(steps) // MIN_STRETCH, ONE_IN, MAX_STRETCHES))
    stretches, held_out = np.array_split(steps, count), np.zeros(len(data), bool)
    if len(steps) >= ONE_IN:
        for index in np.random.default_rng(seed).choice(count, count // ONE_IN, replace=False):
            held_out[stretches[index]] = True
    return held_out


def require_learnable(data: Trajectories) -> None:
    data.require_few_actions()
    require(
        data.n_observations * data.n_actions <= MAX_MOVES,
        f"observations times actions is past the limit of {MAX_MOVES:,}",
    )
    if data.has_frames:
        data.require_numbers()

"""One entry point for learning a machine from a user's own data."""

import os
from collections.abc import Sequence
from typing import Any

from numpy.typing import ArrayLike

from acdfrepro.base import Method, require
from acdfrepro.io.frames import read_frames
from acdfrepro.machine import Machine
from acdfrepro.tabular.learner import learn_log
from acdfrepro.trajectories import Trajectories

DEFAULT_K = 5


def learn(
    data: Any,
    actions: ArrayLike | None = None,
    episodes: ArrayLike | None = None,
    *,
    method: Method | None = None,
    K: int | None = None,
    seed: int = 0,
    progress: bool = False,
) -> Machine:
    """Learn the controllable machine behind some data. Read the result's `diagnosis` before you trust it.

    Args:
        data: `Trajectories`, a log or `.npz` file, a data frame (see `read_log` for other column names),
            or an array of labels or frames, as `Trajectories` takes them.
        actions: With an array of observations, the actions.
        episodes: With an array of observations, the episode of each.
        method: `acdf` or `ac-state` to use the paper's exact `search`. The default
            learner scales, and has nothing to tune.
        K: The longest gap of the exact search's inverse loss; by default 5.
        seed: Decides which rows are held out, and any other random choice.
        progress: Whether to show progress on stderr.
    """
    require(method or K is None, "K needs a method; the default learner has no K")
    require(seed >= 0, "the seed cannot be negative")
    data = as_trajectories(data, actions, episodes)
    if not data.has_frames:
        return learn_log(data, method, DEFAULT_K if K is None else K, seed, progress)
    require(method is None, "the exact search needs observations that are labels, not arrays")
    from acdfrepro.frames.learner import learn_frames

    return learn_frames(data, seed, progress)


def as_trajectories(
    data: Any,
    actions: ArrayLike | None = None,
    episodes: ArrayLike | None = None,
    **columns: str | Sequence[str],
) -> Trajectories:
    if actions is not None:
        return Trajectories(data, actions, episodes)
    if isinstance(data, Trajectories):
        return data
    require(
        isinstance(data, str | os.PathLike) or hasattr(data, "columns"),
        "an array of observations needs its actions",
    )
    if not hasattr(data, "columns") and os.fspath(data).lower().endswith(".npz"):
        require(
            not columns,
            "an .npz file has no columns to name; its arrays are observations, actions and episodes",
        )
        return read_frames(data)
    from acdfrepro.io.logs import read_log

    return read_log(data, **columns)  # type: ignore[arg-type]

"""The learner that `learn`'s arguments ask for."""

from functools import partial
from typing import Any

from acdfrepro.core.base import LEARNERS, Method, require
from acdfrepro.core.encoder import Encoder, Learner
from acdfrepro.core.machine import Machine
from acdfrepro.core.plugins import imported
from acdfrepro.core.trajectories import Trajectories


def choose_learner(
    learner: Learner | str | None,
    method: Method | None = None,
    K: int | None = None,
    seed: int = 0,
    show: bool = False,
    **training: Any,
) -> Learner:
    training = {name: value for name, value in training.items() if value is not None}
    require(learner == "neural" or not training, f"only the neural learner takes a {' or a '.join(training)}")
    if learner == "neural":
        training |= {name: value for name, value in {"method": method, "K": K}.items() if value is not None}
        return partial(_ours, name=learner, seed=seed, show=show, **training)
    require(method or K is None, "K needs a method or the neural learner; no other has a K")
    if method:
        require(learner is None, "give a learner or a method, not both")
        return partial(_exact_search, method=method, K=K, seed=seed, show=show)
    if learner is None or (isinstance(learner, str) and learner in LEARNERS):
        return partial(_ours, name=learner, seed=seed, show=show)
    if isinstance(learner, str):
        return imported(learner, "learner", LEARNERS)
    require(callable(learner), f"a learner must be a function or a name, not {type(learner).__name__}")
    return learner


def learner_name(learner: Learner | str | None, machine: Machine) -> str:
    if learner is None:
        return "linear" if machine.encoder else "merge"
    return learner if isinstance(learner, str) else getattr(learner, "__name__", type(learner).__name__)


# Each of these imports its learner only when it is called, since their libraries are slow to load.


def _ours(data: Trajectories, name: str | None, seed: int, show: bool, **training: Any) -> Encoder:
    if name == "neural":
        from acdfrepro.learners.neural.learner import neural

        return neural(data, seed, show, **training)
    if name == "linear" or (name is None and data.has_frames):
        from acdfrepro.learners.linear.learner import linear

        return linear(data, seed, show)
    from acdfrepro.learners.merge.learner import merge

    return merge(data)


def _exact_search(data: Trajectories, method: Method, K: int | None, seed: int, show: bool) -> Encoder:
    from acdfrepro.tabular.exact import search

    assert K is not None, "`learn` finds the horizon first"
    return search(data, K, method, seed=seed, progress=show).assignment.take

"""Collecting a log from a Gymnasium environment."""

import json
from functools import partial
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from acdfrepro.core.base import InputError, require, whole
from acdfrepro.core.trajectories import Trajectories

MAX_LABEL_VALUES = 1024  # whole numbers in an array that is part of a label; a larger one is a picture


def collect(env: gymnasium.Env | str, steps: int, *, seed: int = 0, **options: Any) -> Trajectories:
    """Take uniformly random actions, and reset whenever an episode ends.

    Args:
        env: An environment with discrete actions, or the name of one. Discrete observations, and tuples of
            them, become labels; arrays become frames. A dictionary becomes a label, as JSON, unless it holds floats
            or a picture: then it is flattened to a frame.
        steps: How many actions to take in all.
        seed: Seeds the environment and the actions.
        options: Passed to `gymnasium.make`, if `env` is a name.
    """
    seed = whole(seed, "the seed")
    if not isinstance(env, str):
        return _collect(env, steps, seed)
    try:
        made = gymnasium.make(env, **options)
    except gymnasium.error.Error as error:
        raise InputError(str(error).splitlines()[0]) from error
    try:
        return _collect(made, steps, seed)
    finally:
        made.close()


def _collect(env: gymnasium.Env, steps: int, seed: int) -> Trajectories:
    if not isinstance(env.action_space, spaces.Discrete):
        raise InputError(f"the actions must be discrete, not {env.action_space}")
    require(steps >= 1, "steps must be at least 1")
    label = labeller(env.observation_space)
    # A stream of its own: with the environment's seed, the actions would copy the environment's noise.
    choices = env.action_space.start + np.random.default_rng([seed, 1]).integers(env.action_space.n, size=steps)
    rows = [[label(env.reset(seed=seed)[0]), 0, False, False]]  # observation, episode, terminated, truncated
    actions = []
    for step, action in enumerate(choices.tolist(), start=1):
        observation, _, terminated, truncated, _ = env.step(action)
        episode = rows[-1][1]
        rows.append([label(observation), episode, bool(terminated), bool(truncated) or step == steps])
        actions.append(action)
        if (terminated or truncated) and step < steps:
            rows.append([label(env.reset()[0]), episode + 1, False, False])
            actions.append(action)  # a placeholder: an episode's last action is ignored
    observations, episodes, ended, cut = zip(*rows, strict=True)
    return Trajectories(observations, [*actions, actions[-1]], episodes, terminated=ended, truncated=cut)


def labeller(space: gymnasium.Space) -> Any:
    """The function from an observation to its label or frame."""
    if isinstance(space, spaces.Discrete):
        return int
    if isinstance(space, spaces.Box | spaces.MultiBinary):
        return lambda observation: np.array(observation, ndmin=1)  # a copy, since an environment may reuse its array
    if isinstance(space, spaces.Dict):
        if any(map(_is_measured, _leaves(space))) and space.is_np_flattenable:
            return partial(spaces.flatten, _sorted(space))
        return partial(json.dumps, sort_keys=True, separators=(",", ":"), default=lambda array: array.tolist())
    parts = space.spaces if isinstance(space, spaces.Tuple) else [space]
    discrete = isinstance(space, spaces.MultiDiscrete) or all(isinstance(part, spaces.Discrete) for part in parts)
    require(discrete, f"the observations must be discrete or arrays, not {space}")
    return lambda observation: "|".join(str(int(part)) for part in np.ravel(observation))


def _sorted(space: gymnasium.Space) -> gymnasium.Space:
    """A saved dataset may list a dictionary's keys in another order than its environment does."""
    if isinstance(space, spaces.Dict):
        return spaces.Dict([(key, _sorted(space[key])) for key in sorted(space.keys(), key=str)])
    return space


def _leaves(space: gymnasium.Space) -> list[gymnasium.Space]:
    if not isinstance(space, spaces.Dict | spaces.Tuple):
        return [space]
    return [leaf for part in (space.values() if isinstance(space, spaces.Dict) else space) for leaf in _leaves(part)]


def _is_measured(space: gymnasium.Space) -> bool:
    return isinstance(space, spaces.Box) and (space.low.dtype.kind == "f" or space.low.size > MAX_LABEL_VALUES)

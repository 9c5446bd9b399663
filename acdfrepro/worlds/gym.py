"""Collecting a log from a Gymnasium environment."""

import json
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, NamedTuple

import gymnasium
import numpy as np
from gymnasium import spaces

from acdfrepro.core.base import InputError, require, whole
from acdfrepro.core.trajectories import END, Trajectories

MAX_LABEL_VALUES = 1024  # whole numbers in an array that is part of a label; a larger one is a picture


def collect(
    env: gymnasium.Env | str, steps: int, *, seed: int = 0, policy: Callable[[Any], int] | None = None, **options: Any
) -> Trajectories:
    """Take uniformly random actions, or a policy's, and reset whenever an episode ends.

    Args:
        env: An environment with discrete actions, or the name of one. Discrete observations, and tuples of
            them, become labels; arrays become frames. A dictionary becomes a label, as JSON, unless it holds floats
            or a picture: then it is flattened to a frame.
        steps: How many actions to take in all.
        seed: Seeds the environment, and the random actions.
        policy: A function from the environment's own observation to its action, such as a `GoalPolicy`. If it has a
            `reset` method, that is called as each episode starts. To be learned from, it must ignore the noise.
        options: Passed to `gymnasium.make`, if `env` is a name.
    """
    seed = whole(seed, "the seed")
    require(policy is None or callable(policy), f"a policy must be a function, not {type(policy).__name__}")
    with opened(env, options) as ready:
        walk = Walk(ready, seed)
        require(steps >= 1, "steps must be at least 1")
        # A stream of its own: with the environment's seed, the actions would copy the environment's noise.
        for action in np.random.default_rng([seed, 1]).integers(walk.n_actions, size=steps).tolist():
            if walk.has_ended:
                walk.reset()
            walk.step(action if policy is None else _choice(policy, walk))
    data = walk.data()
    data.drop_unused_actions()
    return data


def _choice(policy: Callable[[Any], int], walk: "Walk") -> int:
    if walk.is_at_start and hasattr(policy, "reset"):
        policy.reset()
    action, space = policy(walk.observation), walk.env.action_space
    require(action in space, f"the policy chose {action!r}, which is not an action of {space}")
    return int(action) - walk.first_action


@contextmanager
def opened(env: gymnasium.Env | str, options: dict[str, Any]) -> Iterator[gymnasium.Env]:
    """The environment itself; or one made from its name, and closed afterwards."""
    if not isinstance(env, str):
        require(not options, f"{', '.join(options)}: no such argument; options go only with an environment's name")
        require(hasattr(env, "action_space"), f"give a Gymnasium environment or its name, not {type(env).__name__}")
        yield env
        return
    try:
        made = gymnasium.make(f"acdfrepro.worlds.envs:{env}" if env.startswith("acdfrepro/") else env, **options)
    except gymnasium.error.Error as error:
        raise InputError(str(error).splitlines()[0]) from error
    except Exception as error:  # its code is anyone's, and so are its ways to refuse an option
        if isinstance(error, InputError) or getattr(error, "name", None) == "minigrid":
            raise
        raise InputError(
            f"cannot make {env}: {type(error).__name__}: {str(error).partition(' was raised')[0]}"
        ) from error
    with made:
        yield made


class _Row(NamedTuple):
    label: Any
    after: int  # the action that led here, or END at an episode's start
    terminated: bool = False


class Walk:
    """An environment, and the log of its steps, whose actions count from 0. Rewards and `info` are thrown away."""

    def __init__(self, env: gymnasium.Env, seed: int) -> None:
        if not isinstance(env.action_space, spaces.Discrete):
            raise InputError(f"the actions must be discrete, not {env.action_space}")
        self.env, self.first_action, self.n_actions = env, int(env.action_space.start), int(env.action_space.n)
        self._label, self.steps = labeller(env.observation_space), 0
        self._rows: list[_Row] = []
        self.reset(seed)

    @property
    def label(self) -> Any:
        """The present observation, as a label or a frame."""
        return self._rows[-1].label

    @property
    def is_at_start(self) -> bool:
        return self._rows[-1].after == END

    def reset(self, seed: int | None = None) -> None:
        self.observation, self.has_ended = self.env.reset(seed=seed)[0], False
        self._rows.append(_Row(self._label(self.observation), END))

    def step(self, action: int) -> None:
        self.observation, _, terminated, truncated, _ = self.env.step(self.first_action + action)
        self._rows.append(_Row(self._label(self.observation), action, bool(terminated)))
        self.steps, self.has_ended = self.steps + 1, bool(terminated or truncated)

    def data(self) -> Trajectories:
        labels, after, terminated = zip(*self._rows[: len(self._rows) - self.is_at_start], strict=True)
        names = [str(self.first_action + action) for action in range(self.n_actions)]
        ends = {
            "terminated": terminated,
            "truncated": np.ones(len(labels), bool),
        }  # any other end cuts an episode short
        return Trajectories(labels, [*after[1:], END], **ends, action_names=names)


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

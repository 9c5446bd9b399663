"""Worlds whose moves slip, each with 10 noise values and 100 rows for each observation and action."""

import gymnasium
import numpy as np

from acdfrepro.worlds import catalog
from acdfrepro.worlds.logs import random_model
from acdfrepro.worlds.task import Task
from acdfrepro.worlds.toys import chances_of, toy_task
from acdfrepro.worlds.walks import Setting, walked

NOISE, DENSITY, STICKING = 10, 100, 0.25
# Each one's name in Gymnasium, and how many of its states can be reached.
_TOYS = {
    "slippery FrozenLake": ("FrozenLake-v1", 16),
    "slippery CliffWalking": ("CliffWalking-v1", 38),
    "sticky CliffWalking": ("CliffWalking-v1", 38),
}
_RANDOM = {"30% random moves": 0.3, "60% random moves": 0.6}
NAMES = (*_TOYS, *_RANDOM)


def slipping_task(name: str, seed: int) -> Task:
    if name in _RANDOM:
        rng = np.random.default_rng([seed, 5])
        model = random_model(30, 4, catalog.random_chain(NOISE, rng), rng)
        setting = Setting(model.transitions, model.exogenous, DENSITY, slips=_RANDOM[name])
        return walked(setting, DENSITY * NOISE * model.transitions.size, rng)
    world, states = _TOYS[name]
    env = gymnasium.make(world, is_slippery=name.startswith("slippery"))
    chances = chances_of(env)
    if name.startswith("sticky"):  # on average over a uniform policy, the action that sticks is any
        env = gymnasium.wrappers.StickyAction(env, STICKING)
        chances = (1 - STICKING) * chances + STICKING * chances.mean(axis=1, keepdims=True)
    return toy_task(env, chances, DENSITY * NOISE * states * chances.shape[1], seed)

"""Worlds for plain networks: any machine shown as noisy vectors, and MiniGrid beside a strip that changes."""

from collections.abc import Callable
from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy.stats import ortho_group

from acdfrepro.core.machine import UNSEEN
from acdfrepro.core.model import ExBMDP
from acdfrepro.worlds import catalog, rendered
from acdfrepro.worlds.frames import frame_world
from acdfrepro.worlds.logs import random_model
from acdfrepro.worlds.panels import World
from acdfrepro.worlds.task import Task
from acdfrepro.worlds.walks import Setting, walked

EPISODES, STEPS = 100, 200
COPIES, SENSOR_NOISE = 4, 0.05
N_BITS, FLIP_CHANCES = 64, (0.02, 0.5)
RECOLOURING = 0.1  # the chance that a pixel of the strip changes at a step


def mixed(model: ExBMDP, seed: int = 0) -> Task:
    """20,000 steps of a machine, seen as vectors in which every entry mixes the agent with three distractors.

    The distractors are copies of the machine that act at random. The four one-hot states are turned by a random
    rotation, get Gaussian noise of deviation 0.05, and are scaled to unit deviation. The model's own noise is not used.
    """
    size = COPIES * model.n_states
    rotation = ortho_group.rvs(size, random_state=np.random.default_rng([seed, 2])).reshape(COPIES, -1, size)
    deviation = np.sqrt(COPIES / size + SENSOR_NOISE**2)

    def render(states: NDArray, rng: np.random.Generator) -> NDArray:
        turned = sum(rotation[copy, states[:, copy]] for copy in range(COPIES))
        return ((turned + SENSOR_NOISE * rng.standard_normal((len(states), size))) / deviation).astype(np.float32)

    return World(model, render, COPIES, EPISODES, STEPS).task(seed)


def bits(model: ExBMDP, seed: int = 0) -> Task:
    """20,000 steps of a machine, seen as its one-hot state beside 64 bits of time-correlated noise.

    Each bit flips at each step with a chance of its own, between 0.02 and 0.5. The model's own noise is not used.
    """
    chances = np.random.default_rng([seed, 2]).uniform(*FLIP_CHANCES, N_BITS)

    def render(states: NDArray, rng: np.random.Generator) -> NDArray:
        noise = (rng.integers(2, size=N_BITS) + (rng.random((len(states), N_BITS)) < chances).cumsum(axis=0)) % 2
        return np.hstack([np.eye(model.n_states)[states[:, 0]], noise], dtype=np.float32)

    return World(model, render, 1, EPISODES, STEPS).task(seed)


def minigrid_beside_strip(seed: int) -> Task:
    """20,000 steps of MiniGrid-Empty-Random-5x5, whose episodes end at the goal or after 100 steps."""
    model, images = rendered.minigrid("MiniGrid-Empty-Random-5x5-v0")
    table, rng = model.transitions.copy(), np.random.default_rng([seed, 2])
    table[-4:] = UNSEEN  # the goal is the last cell, and a cell has four headings
    task = walked(Setting(table, np.ones((1, 1)), density=0, limit=100), EPISODES * STEPS, rng)

    def render(states: NDArray) -> NDArray:
        shape = (len(states), images.shape[1], rendered.TILE)
        changed = np.where(rng.random(shape) < RECOLOURING, np.arange(len(states))[:, None, None], 0)
        colours = rng.integers(256, size=(*shape, 3), dtype=np.uint8)
        strip = np.take_along_axis(colours, np.maximum.accumulate(changed)[..., None], axis=0)
        return np.concatenate([images[states], strip], axis=2)

    return task._replace(data=task.data.with_frames(render(task.states)), held_out=render(task.held_out_states))


def _long_canvas(seed: int) -> Task:
    world = frame_world("shared canvas", seed)
    return World(world.model, world.render, world.copies, EPISODES, STEPS).task(seed)


def _shown(show: Callable[[ExBMDP, int], Task], name: str, seed: int) -> Task:
    rng = np.random.default_rng([seed, 3])
    return show(random_model(30, 3, np.ones((1, 1)), rng) if name == "random" else catalog.get(name), seed)


MACHINES = ("periodic", "prime-loop", "track", "maze", "random")
MIXED = {f"mixed {name}": partial(_shown, mixed, name) for name in MACHINES}
BITS = {f"bits {name}": partial(_shown, bits, name) for name in MACHINES}
SMALL_PICTURES = {"MiniGrid beside a strip": minigrid_beside_strip, "long shared canvas": _long_canvas}
WORLDS: dict[str, Callable[[int], Task]] = {**MIXED, **BITS, **SMALL_PICTURES}


def named_task(name: str, seed: int) -> Task:
    return WORLDS[name](seed)

"""Other people's worlds, as a table of moves and a picture of each state, both read from their own code."""

from functools import cache
from itertools import product
from typing import Any

import gymnasium
import numpy as np
from gymnasium.envs.toy_text import TaxiEnv
from numpy.typing import NDArray
from PIL import Image

from acdfrepro.core.model import ExBMDP

TILE = 5  # pixels; the least at which MiniGrid's arrow still has a clear direction
TAXI_SIZE = (66, 42)  # three pixels for every 25


@cache
def minigrid(name: str) -> tuple[ExBMDP, NDArray]:
    """One layout, with the three actions that move. Nothing ends at the goal, and the agent's view is not lit."""
    import minigrid  # noqa: F401  it registers the names

    env: Any = gymnasium.make(name).unwrapped
    env.reset(seed=0)
    cells = product(range(env.width), range(env.height))
    free = [cell for cell in cells if (thing := env.grid.get(*cell)) is None or thing.can_overlap()]
    states: dict[Any, int] = {pose: state for state, pose in enumerate(product(free, range(4)))}
    table, images = np.empty((len(states), 3), int), []
    for pose, state in states.items():
        env.agent_pos, env.agent_dir = pose
        images.append(env.get_frame(highlight=False, tile_size=TILE))
        for action in range(3):
            env.agent_pos, env.agent_dir = pose
            env.gen_obs = dict  # slow, and not needed
            env.step(action)
            table[state, action] = states[tuple(env.agent_pos), env.agent_dir]
    return ExBMDP(table, action_names=("left", "right", "forward")), np.array(images)


@cache
def taxi() -> tuple[ExBMDP, NDArray]:
    """The 125 places of the taxi and its passenger, each drawn with the hotel at each of its four sites.

    The taxi always faces one way. In Gymnasium's animation it faces its last move, which would be a state too.
    """
    import pygame  # noqa: F401  Gymnasium draws with it, and would hide which module is missing

    env, sites = TaxiEnv("rgb_array"), 4
    env.reset(seed=0)
    table = [[env.P[state][action][0][1] // sites for action in range(6)] for state in range(0, len(env.P), sites)]
    images = []
    for state in env.P:
        env.s = state
        images.append(np.array(Image.fromarray(env.render()).resize(TAXI_SIZE, Image.Resampling.BOX)))  # type: ignore[arg-type]
    env.close()
    model = ExBMDP(table, action_names=("south", "north", "east", "west", "pick up", "drop off"))
    return model, np.array(images).reshape(len(table), sites, *images[0].shape)

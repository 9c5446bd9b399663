"""Worlds for the `neural` learner: 30,000 pictures each, most of them over a background that moves."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray
from scipy.ndimage import gaussian_filter

from acdfrepro.core.model import ExBMDP
from acdfrepro.core.trajectories import row_chunks
from acdfrepro.worlds import catalog, rendered
from acdfrepro.worlds.frames import WORLDS as SMALL_WORLDS
from acdfrepro.worlds.panels import World, get_world
from acdfrepro.worlds.task import Task

EPISODES, STEPS = 150, 199  # 30,000 frames
GRID, CELL = 8, 4
TEXTURE, TEXTURE_SHARE = 128, 0.3  # its side; and how much of it is blended into another renderer's frames
DULL = (150, 120, 100)  # within half a deviation or so of the texture's mean
GREYS = (160, 100, 220, 255, 100, 220, 255)  # the agent's is the first, and lies between the others


class MovingTexture:
    """Two layers of coloured noise, one fine and one coarse. Each pans on a course of its own."""

    def __init__(self, rng: np.random.Generator) -> None:
        blurred = [gaussian_filter(rng.normal(size=(TEXTURE, TEXTURE, 3)), (s, s, 0), mode="wrap") for s in (1, 3)]
        self.layers = [np.clip(64 + 32 * layer / layer.std(), 0, 127).astype(np.uint8) for layer in blurred]

    def film(self, frames: int, size: tuple[int, ...], rng: np.random.Generator) -> NDArray:
        """So many frames in a row. A layer keeps its velocity for about ten of them."""
        film = np.zeros((frames, *size, 3), np.uint8)
        for layer in self.layers:
            velocities = rng.integers(-2, 3, (frames + 1, 2))[np.cumsum(rng.random(frames) < 0.1)]
            top, left = ((rng.integers(TEXTURE, size=2) + velocities.cumsum(axis=0)) % TEXTURE).T
            windows = np.lib.stride_tricks.sliding_window_view(np.tile(layer, (2, 2, 1)), (*size, 3))[:, :, 0]
            for rows in row_chunks(film):
                film[rows] += windows[top[rows], left[rows]]
        return film


def _blocks(colours: list[tuple[int, ...]], background: Callable[[int, np.random.Generator], NDArray]) -> World:
    """Squares that wander over a grid. The first is the agent, which is drawn last."""

    def render(states: NDArray, rng: np.random.Generator) -> NDArray:
        frames = background(len(states), rng)
        cells = frames.reshape(-1, GRID, CELL, GRID, CELL, 3)
        for copy, colour in reversed(list(enumerate(colours))):
            row, column = np.divmod(states[:, copy], GRID)
            cells[np.arange(len(states)), row, :, column] = colour
        return frames

    return World(ExBMDP(catalog.grid_table(GRID), action_names="NESW"), render, len(colours), EPISODES, STEPS)


def _sprite(colour: tuple[int, ...], rng: np.random.Generator) -> World:
    texture = MovingTexture(rng)
    return _blocks([colour], lambda frames, rng: texture.film(frames, (GRID * CELL,) * 2, rng))


class SpriteEnv(gymnasium.Env):
    """The dull sprite's world, one step at a time. `info["state"]` is its true cell, for evaluation."""

    def __init__(self) -> None:
        self._table, self._texture = catalog.grid_table(GRID), MovingTexture(np.random.default_rng(0))
        self.observation_space = spaces.Box(0, 255, (GRID * CELL, GRID * CELL, 3), np.uint8)
        self.action_space = spaces.Discrete(4)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[NDArray, dict]:
        super().reset(seed=seed)
        self._state = int(self.np_random.integers(GRID**2))
        self._film = list(self._texture.film(STEPS + 1, (GRID * CELL,) * 2, self.np_random))
        return self._frame(), {"state": self._state}

    def step(self, action: int) -> tuple[NDArray, float, bool, bool, dict]:
        self._state = int(self._table[self._state, action])
        return self._frame(), 0.0, False, not self._film, {"state": self._state}

    def _frame(self) -> NDArray:
        frame, (row, column) = self._film.pop(0), divmod(self._state, GRID)
        frame.reshape(GRID, CELL, GRID, CELL, 3)[row, :, column] = DULL
        return frame


def _grey_blocks(rng: np.random.Generator) -> World:
    floor = rng.integers(0, 60, (1, GRID * CELL, GRID * CELL, 3), np.uint8)
    return _blocks([(grey,) * 3 for grey in GREYS], lambda frames, _: floor.repeat(frames, axis=0))


def _minigrid(name: str, rng: np.random.Generator) -> World:
    (model, images), texture = rendered.minigrid(name), MovingTexture(rng)

    def render(states: NDArray, rng: np.random.Generator) -> NDArray:
        frames = texture.film(len(states), images.shape[1:3], rng)
        for rows in row_chunks(frames):
            frames[rows] = TEXTURE_SHARE * frames[rows] + (1 - TEXTURE_SHARE) * images[states[rows, 0]]
        return frames

    return World(model, render, 1, EPISODES, STEPS)


def _taxi(_: np.random.Generator) -> World:
    """The hotel moves after every episode's worth of frames. Since no episode ends at it, it is noise."""
    model, images = rendered.taxi()

    def render(states: NDArray, rng: np.random.Generator) -> NDArray:
        episode = np.arange(len(states)) // (STEPS + 1)
        return images[states[:, 0], rng.integers(images.shape[1], size=episode[-1] + 1)[episode]]

    return World(model, render, 1, EPISODES, STEPS)


WORLDS: dict[str, Callable[[np.random.Generator], World]] = {
    "bright sprite": lambda rng: _sprite((255, 255, 0), rng),
    "dull sprite": lambda rng: _sprite(DULL, rng),
    "grey blocks": _grey_blocks,
    "more flickering shapes": lambda rng: replace(
        SMALL_WORLDS["flickering shapes"](rng), episodes=EPISODES, steps=STEPS
    ),
    "long maze": lambda _: replace(get_world("maze"), episodes=EPISODES, steps=STEPS),
    "long track": lambda _: replace(get_world("track"), episodes=EPISODES, steps=STEPS),
}
# These need the `rendered` extra.
RENDERED: dict[str, Callable[[np.random.Generator], World]] = {
    "Empty-8x8": lambda rng: _minigrid("MiniGrid-Empty-8x8-v0", rng),
    "Taxi frames": _taxi,
    "FourRooms": lambda rng: _minigrid("MiniGrid-FourRooms-v0", rng),
}


def picture_world(name: str, seed: int) -> World:
    return (WORLDS | RENDERED)[name](np.random.default_rng([seed, 2]))


def picture_task(name: str, seed: int) -> Task:
    return picture_world(name, seed).task(seed)

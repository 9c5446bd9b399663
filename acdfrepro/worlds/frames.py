"""Worlds whose frames have no panels, or hide them. The seed decides whatever is random about a world itself."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.model import ExBMDP
from acdfrepro.worlds import catalog
from acdfrepro.worlds.panels import World, get_world

_GRID, _STRIDE = 6, 2
_PLUS = np.array([[0, 1, 0], [1, 1, 1], [0, 1, 0]], bool)
_BLOCK = np.ones((3, 3), bool)


def _permuted(name: str, rng: np.random.Generator) -> World:
    world, order = get_world(name), rng.permutation(11 * 99)
    return replace(
        world,
        render=lambda states, rng: world.render(states, rng).reshape(len(states), -1)[:, order].reshape(-1, 11, 99),
    )


def _noisy_maze(_: np.random.Generator) -> World:
    world = get_world("maze")

    def render(states: NDArray, rng: np.random.Generator) -> NDArray:
        frames = world.render(states, rng)
        return frames + 0.5 * rng.standard_normal(frames.shape, np.float32)

    return replace(world, render=render)


def _vectors(rng: np.random.Generator) -> World:
    """A random machine and three copies of it, each state of each shown as a random vector, shuffled together."""
    while True:  # a self-loop makes it aperiodic, and so minimal
        table = catalog.random_table(int(rng.integers(10, 41)), int(rng.integers(2, 5)), rng)
        if np.any(np.arange(len(table)) == table.T):
            break
    vectors, order = rng.standard_normal((4, len(table), 24), np.float32), rng.permutation(4 * 24)
    return World(
        ExBMDP(table),
        lambda states, _: vectors[np.arange(4), states].reshape(len(states), -1)[:, order],
        4,
        1,
        7999,
    )


def _canvas(rng: np.random.Generator, sprites: list[NDArray], masks: list[NDArray], flicker: bool = False) -> World:
    """Sprites on one textured canvas, over a six by six grid. The first is the agent, which is drawn last."""
    cells = np.argwhere(np.ones((_GRID, _GRID)))
    side = _STRIDE * (_GRID - 1) + len(masks[0])
    texture = rng.integers(0, 60, (side, side, 3), np.uint8)

    def render(states: NDArray, rng: np.random.Generator) -> NDArray:
        frames = np.repeat(texture[None], len(states), axis=0)
        for copy in reversed(range(len(sprites))):
            top, left = _STRIDE * cells[states[:, copy]].T
            brightness = rng.random((len(states), 1)) if flicker else 1
            for row, column in np.argwhere(masks[copy]):
                frames[np.arange(len(states)), top + row, left + column] = brightness * sprites[copy][row, column]
        return frames

    return World(ExBMDP(catalog.grid_table(_GRID), action_names="NESW"), render, len(sprites), 1, 7999)


def _coloured(colours: list[tuple[int, int, int]], mask: NDArray) -> Callable[[np.random.Generator], World]:
    sprites = [np.tile(np.array(colour, np.uint8), (*mask.shape, 1)) for colour in colours]
    return lambda rng: _canvas(rng, sprites, [mask] * len(colours))


def _shapes(rng: np.random.Generator) -> World:
    """All the sprites are white on black, and only its shape marks out the agent."""
    shapes = [
        _PLUS,
        ~_PLUS,
        _BLOCK,
        np.eye(3, dtype=bool),
        np.eye(3, dtype=bool)[::-1],
        _PLUS & np.array([1, 0, 1], bool),
        _PLUS & np.array([[1], [0], [1]], bool),
    ]
    return _canvas(
        rng,
        [np.repeat(255 * shape[..., None], 3, axis=2).astype(np.uint8) for shape in shapes],
        [_BLOCK] * len(shapes),
    )


WORLDS: dict[str, Callable[[np.random.Generator], World]] = {
    "permuted maze": lambda rng: _permuted("maze", rng),
    "permuted track": lambda rng: _permuted("track", rng),
    "noisy maze": _noisy_maze,
    "vectors": _vectors,
    "shared canvas": _coloured(
        [(255, 40, 40), (40, 255, 40), (40, 40, 255), (40, 220, 220), (40, 160, 90)], _BLOCK[:2, :2]
    ),
    # The agent's grey lies between the distractors' greys, so no linear rule on a pixel can pick it out.
    "grey sprites": _coloured([(level,) * 3 for level in (160, 100, 220, 255, 100, 220, 255)], _BLOCK),
    "white shapes": _shapes,
    # Every sprite takes a new brightness in every frame, and the agent's plus is a part of each distractor's block.
    "flickering shapes": lambda rng: _canvas(rng, [np.full((3, 3, 3), 255)] * 7, [_PLUS] + [_BLOCK] * 6, flicker=True),
}


def frame_world(name: str, seed: int) -> World:
    return WORLDS[name](np.random.default_rng([seed, 2]))

"""Long logs that come in twos. The second of each two has something that could make it much slower to learn."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from acdfrepro.worlds import catalog
from acdfrepro.worlds.task import Task
from acdfrepro.worlds.walks import Setting, walked

STEPS, FRAMES = 100_000, 20_000


def torus(*sides: int) -> NDArray:
    """A step forward or back along each axis. With even sides it is periodic, and has many symmetries to try."""
    cells = np.arange(np.prod(sides)).reshape(sides)
    return np.column_stack([np.roll(cells, step, axis).ravel() for axis in range(len(sides)) for step in (1, -1)])


def scaling_tasks(seed: int) -> Iterator[tuple[str, Task]]:
    rng = np.random.default_rng(seed)
    for name, sides in ("torus", (19, 19)), ("torus", (20, 20)), ("ring", (241,)), ("ring", (240,)):
        yield f"{name} of {np.prod(sides)} states", walked(Setting(torus(*sides), np.eye(1), 0), STEPS, rng)

    table = catalog.random_table(12, 4, rng)
    for values in (20, 200):
        setting = Setting(table, catalog.random_chain(values, rng), 0, slips=0.3)
        yield f"slips, with {values} noise values", walked(setting, STEPS, rng)

    from acdfrepro.worlds.rendered import minigrid  # an optional library

    model, images = minigrid("MiniGrid-SimpleCrossingS9N1-v0")
    task = walked(Setting(model.transitions, np.eye(1), 0), FRAMES, rng)
    yield "SimpleCrossing, as labels", task
    yield "SimpleCrossing, as frames", task._replace(data=task.data.with_frames(images[task.states]))

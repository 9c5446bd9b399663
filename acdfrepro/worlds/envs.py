"""The image worlds as Gymnasium environments. Importing this module registers them, and those for `explore`.

`gymnasium.make("acdfrepro.worlds.envs:acdfrepro/Maze-v0")` does both at once. The others are `Track-v0`, `Lock-v0`
and `DoorKey-v0`.
"""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from acdfrepro.worlds.panels import AGENT, FRAME_SHAPE, PANELS, get_world


class WorldEnv(gymnasium.Env):
    """There are no rewards. `info["state"]` is the agent's true state, for evaluation."""

    metadata = {"render_modes": ["rgb_array"], "render_fps": 4}

    def __init__(self, name: str, render_mode: str | None = None) -> None:
        self.world, self.render_mode = get_world(name), render_mode
        self.observation_space = spaces.Box(0, AGENT, FRAME_SHAPE, np.uint8)
        self.action_space = spaces.Discrete(self.world.model.n_actions)

    def reset(
        self, *, seed: int | None = None, options: dict[str, Any] | None = None
    ) -> tuple[NDArray, dict[str, Any]]:
        super().reset(seed=seed)
        self._states = self.world.scatter(1, self.np_random)
        return self._frame(), {"state": int(self._states[0, 0])}

    def step(self, action: int) -> tuple[NDArray, float, bool, bool, dict[str, Any]]:
        actions = self.np_random.integers(self.world.model.n_actions, size=PANELS)
        actions[0] = action
        self._states = self.world.model.transitions[self._states, actions]
        return self._frame(), 0.0, False, False, {"state": int(self._states[0, 0])}

    def render(self) -> Any:
        return np.repeat(self._frame()[..., None] * (255 // AGENT), 3, axis=2) if self.render_mode else None

    def _frame(self) -> NDArray:
        return self.world.render(self._states, self.np_random)[0]


for _name in ("maze", "track"):
    gymnasium.register(
        f"acdfrepro/{_name.title()}-v0",
        f"{__name__}:WorldEnv",
        max_episode_steps=get_world(_name).steps,
        kwargs={"name": _name},
    )
gymnasium.register("acdfrepro/Lock-v0", "acdfrepro.worlds.lock:Lock")
gymnasium.register("acdfrepro/DoorKey-v0", "acdfrepro.worlds.unexplored:door_key", disable_env_checker=True)

"""The combination lock of STEEL's first experiment (Levine, Stone and Zhang, 2025), rebuilt from its description."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces
from numpy.typing import NDArray

from acdfrepro.core.base import require, whole


class Lock(gymnasium.Env):
    """In each state one of two actions goes on to the next, and the other goes back to the first. No episode ends.

    Of the bits that it shows, one for each state is set only there. Each of the others is a noise chain of its own.
    `combination` seeds all that is random about the lock itself. `info["state"]` is for evaluation.
    """

    def __init__(self, states: int = 20, bits: int = 512, combination: int = 0) -> None:
        require(whole(states, "states", 2) <= whole(bits, "bits"), "a lock needs a bit for each state")
        rng, ring = np.random.default_rng([whole(combination, "the combination"), 2]), np.arange(states)
        self.table = np.zeros((states, 2), int)
        self.table[ring, rng.integers(2, size=states)] = (ring + 1) % states
        self.places, (self._rises, self._falls) = rng.permutation(bits)[:states], rng.uniform(0.1, 0.9, (2, bits))
        self.observation_space, self.action_space = spaces.MultiBinary(bits), spaces.Discrete(2)

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[NDArray, dict]:
        super().reset(seed=seed)
        self._state, self._noise = 0, self._usual_noise(1, self.np_random)
        return self._shown([0], self._noise)[0], {"state": 0}

    def step(self, action: int) -> tuple[NDArray, float, bool, bool, dict]:
        self._state = int(self.table[self._state, action])
        self._noise ^= self.np_random.random(self._noise.shape) < np.where(self._noise, self._falls, self._rises)
        return self._shown([self._state], self._noise)[0], 0.0, False, False, {"state": self._state}

    def frames(self, states: NDArray, rng: np.random.Generator) -> NDArray:
        """A fresh observation of each of these states."""
        return self._shown(states, self._usual_noise(len(states), rng))

    def _usual_noise(self, count: int, rng: np.random.Generator) -> NDArray:
        return rng.random((count, len(self._rises))) < self._rises / (self._rises + self._falls)

    def _shown(self, states: Any, noise: NDArray) -> NDArray:
        bits = noise.astype(np.int8)
        bits[:, self.places] = np.eye(len(self.places))[states]
        return bits

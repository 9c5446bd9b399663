"""Atari's 128 bytes of memory under random play, and two sources of truth about them. This needs `ale-py`."""

import gymnasium
import numpy as np
from numpy.typing import NDArray

# From the AtariARI labels (Anand et al. 2019).
PLAYER_BYTES = {
    "Freeway": (14,),
    "Pong": (51,),
    "Breakout": (72,),
    "SpaceInvaders": (28,),
    "MsPacman": (10, 16),
    "Boxing": (32, 34),
}
SNAPSHOTS, APART, BRANCH = 200, 50, 8  # so many places, so many steps apart, each followed for so many steps


def game(name: str) -> gymnasium.Env:
    import ale_py

    ale_py.ALEInterface.setLoggerMode(ale_py.LoggerMode.Error)
    return gymnasium.make(f"ALE/{name}-v5", obs_type="ram", frameskip=4, repeat_action_probability=0.0)


def movable_bytes(name: str, seed: int) -> NDArray:
    """Whether each byte ever differs between branches of the emulator that differ only in their first action."""
    env, rng = game(name), np.random.default_rng([seed, 8])
    env.reset(seed=seed)
    emulator, moved = env.unwrapped.ale, np.zeros(128, bool)  # type: ignore[attr-defined]
    actions = emulator.getMinimalActionSet()

    def memory_after(action: int) -> NDArray:
        return env.unwrapped.step(action)[0].copy()

    for _ in range(SNAPSHOTS):
        for action in rng.integers(len(actions), size=APART):
            if any(env.step(action)[2:4]):
                env.reset()
        snapshot, later, branches = emulator.cloneState(), rng.integers(len(actions), size=BRANCH - 1), []
        for first in range(len(actions)):
            branches.append([memory_after(action) for action in (first, *later)])
            emulator.restoreState(snapshot)
        moved |= np.ptp(branches, axis=0).any(axis=0)
    env.close()
    return moved

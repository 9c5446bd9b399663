"""Is a machine worth the steps that it costs? Tabular Q-learning on Taxi under noise, with and without one."""

from collections import defaultdict
from itertools import product
from typing import Any

import gymnasium
import numpy as np
import pandas as pd

from acdfrepro.control.acting import StateWrapper
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.pipeline.learning import learn
from acdfrepro.worlds.gym import collect
from acdfrepro.worlds.toys import WithNoise, taxi

SEEDS, NOISE = range(3000, 3003), (2, 10, 30)
STEPS, MACHINE_STEPS, BIN = 1_500_000, 300_000, 50_000
RATE, DISCOUNT, EXPLORING = 0.5, 0.99, 0.05  # the same for both, and not tuned
RAW, LEARNED = "raw observations", "learned states"


def payoff_table(runner: Runner) -> pd.DataFrame:
    return pd.concat(runner.map(_curve, list(product(NOISE, (RAW, LEARNED), SEEDS)), "Q-learning"), ignore_index=True)


def _curve(job: tuple[int, str, int]) -> pd.DataFrame:
    noise, sees, seed = job
    env: gymnasium.Env = gymnasium.wrappers.RecordEpisodeStatistics(WithNoise(taxi(), noise, seed), buffer_length=STEPS)
    played: Any = env
    if sees == LEARNED:  # its random steps are episodes like any others, and count
        played = StateWrapper(env, learn(collect(env, MACHINE_STEPS, seed=seed)), force=True)
    q_learning(played, STEPS - MACHINE_STEPS * (sees == LEARNED), seed)
    lengths, returns = np.array(env.length_queue), np.array(env.return_queue)  # type: ignore[attr-defined]
    steps = -(-lengths.cumsum() // BIN) * BIN
    curve = pd.Series(returns).groupby(steps).mean().round(2).rename_axis("steps").reset_index(name="mean_return")
    return curve.assign(noise=noise, sees=sees, seed=seed)


def q_learning(env: gymnasium.Env, steps: int, seed: int) -> dict[Any, list[float]]:
    actions, rng = int(env.action_space.n), np.random.default_rng([seed, 9])  # type: ignore[attr-defined]
    values: dict[Any, list[float]] = defaultdict(lambda: [0.0] * actions)
    explores, random = (rng.random(steps) < EXPLORING).tolist(), rng.integers(actions, size=steps).tolist()
    seen = env.reset(seed=seed + 1)[0]
    for step in range(steps):
        row = values[seen]
        action = random[step] if explores[step] else row.index(max(row))
        seen, reward, terminated, truncated, _ = env.step(action)
        row[action] += RATE * (float(reward) + DISCOUNT * max(values[seen]) * (not terminated) - row[action])
        if terminated or truncated:
            seen = env.reset()[0]
    return values


def reproduce(runner: Runner) -> Outcome:
    table = payoff_table(runner)
    last = table[table.steps == table.steps.max()].groupby(["noise", "sees"]).mean_return.mean()
    return Outcome((table,), last.reset_index())

"""The data of the tabular experiment, drawn word for word as the authors' script draws it.

Each setting restarts a Mersenne Twister and takes raw 32-bit words, one for each trial at a time: the
start observations; then, for each step, the actions and (if the model has noise) the flips. It does that
for the training set and again for the validation set.
"""

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.base import require
from acdfrepro.core.compiled import compiled
from acdfrepro.core.model import ExBMDP

_CHUNK_WORDS = 1 << 20  # bounds the memory of the raw words, whatever the number of trials


def draw_walks(model: ExBMDP, steps: int, trials: int, seed: int) -> list[tuple[NDArray, NDArray]]:
    """The observations (trial, steps + 1) and actions (trial, steps) of the training and validation sets."""
    symmetric = len(model.exogenous) <= 2 and np.array_equal(model.exogenous, model.exogenous.T)
    require(symmetric, "this stream has no noise but one bit, which flips as often either way")
    require(model.n_observations == model.n_states * len(model.exogenous), "this stream has no emission noise")
    require(max(model.n_observations, model.n_actions) <= 256, "this stream holds observations and actions as bytes")
    twister = np.random.RandomState(seed)
    noisy = len(model.exogenous) > 1
    flip_below = model.exogenous[0, -1] * 2**24 if noisy else 0.0

    def words(*shape: int) -> NDArray:
        return twister.randint(2**32, size=shape, dtype=np.uint32)

    walks = []
    for _ in range(2):
        seen, taken = np.empty((trials, steps + 1), np.uint8), np.empty((trials, steps), np.uint8)
        seen[:, 0] = words(trials) % model.n_observations
        chunk = max(_CHUNK_WORDS // trials, 1)
        for start in range(0, steps, chunk):
            drawn = words(min(chunk, steps - start), 1 + noisy, trials)
            _advance(model.transitions, flip_below, drawn, start, seen, taken)
        walks.append((seen, taken))
    return walks


@compiled
def _advance(table: NDArray, flip_below: float, words: NDArray, start: int, seen: NDArray, taken: NDArray) -> None:
    states, actions = table.shape
    for t in range(len(words)):
        for trial in range(len(seen)):
            noise = int(seen[trial, start + t] >= states)
            state = seen[trial, start + t] - states * noise
            action = words[t, 0, trial] % np.uint32(actions)
            noise ^= (words[t, -1, trial] & 0xFFFFFF) < flip_below
            taken[trial, start + t] = action
            seen[trial, start + t + 1] = table[state, action] + states * noise


def count_walks(seen: NDArray, taken: NDArray, n: int, actions: int, K: int) -> NDArray:
    """counts[x, y, a, k - 1, trial]. As in the paper, every gap uses the same starts, t = 0...T - K."""
    counts = np.zeros((len(seen), n, actions, K, n), np.int32)
    _count(seen, taken, K, counts)  # the rest stays outside, since numba takes seconds to compile a transpose
    return counts.transpose(1, 4, 2, 3, 0).astype(float, order="C")


@compiled
def _count(seen: NDArray, taken: NDArray, K: int, counts: NDArray) -> None:
    for trial in range(len(seen)):
        for t in range(taken.shape[1] - K + 1):
            x, a = seen[trial, t], taken[trial, t]
            for k in range(K):
                counts[trial, x, a, k, seen[trial, np.uint64(t + k + 1)]] += 1

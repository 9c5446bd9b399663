"""The video experiments: errors beside their bounds, the torch learners, and acting on their encoders."""

import time
from collections.abc import Callable, Hashable
from itertools import product
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acdfrepro.core.agreement import accuracy
from acdfrepro.experiments import bridge
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.video import exact, guarantees
from acdfrepro.video.setting import OBJECTIVES, Pairs, Videos, draw
from acdfrepro.video.ucbvi import ucbvi
from acdfrepro.video.worlds import DIMENSIONS, RING_EMISSION, WORLDS, render, ring

FRESH_SEEDS = range(1000, 1010)  # only seeds below 100 were looked at while the learners were written
DELTA = 0.1  # the chance with which a bound may fail
RING_SIZES = (10, 30, 100, 300, 1000, 10**4, 10**6, 10**8, 10**10, 10**12, 10**14)  # pairs, until no bound is vacuous
RING_GAPS = (1, 2)
PAIRS = 30_000  # for a torch learner
RING_EPISODES, EPISODES = 100, 300  # for UCBVI: enough to converge on true states


def ring_sizes(objective: str = "forward") -> dict[str, Any]:
    """The arguments of `sample_size` for the ring."""
    videos = ring(RING_GAPS)
    return {
        "epsilon": 0.1,
        "delta": DELTA,
        "episodes": RING_EPISODES,
        "codes": videos.mdp.n_states,
        "horizon": videos.mdp.horizon,
        "eta": videos.eta,
        "margin": videos.margins[OBJECTIVES.index(objective)],
        "log_size": exact.log_class_size(objective, RING_EMISSION.shape[1], videos.mdp.n_states, len(RING_GAPS)),
    }


def ring_delta_squared(objective: str, n: int) -> float:
    return guarantees.generalisation_bound(n, ring_sizes(objective)["log_size"], DELTA)


def ring_errors(job: tuple[str, int, int]) -> list[dict]:
    """Fit one exact learner to n pairs from the ring, and put each error beside its bound."""
    objective, n, seed = job
    videos, states, rng = ring(RING_GAPS), RING_EMISSION.argmax(axis=0), np.random.default_rng([seed, n])
    observed, H, codes = guarantees.filmed_through(videos, RING_EMISSION), videos.mdp.horizon, videos.mdp.n_states
    (real, fake), square = guarantees.pair_chances(observed), ring_delta_squared(objective, n)

    def counts(chances: NDArray) -> NDArray:  # n independent pairs, of which only the counts matter
        return rng.multinomial(n, chances.ravel()).reshape(chances.shape).astype(float)

    if objective == "forward":
        encoder, predicted = exact.fit_forward(counts(real), codes)
        rows = {"Proposition 4": (guarantees.forward_error(predicted, observed), square, 1)}
    else:
        real_counts, fake_counts = counts(np.array([real, fake]) / 2)
        encoder, predicted = exact.fit_contrastive(real_counts, fake_counts, codes)
        allowed = guarantees.SQUARED_LOSS * square
        rows = {
            "Theorem 9": (guarantees.contrastive_error(predicted, observed), allowed, 1),
            "Theorem 10": (guarantees.coupling(encoder, observed), guarantees.coupling_bound(allowed), 1),
        }

    collision_bound = guarantees.collision_bound(square, videos.margins[OBJECTIVES.index(objective)])
    theta = guarantees.decoding_error(encoder, states, observed.rho)
    theta_bound = guarantees.decoding_bound(collision_bound, codes, H, videos.eta)
    regret, on_true_states = (_ring_regret(videos, labels, seed) for labels in (encoder, states))
    rows["Proposition 5"] = (guarantees.collision(encoder, states, observed.rho), collision_bound, 1)
    rows["Theorem 6"] = (theta, theta_bound, 1)
    rows["Proposition 7"] = (regret, on_true_states + guarantees.return_bound(theta, H), H)
    rows["Theorem 8"] = (regret, on_true_states + guarantees.return_bound(theta_bound, H), H)
    names = ("measured", "bound", "trivial")
    return [
        {"objective": objective, "n": n, "seed": seed, "statement": key, **dict(zip(names, row, strict=True))}
        for key, row in rows.items()
    ]


def _ring_regret(videos: Videos, encoder: NDArray, seed: int) -> float:
    """The return that UCBVI's final policy loses, computed exactly, when it learns and acts through an encoder."""
    rng, mdp = np.random.default_rng(seed), videos.mdp
    learned = ucbvi(mdp, lambda state: int(encoder[draw(RING_EMISSION[state], rng)]), RING_EPISODES, rng)
    actions = learned.actions[:, [learned.rows.get(int(code), -1) for code in encoder]]
    return max(mdp.value() - mdp.observed(RING_EMISSION).value(np.eye(mdp.n_actions)[actions]), 0.0)


def bounds_table(runner: Runner) -> pd.DataFrame:
    jobs = list(product(OBJECTIVES, RING_SIZES, FRESH_SEEDS))
    return pd.DataFrame([row for rows in runner.map(ring_errors, jobs, "exact learners") for row in rows])


def rich_pairs(videos: Videos, objective: str, rng: np.random.Generator, count: int = PAIRS) -> Pairs:
    pairs = videos.pairs(count, rng, contrastive=objective == "contrastive")
    first, second = (render(states, videos.mdp.n_states, rng) for states in (pairs.first, pairs.second))
    return pairs._replace(first=first, second=second)


def held_out_accuracy(videos: Videos, encoder: Callable[[NDArray], NDArray], rng: np.random.Generator) -> float:
    states = videos.pairs(10_000, rng).first
    return accuracy(states, encoder(render(states, videos.mdp.n_states, rng)))


def neural_run(job: tuple[str, int]) -> tuple[list[dict], list[dict]]:
    """Train both encoders in one world, and let UCBVI act on them and on three baselines."""
    from acdfrepro.video.neural import train_decoder

    world, seed = job
    videos, rng = WORLDS[world](), np.random.default_rng(seed)
    size, scores, curves = videos.mdp.n_states, [], []
    projection = rng.normal(size=(DIMENSIONS, size))
    encoders: dict[str, Callable] = {
        "raw observations": np.ndarray.tobytes,
        "random encoder": lambda x: (x @ projection).argmax(),
    }
    for objective in OBJECTIVES:
        started = time.process_time()
        encoders[objective] = train_decoder(rich_pairs(videos, objective, rng), objective, size, seed)
        score = {
            "accuracy": held_out_accuracy(videos, encoders[objective], rng),
            "cpu_seconds": time.process_time() - started,
        }
        scores.append({"world": world, "objective": objective, "seed": seed, **score})

    def seeing(name: str) -> Callable[[int], Hashable]:
        return (lambda state: encoders[name](render(np.array(state), size, rng))) if name in encoders else int

    for name in ("true states", *encoders):
        returns = ucbvi(videos.mdp, seeing(name), EPISODES, rng).returns.reshape(-1, 20).mean(axis=1)
        curves += [
            {"world": world, "acts on": name, "seed": seed, "episodes": 20 * (i + 1), "return": value}
            for i, value in enumerate(returns)
        ]
    return scores, curves


def neural_tables(runner: Runner) -> dict[str, pd.DataFrame]:
    runs = runner.map(neural_run, list(product(WORLDS, FRESH_SEEDS)), "torch learners")
    names = ("video_decoders", "video_returns")
    return {name: pd.DataFrame([row for run in runs for row in run[part]]).round(4) for part, name in enumerate(names)}


def reproduce(runner: Runner) -> Outcome:
    neural = neural_tables(runner)
    decoders, columns = (
        neural["video_decoders"],
        {"worst_accuracy": ("accuracy", "min"), "most_cpu_seconds": ("cpu_seconds", "max")},
    )
    tables = decoders, neural["video_returns"], bounds_table(runner), bridge.bridge_table(runner, bridge.SEEDS)
    return Outcome(tables, decoders.groupby(["world", "objective"]).agg(**columns).reset_index())

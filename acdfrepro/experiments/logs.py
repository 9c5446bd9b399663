"""How well the log learner recovers random machines, and the paper's four."""

from collections.abc import Sequence
from itertools import product

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acdfrepro import catalog
from acdfrepro.experiments.runner import Runner
from acdfrepro.experiments.tabular import GRID, judge, reproduce_tabular
from acdfrepro.graphs import cyclic_classes
from acdfrepro.machine import Machine, canonical
from acdfrepro.model import ExBMDP
from acdfrepro.tabular.learner import as_observed, closure_learner, learn_log
from acdfrepro.trajectories import END, Trajectories

SCENARIOS = (
    "clean",
    "clock in the noise",
    "periodic, many episodes",
    "noise fixed in each episode",
    "1% wrong actions",
)
FRESH_SEEDS = range(2000, 2030)  # only lower seeds were looked at while the learner was written
CURVE_STEPS = tuple(25 * 2**doubling for doubling in range(10))


def random_model(states: int, actions: int, noise: NDArray, rng: np.random.Generator, period: int = 1) -> ExBMDP:
    """A random machine with exactly this period. It is minimal unless, by rare chance, it has a symmetry."""
    while True:
        table = catalog.random_table(states, actions, rng, period)
        if cyclic_classes(table).max() + 1 == period:
            return ExBMDP(table, noise)


def random_log(scenario: str, seed: int) -> tuple[ExBMDP, Trajectories]:
    """10-60 states, 2-4 actions, 10-1,000 noise values, and 3-30 rows for each observation and action."""
    rng = np.random.default_rng([seed, SCENARIOS.index(scenario)])
    states, actions = int(rng.integers(10, 61)), int(rng.integers(2, 5))
    noises, density = round(10 ** rng.uniform(1, 3)), 3 * 10 ** rng.uniform(0, 1)
    noise, period, episodes = catalog.random_chain(noises, rng), 1, 1
    if scenario == "clock in the noise":
        ticks = int(rng.integers(2, 7))
        noise = np.kron(catalog.cycle(ticks), catalog.random_chain(max(noises // ticks, 5), rng))
    elif scenario == "periodic, many episodes":
        period, episodes = int(rng.integers(2, 6)), 100
        states = period * max(states // period, -(-10 // period))
    elif scenario == "noise fixed in each episode":
        noise, episodes = np.kron(np.eye(5), catalog.random_chain(max(noises // 5, 5), rng)), 40
    elif scenario == "1% wrong actions":
        density = 100
    model = random_model(states, actions, noise, rng, period)
    data = model.sample(round(density * model.n_observations * actions / episodes), episodes=episodes, seed=seed)
    return model, mislogged(data, 0.01, rng) if scenario == "1% wrong actions" else data


def mislogged(data: Trajectories, rate: float, rng: np.random.Generator) -> Trajectories:
    """The same log, with this share of the actions replaced by other ones."""
    wrong = (rng.random(len(data)) < rate) & (data.actions != END)
    actions = np.where(
        wrong, (data.actions + rng.integers(1, data.n_actions, len(data))) % data.n_actions, data.actions
    )
    return Trajectories(
        data.observations, actions, observation_names=data.observation_names, action_names=data.action_names
    )


def as_logged(data: Trajectories) -> tuple[Trajectories, NDArray]:
    """The log without the names of observations that it lacks, and the model's number for each that it has."""
    seen, observations = np.unique(data.observations, return_inverse=True)
    return data.relabelled(observations), seen


def recovered(machine: Machine, true_states: NDArray) -> bool:
    """Whether every observation has its true state, up to relabelling."""
    return np.array_equal(canonical(machine.assignment), canonical(true_states))


def recovery(job: tuple[str, int]) -> dict:
    model, log = random_log(*job)
    data, seen = as_logged(log)
    machine = learn_log(data, None, 1, 0, False)
    assert machine.diagnosis
    true, firm = model.state_of[seen], ~np.isin(data.observation_names, machine.diagnosis.thin_observations)
    sizes = {
        "states": model.n_states,
        "actions": model.n_actions,
        "noise": len(model.exogenous),
        "rows": len(data),
    }
    return {
        **dict(zip(("scenario", "seed"), job, strict=True)),
        **sizes,
        "found": machine.n_states,
        "exact": recovered(machine, true),
        "exact_but_thin": np.array_equal(canonical(machine.assignment[firm]), canonical(true[firm])),
        "verdict": machine.diagnosis.verdict,
    }


def recovery_table(runner: Runner, seeds: Sequence[int] = FRESH_SEEDS) -> pd.DataFrame:
    return pd.DataFrame(runner.map(recovery, list(product(SCENARIOS, seeds)), "random logs"))


def learning_curves(runner: Runner, trials: int = 100, seed: int = 1000) -> pd.DataFrame:
    """Minimal encoders found from two runs of each length: by closure, and by the paper's methods at their best K."""
    grid = [family._replace(steps=tuple(steps for steps in CURVE_STEPS if steps > family.K)) for family in GRID]
    searched = reproduce_tabular(seed, trials, runner=runner, grid=grid)
    best = searched.groupby(["environment", "method", "steps"]).minimal.max().reset_index()
    jobs = [(family.environment, steps, range(seed, seed + trials)) for family in GRID for steps in CURVE_STEPS]
    ours = pd.DataFrame(runner.map(_closure_successes, jobs, "closure"), columns=best.columns)
    return pd.concat([ours, best], ignore_index=True).assign(trials=trials, seed=seed)


def _closure_successes(job: tuple[str, int, range]) -> tuple[str, str, int, int]:
    environment, steps, seeds = job
    model = catalog.get(environment)
    found = [closure_learner(as_observed(model.sample(steps, episodes=2, seed=seed)))[0].assignment for seed in seeds]
    return environment, "closure", steps, int(judge(np.array(found), model.state_of)[1].sum())


def recovery_digest(runs: pd.DataFrame) -> pd.DataFrame:
    """For each scenario, how often the machine was exact, and how often a wrong one was trusted."""
    trusted_wrong = ~runs.exact_but_thin & (runs.verdict != "doubtful")
    counts = {
        "logs": 1,
        "exact": runs.exact,
        "exact but for thin observations": runs.exact_but_thin,
        "doubtful": runs.verdict == "doubtful",
        "wrong and not doubtful": trusted_wrong,
    }
    return pd.DataFrame(counts).groupby(runs.scenario, sort=False).sum()

"""`deep.fit` at its defaults, with plain networks: ACDF, and then AC-State for as many steps."""

from typing import Any

import pandas as pd

from acdfrepro.deep.plain import CNN, mlp
from acdfrepro.experiments.benchmark import digest, score
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.pipeline.fitting import fit
from acdfrepro.worlds import plain

FRESH_SEEDS = range(7100, 7110)  # the training was tuned on seeds below 10, and on 6000-6002 and 7000-7002


def networks_table(runner: Runner) -> pd.DataFrame:
    jobs = [(world, seed) for world in plain.WORLDS for seed in FRESH_SEEDS]
    return pd.DataFrame([row for rows in runner.map(both_methods, jobs, "networks") for row in rows])


def both_methods(job: tuple[str, int]) -> list[dict[str, Any]]:
    world, seed = job
    task = plain.WORLDS[world](seed)
    name, network = ("CNN", CNN) if world in plain.SMALL_PICTURES else ("MLP", mlp)
    acdf = fit(network, task.data, "acdf", seed=seed, device="cpu")
    ac_state = fit(network, task.data, "ac-state", steps=acdf.evaluations[-1]["step"], seed=seed, device="cpu")
    return [
        {"world": world, "network": name, "method": run.settings.method, "seed": seed, "rows": len(task.data)}
        | score(run.machine, task)
        | {"steps": run.evaluations[-1]["step"], "cpu_seconds": round(run.cpu_seconds, 2)}
        for run in (acdf, ac_state)
    ]


def reproduce(runner: Runner) -> Outcome:
    runs = networks_table(runner)
    return Outcome((runs,), digest(runs, ["world", "method"]).reset_index())

"""The choice of columns: on our robots, on Atari's memory, and on a million rows."""

import tempfile
import time
from itertools import product
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
import polars as pl

from acdfrepro.core.labels import joint
from acdfrepro.core.machine import machine_of
from acdfrepro.core.trajectories import END
from acdfrepro.experiments.benchmark import digest, run_grid
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.pipeline.columns.ranking import rank_columns
from acdfrepro.pipeline.learning import learn
from acdfrepro.worlds import atari, robots
from acdfrepro.worlds.gym import collect

FRESH_SEEDS = range(3000, 3020)  # only lower seeds were looked at while the test was written
ATARI_STEPS, ATARI_SEEDS = 10_000, FRESH_SEEDS[:3]
LARGE_ROWS, LARGE_COLUMNS = 1_000_000, 128


def robots_table(runner: Runner) -> pd.DataFrame:
    return run_grid(None, product(robots.NAMES, FRESH_SEEDS), runner)


def atari_table(runner: Runner) -> pd.DataFrame:
    import ale_py  # noqa: F401  (a missing extra should fail before any work is done)

    return pd.DataFrame(runner.map(atari_row, list(product(atari.PLAYER_BYTES, ATARI_SEEDS)), "Atari"))


def atari_row(job: tuple[str, int]) -> dict[str, Any]:
    name, seed = job
    data = collect(atari.game(name), ATARI_STEPS, seed=seed)
    ranking, machine = rank_columns(data), learn(data, select_columns=True)
    selected, movable = np.array(ranking.columns, int), atari.movable_bytes(name, seed)
    position = joint(*(data.observations[:, byte].astype(int) for byte in (atari.PLAYER_BYTES[name] * 2)[:2]))
    assert machine.diagnosis
    return {
        "game": name,
        "seed": seed,
        "worst_player_rank": 1 + max(list(ranking.evidence).index(str(byte)) for byte in atari.PLAYER_BYTES[name]),
        "selected": len(selected),
        "unmovable": int(np.sum(~movable)),
        "unmovable_selected": int(np.sum(~movable[selected])),
        "position_predicted": 1 - machine_of(position, data).conflict_share,
        "states": machine.n_states,
        "verdict": machine.diagnosis.verdict,
        "findings": " ".join(found.code for found in machine.diagnosis.findings),
    }


def large_table() -> pd.DataFrame:
    """The CPU seconds of `rank_columns` on a robot with many sensors, from a file to the answer."""
    seed = FRESH_SEEDS[0]
    columns = robots.robot_table("goal-seeking", LARGE_ROWS, seed, sensors=LARGE_COLUMNS - 9)[0]
    table = pl.DataFrame(columns).with_columns(pl.col("action").replace(END, None))
    rank_columns(table.head(1000))  # compile
    rows = []
    with tempfile.TemporaryDirectory() as folder:
        for kind in ("parquet", "csv"):
            getattr(table, f"write_{kind}")(path := Path(folder, f"robot.{kind}"))
            started = time.process_time()
            ranking = rank_columns(path, progress=True)
            seconds, is_exact = time.process_time() - started, set(ranking.columns) == set(robots.CONTROLLED)
            rows.append((kind, seed, len(table), len(ranking.evidence), is_exact, round(seconds, 1)))
    return pd.DataFrame(rows, columns=["file", "seed", "rows", "columns", "exact", "cpu_seconds"])


def reproduce(runner: Runner) -> Outcome:
    games, robots = atari_table(runner), robots_table(runner)
    return Outcome((games, robots, large_table()), digest(robots).reset_index())

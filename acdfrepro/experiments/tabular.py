"""The tabular experiment of Appendix H: Figures 4, 13 and 14."""

from collections.abc import Sequence
from functools import lru_cache, partial
from typing import NamedTuple

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from threadpoolctl import threadpool_limits

from acdfrepro.core.base import METHODS, require, whole
from acdfrepro.core.compiled import announcing_compilation
from acdfrepro.experiments.registry import Outcome
from acdfrepro.experiments.runner import Runner
from acdfrepro.experiments.store import published
from acdfrepro.experiments.stream import count_walks, draw_walks
from acdfrepro.tabular.exact import LANES, search_every_K
from acdfrepro.worlds import catalog

KEYS = ["environment", "method", "K", "steps"]
MAX_TRIALS = 2000  # the walks of one setting are held at once; this keeps memory under 1 GB


class Family(NamedTuple):
    """One model's part of the grid. Every K up to the largest is tried on the same data."""

    environment: str
    K: int
    steps: tuple[int, ...]


GRID = (
    Family("prime-loop", 7, (200, 400, 800, 1600, 3200)),
    Family("double-prime-loop", 30, (1000, 2000, 4000, 8000, 16000)),
    Family("periodic", 4, (100, 200, 400, 800, 1600)),
    Family("control", 5, (100, 200, 400, 800, 1600)),
)


def reproduce_tabular(
    seed: int = 0,
    trials: int = 50,
    *,
    runner: Runner | None = None,
    grid: Sequence[Family] = GRID,
    as_written: bool = False,
) -> pd.DataFrame:
    """How many trials found a correct encoder, and a minimal one, for each model, method, K and data size.

    The defaults draw the paper's own random stream. `as_written` counts one pair fewer, as Appendix H.1
    says and the authors' script does not.
    """
    seed = whole(seed, "the seed")
    require(seed < 2**32, f"the seed must be from 0 to {2**32 - 1}")
    require(1 <= trials <= MAX_TRIALS, f"the number of trials must be from 1 to {MAX_TRIALS}")
    jobs = [(family, start) for family in grid for start in range(0, trials * len(family.steps), LANES)]
    with threadpool_limits(1):  # the jobs already fill the cores
        parts = (runner or Runner()).map(
            partial(_run_batch, seed, trials, as_written), jobs, "tabular search", threads=True
        )
    _walks.cache_clear()

    rows = []
    for family in grid:
        outcomes = np.concatenate([part for job, part in zip(jobs, parts, strict=True) if job[0] == family], axis=2)
        scores = outcomes.reshape(len(METHODS), family.K, len(family.steps), trials, 2).sum(axis=3)
        for method, k, size in np.ndindex(scores.shape[:3]):
            rows.append(
                (
                    family.environment,
                    METHODS[method],
                    k + 1,
                    family.steps[size],
                    trials,
                    *scores[method, k, size],
                )
            )
    return pd.DataFrame(rows, columns=[*KEYS, "trials", "correct", "minimal"])


@lru_cache(maxsize=3)
def _walks(environment: str, steps: int, trials: int, seed: int) -> list[tuple[NDArray, NDArray]]:
    return draw_walks(catalog.get(environment), steps, trials, seed)


def _run_batch(seed: int, trials: int, as_written: bool, job: tuple[Family, int]) -> NDArray:
    """outcomes[method, K - 1, data set, correct or minimal]. A batch spans data sizes, to fill its lanes."""
    (environment, K, sizes), start = job
    model = catalog.get(environment)
    size, trial = np.divmod(np.arange(trials * len(sizes))[start : start + LANES], trials)
    counts = [
        [
            count_walks(
                seen[trial[size == index]],
                taken[trial[size == index], : sizes[index] - as_written].copy(),
                model.n_observations,
                model.n_actions,
                K,
            )
            for seen, taken in _walks(environment, sizes[index], trials, seed)
        ]
        for index in np.unique(size)
    ]
    train, validation = (np.concatenate(part, axis=-1) for part in zip(*counts, strict=True))
    return np.stack(judge(search_every_K(train, validation), model.state_of), axis=-1)


def judge(encoders: NDArray, state_of: NDArray) -> tuple[NDArray, NDArray]:
    """The tables' own test: correct if no block mixes true states, minimal if it has no extra block too.

    It ignores determinism and periodic noise, so `theory.check_encoder` is the test to use elsewhere. On the four
    models of the tables, an encoder passes that just when it is minimal here.
    """
    together = encoders[..., :, None] == encoders[..., None, :]
    correct = ~np.any(together & (state_of[:, None] != state_of), axis=(-1, -2))
    return correct, correct & (encoders.max(axis=-1) == state_of.max())


def beside_paper(results: pd.DataFrame) -> pd.DataFrame:
    """One row for each published cell, with the `published` and the `computed` percentage."""
    ours = results.melt([*KEYS, "trials"], ["correct", "minimal"], var_name="measure", value_name="successes")
    cells = published("tabular").rename(columns={"percent": "published"}).merge(ours)
    return cells.assign(computed=100 * cells.successes / cells.trials)


def every_cell(cells: pd.DataFrame) -> pd.DataFrame:
    """`beside_paper`'s cells with the figure that prints each. The double loop's are in two, so they come twice."""
    double = cells.environment == "double-prime-loop"
    figures = np.select([cells.measure == "minimal", double], ["13 (minimal)", "14 (correct)"], "4 (correct)")
    repeated = published("figure4_double_loop").melt(["method", "K"], var_name="steps", value_name="published")
    repeated = repeated.astype({"steps": int}).merge(cells[double].drop(columns="published"))
    both = pd.concat([cells.assign(figure=figures), repeated.assign(figure="4 (correct)")], ignore_index=True)
    return both[[*KEYS, "figure", "published", "computed"]]


def differences(cells: pd.DataFrame) -> pd.DataFrame:
    """The published cells that are not ours. Where a whole row equals ours for another K, the `cause` says so."""
    ours = cells.query("measure == 'correct'").pivot(index=KEYS[:3], columns="steps", values="computed")
    found = []
    for (environment, method, _, _), row in every_cell(cells).groupby([*KEYS[:3], "figure"]):
        wrong = row[row.published != row.computed]
        candidates = ours.loc[(environment, method), row.steps]
        twins = candidates.index[(candidates == row.published.to_numpy()).all(axis=1)]
        found.append(wrong.assign(cause=f"the row is our K = {twins[0]}" if len(twins) == 1 else "a single cell"))
    return pd.concat(found).sort_values("cause", kind="stable", ignore_index=True)


def reproduce(runner: Runner, seed: int, trials: int) -> Outcome:
    with announcing_compilation():
        results = reproduce_tabular(seed, trials, runner=runner)
    return Outcome((results,), beside_paper(results))

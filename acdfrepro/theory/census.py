"""Every small two-action machine, and what both methods do on each. The paper has no such census."""

from collections.abc import Iterator
from itertools import permutations

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from acdfrepro.core.graphs import cyclic_classes, distances
from acdfrepro.core.model import ExBMDP
from acdfrepro.tabular.losses import forward_losses, inverse_losses
from acdfrepro.tabular.partitions import all_encoders
from acdfrepro.theory.bounds import paper_bound
from acdfrepro.theory.graph import girth, is_synchronising, largest_finite, witness_distances
from acdfrepro.theory.horizon import least_K
from acdfrepro.theory.population import TOLERANCE, Population
from acdfrepro.theory.validity import check_encoder

COLUMNS = ["transitions", "states", "D", "W", "period", "self_loop", "ac_state_K", "acdf_K", "E1", "F2"]
COLUMNS += ["girth", "synchronising"]


def machines(n: int) -> NDArray:
    """Every strongly connected table of n states and two actions, up to renaming states and swapping actions."""
    tables = np.array(list(_reachable_from_zero(n))).reshape(-1, n, 2)
    tables = tables[strongly_connected(tables)]
    place = n ** np.arange(2 * n)[::-1]
    least = np.full(len(tables), n ** (2 * n))
    for order in map(np.array, permutations(range(n))):
        renamed = np.argsort(order)[tables[:, order]]
        for variant in (renamed, renamed[:, :, ::-1]):
            least = np.minimum(least, variant.reshape(len(tables), -1) @ place)
    return tables[np.sort(np.unique(least, return_index=True)[1])]


def _reachable_from_zero(n: int, entries: tuple[int, ...] = ()) -> Iterator[tuple[int, ...]]:
    """Tables, flattened, whose states are numbered in the order that a breadth-first search meets them."""
    met = max(entries, default=0) + 1
    if len(entries) == 2 * n:
        yield entries
    elif len(entries) < 2 * met:
        for successor in range(min(met + 1, n)):
            yield from _reachable_from_zero(n, (*entries, successor))


def strongly_connected(tables: NDArray) -> NDArray:
    n = tables.shape[1]
    return np.linalg.matrix_power(np.eye(n)[tables].sum(axis=2) + np.eye(n), n).min(axis=(1, 2)) > 0


def sampled_machines(n: int, count: int, seed: int) -> NDArray:
    """Tables drawn uniformly from the strongly connected ones."""
    rng, kept = np.random.default_rng([seed, n]), np.empty((0, n, 2), int)
    while len(kept) < count:
        tables = rng.integers(n, size=(10 * count, n, 2))
        kept = np.concatenate([kept, tables[strongly_connected(tables)]])
    return kept[:count]


def ring_machines(count: int = 300, seed: int = 0) -> list[NDArray]:
    """Larger machines with long cycles, which uniformly random tables lack: rings with one to three jumps.

    A ring has 6 to 24 states. Every second machine is two copies of one, in which the first jump changes copies.
    """
    rng, tables = np.random.default_rng(seed), []
    for index in range(count):
        n = int(rng.integers(6, 25))
        table = np.column_stack([np.arange(1, n + 1) % n] * 2)
        jumps = rng.choice(n, rng.integers(1, 4), replace=False)
        table[jumps, 1] = (jumps + rng.integers(2, n // 2 + 1, len(jumps))) % n
        if index % 2:
            table = np.vstack([table, table + n])
            table[[jumps[0], jumps[0] + n], 1] = table[[jumps[0] + n, jumps[0]], 1]
        tables.append(table)
    return tables


def survey_by_enumeration(tables: NDArray) -> pd.DataFrame:
    """One row for each table, all of one size, from the losses of every encoder on all the tables at once."""
    n = tables.shape[1]
    populations, encoders = [Population(ExBMDP(table)) for table in tables], all_encoders(n)
    counts = np.stack([population.counts(n * n) for population in populations], axis=-1)
    inverse = np.array([inverse_losses(encoder, counts) for encoder in encoders])  # (encoder, k, table)
    minimises = (inverse - inverse[-1]).cumsum(axis=1) <= TOLERANCE
    deterministic = np.array([forward_losses(encoder, counts) for encoder in encoders]) <= TOLERANCE
    sizes = encoders.max(axis=1)[:, None]

    rows = []
    for index, (table, population) in enumerate(zip(tables, populations, strict=True)):
        valid = deterministic[:, index].copy()  # nothing else can be valid
        valid[valid] = [bool(check_encoder(population, encoder)) for encoder in encoders[valid]]
        ac_state = minimises[:, :, index]  # (encoder, K)
        acdf = ac_state & deterministic[:, index, None]
        row = graph_facts(table)
        row["F2"] = np.array_equal(acdf[:, max(row["W"], 1) - 1], valid)
        rows.append({**row, "ac_state_K": _first_K(ac_state, sizes, valid), "acdf_K": _first_K(acdf, sizes, valid)})
    return _frame(rows)


def _first_K(minimises: NDArray, sizes: NDArray, valid: NDArray) -> int | None:
    """The first K at which all the minimisers with the fewest states are valid, given `minimises[encoder, K - 1]`."""
    fewest = minimises & (sizes == np.where(minimises, sizes, sizes.max()).min(axis=0))
    works = ~np.any(fewest & ~valid[:, None], axis=0)
    return int(works.argmax()) + 1 if works.any() else None


def survey_by_search(tables: NDArray) -> pd.DataFrame:
    """The same by the exact search, for larger tables. `F2` then covers the smallest minimisers only."""
    rows = []
    for table in tables:
        population, row = Population(ExBMDP(table)), graph_facts(table)
        winners = population.minimisers("acdf", max(row["W"], 1))
        row["F2"] = all(check_encoder(population, encoder) for encoder in winners)
        rows.append({**row, "ac_state_K": least_K(population, "ac-state").K, "acdf_K": least_K(population, "acdf").K})
    return _frame(rows)


def graph_facts(table: NDArray) -> dict:
    steps, classes, apart = witness_distances(table), cyclic_classes(table), distances(table)
    D, W = largest_finite(apart), largest_finite(steps)
    theorem = paper_bound(D) >= W and np.array_equal(np.isinf(steps), classes[:, None] != classes)
    looped = bool(np.any(np.arange(len(table)) == table.T))
    shape = {"transitions": str(table.tolist()).replace(" ", ""), "states": len(table), "D": D, "W": W}
    cycles = {"period": classes.max() + 1, "girth": girth(table, apart), "self_loop": looped}
    return {**shape, **cycles, "synchronising": is_synchronising(table), "E1": theorem}


def _frame(rows: list[dict]) -> pd.DataFrame:
    return pd.DataFrame(rows, columns=COLUMNS).astype({"ac_state_K": float})


def kinds(census: pd.DataFrame) -> pd.DataFrame:
    """Which machines show each kind of trouble. A machine of one state has D = 0, and K is at least 1."""
    D = census.D.clip(lower=1)
    return pd.DataFrame(
        {
            "W > D": census.W > census.D,
            "AC-State fails at K = D": ~(census.ac_state_K <= D),
            "aperiodic, and AC-State fails at K = D": (census.ac_state_K > D) & (census.period == 1),
            "AC-State fails at every K": census.ac_state_K.isna(),
            "AC-State needs K > W": census.ac_state_K > census.W.clip(lower=1),
            "ACDF fails at K = D": census.acdf_K > D,
            "ACDF needs a smaller K": ~(census.ac_state_K <= census.acdf_K),
        }
    )

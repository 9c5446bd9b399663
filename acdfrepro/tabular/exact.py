"""The exact search: the best of all encoders for the count-based AC-State and ACDF losses."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

from acdfrepro.base import Method, require, require_method
from acdfrepro.machine import Machine
from acdfrepro.tabular._kernels import fill_tables
from acdfrepro.tabular.counts import count_pairs
from acdfrepro.tabular.losses import FLOOR, shares, surprise
from acdfrepro.tabular.partitions import Objectives, Tolerance, in_shares, members
from acdfrepro.trajectories import Trajectories

MAX_OBSERVATIONS = 14
MAX_CELLS = 4096  # actions times K
PAPER_TOLERANCE = Tolerance(relative=0.001)


def search(
    data: Trajectories,
    K: int,
    method: Method = "acdf",
    *,
    validation: Trajectories | None = None,
    seed: int = 0,
    workers: int | None = None,
) -> Machine:
    """Find the encoder with the fewest states whose loss is within 0.1% of the best of all encoders.

    Ties go to the lower loss, and then to the assignment that comes first in dictionary order.

    Args:
        data: Episodes over at most 14 distinct observations.
        K: The longest gap of the inverse loss.
        method: `acdf` or `ac-state`.
        validation: The episodes that score the classifiers. Without them, a random half of the steps of
            `data` fit the classifiers and the other half score them; a pair goes with its first step.
        seed: Decides that split.
        workers: Threads; by default one for each core. The result does not depend on it.
    """
    require_method(method)
    require(not data.has_frames, "the exact search needs observations that are labels, not arrays")
    require_searchable(data.n_observations)
    require(K >= 1, f"K must be at least 1, not {K}")
    require(K * data.n_actions <= MAX_CELLS, f"K times the number of actions is past the limit of {MAX_CELLS}")
    if validation is None:
        steps = np.random.default_rng(seed).permutation(data.pairs()[0])
        held_out = np.isin(np.arange(len(data)), steps[::2])
        train, test = count_pairs(data, K, ~held_out), count_pairs(data, K, held_out)
    else:
        train, test = count_pairs(data, K), _counts_as_in(data, validation, K)
    require(test[..., -1].any(), f"the episodes are too short to validate on pairs {K} steps apart; lower K")
    encoder = objective(method, train, test, workers).minimise(PAPER_TOLERANCE, workers)[0][0]
    return Machine.from_assignment(encoder, data)


def require_searchable(n: int) -> None:
    require(n <= MAX_OBSERVATIONS, f"the exact search takes at most {MAX_OBSERVATIONS} distinct observations, not {n:,}")


def objective(method: Method, train: NDArray, validation: NDArray, workers: int | None = None) -> Objectives:
    """One method's loss on one data set, with K the length of the counts' last axis."""
    both = objectives(train[..., None], validation[..., None], every_K=False, workers=workers)
    return next(losses for name, losses in both if name == method)


def objectives(
    train: NDArray, validation: NDArray, every_K: bool, workers: int | None = None
) -> Iterator[tuple[Method, Objectives]]:
    """Both methods' losses for counts of shape (x, y, action, k, data set), with lanes (K, data set).

    The second reuses the first one's memory, so finish with each before asking for the next.
    """
    n, _, actions, K, sets = train.shape
    require_searchable(n)
    kept = K if every_K else 1
    weight, member = shares(validation), members(n)
    tried, tested = (np.tensordot(member, counts[:, :, :, 0].sum(1), 1) for counts in (train, weight))

    outward = np.concatenate([train, weight], axis=2)[::-1, ::-1]
    flows = np.ascontiguousarray(np.stack([outward, outward.swapaxes(0, 1)], axis=3)).reshape(n, n, 2 * actions, -1)
    table, forward = np.empty((3**n // 2, kept, sets)), np.empty((3**n // 2, sets))
    lanes = table.reshape(len(table), -1)
    in_shares(lambda *share: fill_tables(flows, tried, FLOOR, lanes, forward, *share), n, workers)

    # No classifier beats the validation set's own frequencies, but for the mass that the floor adds.
    least = (weight * (surprise(weight, axis=2) - actions * FLOOR)).sum(axis=2)
    least = (least.cumsum(axis=2) / np.arange(1, K + 1)[:, None])[:, :, -kept:].reshape(n * n, -1)
    placed = 1 - member
    unavoidable = (1 - placed[:, :, None] * placed[:, None, :]).reshape(-1, n * n) @ least
    yield "ac-state", Objectives(lanes, np.empty((0, kept * sets)), unavoidable)

    table += forward[:, None]
    guessed = np.tile((tested * (tried == 0)).sum(axis=1), kept)
    yield "acdf", Objectives(lanes, guessed if guessed.any() else guessed[:0], unavoidable)


def _counts_as_in(data: Trajectories, validation: Trajectories, K: int) -> NDArray:
    """The validation counts, in the training data's numbering of observations and actions."""
    places = []
    for what in ("observation", "action"):
        known, used = getattr(data, f"{what}_names"), getattr(validation, f"{what}_names")
        for name in used:
            require(name in known, f"the validation data has the {what} {name!r}, which the training data lacks")
        places.append([known.index(name) for name in used])
    counts = np.zeros((data.n_observations, data.n_observations, data.n_actions, K))
    counts[np.ix_(places[0], *places)] = count_pairs(validation, K)
    return counts

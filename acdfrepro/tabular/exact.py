"""The exact search: the best of all encoders for the count-based AC-State and ACDF losses."""

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.base import METHODS, Method, require, require_method
from acdfrepro.core.machine import Machine
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.tabular.counts import count_pairs
from acdfrepro.tabular.losses import loss
from acdfrepro.tabular.partitions import Tolerance, require_searchable
from acdfrepro.tabular.tables import LossTables

MAX_CELLS = 4096  # actions times K; the time of a search grows in step with it
MAX_CELLS_PAST_14 = 256  # observations; past them, each action takes megabytes and each gap seconds
LANES = 64  # data sets searched at once: a whole number of vectors on any CPU
PAPER_TOLERANCE = Tolerance(relative=0.001)  # Appendix H.1's


def search(
    data: Trajectories,
    K: int,
    method: Method = "acdf",
    *,
    validation: Trajectories | None = None,
    seed: int = 0,
    workers: int | None = None,
    progress: bool = False,
) -> Machine:
    """Find the encoder with the fewest states whose loss is within 0.1% of the best of all encoders.

    Ties go to the lower loss, and then to the assignment that comes first in dictionary order.

    Args:
        data: Episodes over at most 16 distinct observations.
        K: The longest gap of the inverse loss.
        method: `acdf` or `ac-state`.
        validation: The episodes that score the classifiers. Without them, a random half of the steps of
            `data` fit the classifiers and the other half score them; a pair goes with its first step.
        seed: Decides that split.
        workers: Threads; by default one for each core. The result does not depend on it.
        progress: Whether to show progress on stderr, with an estimate of the time that is left.
    """
    require_method(method)
    require(not data.has_frames, "the exact search needs observations that are labels, not arrays")
    require_searchable(data.n_observations)
    require(K >= 1, f"K must be at least 1, not {K}")
    most = MAX_CELLS if data.n_observations <= 14 else MAX_CELLS_PAST_14
    require(K * data.n_actions <= most, f"K times the number of actions is past the limit of {most}")
    if validation is None:
        steps = np.random.default_rng(seed).permutation(data.pairs()[0])
        held_out = np.isin(np.arange(len(data)), steps[::2])
        train, test = count_pairs(data, K, ~held_out), count_pairs(data, K, held_out)
    else:
        train, test = count_pairs(data, K), _counts_as_in(data, validation, K)
    require(test[..., -1].any(), f"the episodes are too short to validate on pairs {K} steps apart; lower K")
    losses = LossTables(train[..., None], test[..., None], workers).at(K, method, progress)
    return Machine.from_assignment(losses.minimise(PAPER_TOLERANCE, workers).encoders[0], data)


def search_every_K(train: NDArray, validation: NDArray) -> NDArray:
    """What `search` finds, for counts (x, y, action, k, data set): encoders[method, K - 1, data set].

    Up to `LANES` data sets are searched at once in single precision, and close calls are settled in double.
    """
    n, _, _, K, sets = train.shape
    encoders = np.empty((len(METHODS), K, sets, n), np.int64)
    lanes = np.arange(LANES) % sets  # one width, so one compilation; spare lanes repeat others
    tables = LossTables(train.take(lanes, axis=-1), validation.take(lanes, axis=-1), dtype=np.float32)
    for k in range(K):
        tables.extend()
        least_inverse = None
        for index, method in enumerate(METHODS):
            losses = tables.acdf(least_inverse) if method == "acdf" else tables.ac_state()
            found, least_inverse, rivals = losses.minimise(PAPER_TOLERANCE)
            shortlist, owners = losses.listed(rivals)
            for lane in np.unique(owners[owners < sets]):
                counts = train[:, :, :, : k + 1, lane], validation[:, :, :, : k + 1, lane]
                exact = np.array([loss(encoder, method, *counts) for encoder in shortlist[owners == lane]])
                found[lane] = PAPER_TOLERANCE.choose(shortlist[owners == lane], exact)
            encoders[index, k] = found[:sets]
    return encoders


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

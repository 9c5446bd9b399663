"""Exact minimisation, over all partitions, of any loss that is a sum over blocks and pairs of blocks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor, wait
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple, TypeVar

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray
from scipy.special import stirling2
from tqdm import tqdm

from acdfrepro.core.base import require
from acdfrepro.tabular._kernels import TIE, layout, walk
from acdfrepro.tabular._lanes import Rows

MAX_OBSERVATIONS = 16  # the tables have 3^n / 2 rows, and a partition's labels must fit 64 bits
SINGLE_ROUNDING = 1e-6  # relative; over twice the error of a loss in single precision, which a test measures
SHARES = 17  # parts of a large search, for the threads; a prime deals the blocks evenly
BRIEFLY: dict[str, Any] = {"delay": 1, "leave": False}  # a progress bar that a quick search never shows
Result = TypeVar("Result")


@dataclass(frozen=True)
class Tolerance:
    """A loss counts as minimal if it is at most `best * (1 + relative) + absolute`."""

    relative: float = 0.0
    absolute: float = 0.0

    def limit(self, best: NDArray) -> NDArray:
        return best * (1 + self.relative) + self.absolute + TIE

    def choose(self, encoders: NDArray, losses: NDArray) -> NDArray:
        """The rule of `Losses.minimise`, on a short list that is in dictionary order."""
        sizes = np.where(losses <= self.limit(losses.min()), encoders.max(axis=1), np.inf)
        fewest = np.where(sizes == sizes.min(), losses, np.inf)
        return encoders[np.argmax(fewest <= fewest.min() + TIE)]


class Minimum(NamedTuple):
    encoders: NDArray  # for each lane, the chosen partition's labels
    least: NDArray  # the least loss of any partition
    rivals: NDArray  # (size, lane): ceilings on the partitions that rounding might have kept from being chosen


@dataclass(frozen=True)
class Losses:
    """Losses of partitions, one in each lane. `_kernels.walk` describes the arrays."""

    table: Rows
    unavoidable: Rows
    more: tuple[Rows, Rows] | None = None  # `added` and `guessed`
    progress: bool = False

    @property
    def n(self) -> int:
        return len(self.unavoidable.array).bit_length() - 1

    @property
    def rounding(self) -> float:
        return 0.0 if self.table.array.dtype == np.float64 else SINGLE_ROUNDING

    def minimise(self, tolerance: Tolerance, workers: int | None = None, at_most: int = MAX_OBSERVATIONS) -> Minimum:
        """Choose a partition of `at_most` so many blocks for each lane.

        Of the partitions within the tolerance, the choice has the fewest blocks, then the least loss, and
        then the labels that come first in dictionary order.
        """
        # A little past the tolerance, for the close calls below and for sums that are taken in another order.
        reach = (1 + tolerance.relative) * (1 + 5 * self.rounding + TIE), tolerance.absolute + 3 * TIE
        ceiling = reach[0] * self._finest() + reach[1] if at_most >= self.n else np.inf
        results = self._walk(np.where(np.arange(self.n + 1)[:, None] <= at_most, ceiling, -np.inf), reach, workers)
        losses, seconds, codes = (np.array([result[part] for result in results]) for part in range(3))
        best = losses.min(axis=0)  # (size, lane)
        least, lanes = best.min(axis=0), np.arange(best.shape[1])
        limit = tolerance.limit(least)
        size = np.argmax(best <= limit, axis=0)
        chosen = best[size, lanes]
        winners = np.where(losses[:, size, lanes] <= chosen + TIE, codes[:, size, lanes], 1 << 62).min(axis=0)

        # Rounding matters where the chosen partition has a close second, or a size is near the limit.
        near = np.concatenate([losses, seconds])[:, size, lanes] < chosen * (1 + self.rounding)
        borderline = np.any(abs(best - limit) < 3 * self.rounding * limit - TIE, axis=0)
        in_doubt = borderline | (near.sum(axis=0) > 1) & (np.arange(len(best))[:, None] <= size)
        rivals = np.where(borderline, np.minimum(np.minimum.accumulate(best), limit * (1 + 3 * self.rounding)), chosen)
        return Minimum(self._labels(winners), least, np.where(in_doubt, rivals * (1 + self.rounding), -np.inf))

    def minimisers(self, tolerance: Tolerance, workers: int | None = None) -> NDArray:
        """For a single lane, all the partitions that are within the tolerance and have the fewest blocks."""
        chosen, least, _ = self.minimise(tolerance, workers)
        fewest = np.arange(self.n + 1)[:, None] <= chosen.max() + 1
        return self.listed(np.where(fewest, tolerance.limit(least), -np.inf), workers)[0]

    def listed(self, ceilings: NDArray, workers: int | None = None) -> tuple[NDArray, NDArray]:
        """Each partition with a loss of at most `ceilings[size, lane]`, in dictionary order, and its lane.

        The ceilings must not rise with the size.
        """
        results = self._walk(ceilings, None, workers) if np.any(ceilings > -np.inf) else []
        found = sorted({pair for result in results for pair in result[3]})
        codes, lanes = np.array(found, np.int64).reshape(-1, 2).T
        return self._labels(codes), lanes

    def _finest(self) -> NDArray:
        """The loss with each observation in its own block: a first bar, so that the walk cuts branches at once."""
        singles, first_row = 1 << np.arange(self.n), layout(self.n).first_row
        rows = [first_row[block] + other for block in singles for other in (0, *singles[singles < block])]
        loss = self.table.array[rows].sum(axis=0, dtype=float)
        if self.more:
            added, guessed = self.more
            loss += added.array[rows].sum(axis=0, dtype=float)
            loss += np.log(self.n) * guessed.array[singles].sum(axis=0, dtype=float)
        return loss

    def _walk(self, ceilings: NDArray, reach: tuple[float, float] | None, workers: int | None) -> list[tuple]:
        """Without a `reach`, list all that is under the ceilings."""
        n, more = self.n, self.more or (self.table, self.table)
        costs = self.table, self.unavoidable, bool(self.more), *more, layout(n)
        rule = self.rounding, reach or (1.0, 0.0), reach is None
        reached = np.full(SHARES, (1 << n) - 1)

        def one_share(share: int, shares: int) -> tuple:
            price, paid, bar = (
                self.table.new(2 << n),
                self.table.new(n + 1),
                self.table.new(n + 1, values=ceilings),
            )
            found = walk(*costs, price, paid, bar, paid.array, bar.array, *rule, reached, share, shares)
            reached[share] = 0  # past the last block
            return found

        if not self.progress:
            return in_shares(one_share, n, workers)
        passed = _partitions_before(n)
        with tqdm(total=passed[0], desc="searching", unit=" encoders", unit_scale=True, smoothing=0, **BRIEFLY) as bar:
            return in_shares(one_share, n, workers, lambda: bar.update(passed[reached].mean() - bar.n))

    def _labels(self, codes: NDArray) -> NDArray:
        return codes[:, None] >> 4 * np.arange(self.n)[::-1] & 15


def require_searchable(n: int) -> None:
    require(
        n <= MAX_OBSERVATIONS,
        f"the exact search takes at most {MAX_OBSERVATIONS} distinct observations, not {n:,}",
    )


def in_shares(
    work: Callable[[int, int], Result], n: int, workers: int | None, meanwhile: Callable[[], object] = lambda: None
) -> list[Result]:
    """Call `work(share, shares)` on threads. The split depends on n alone, never on the worker count."""
    if n <= 10:  # threads would cost more than they save
        return [work(0, 1)]
    pool = ThreadPoolExecutor(workers or cpu_count())
    try:
        futures = [pool.submit(work, share, SHARES) for share in range(SHARES)]
        while wait(futures, timeout=0.5).not_done:
            meanwhile()
        return [future.result() for future in futures]
    finally:
        pool.shutdown(cancel_futures=True)  # so that Ctrl-C waits only for the shares that have begun


def _partitions_before(n: int) -> NDArray:
    """For each first block, how many partitions the walk has passed when it takes that block."""
    bell = np.array([stirling2(size, np.arange(size + 1)).sum() for size in range(n + 1)])
    is_first = np.arange(1 << n) >= 1 << n >> 1
    following = is_first * bell[n - layout(n).sizes]
    return following.sum() - following.cumsum()


def members(n: int) -> NDArray:
    """members[block, x] is 1 if the block holds observation x."""
    return (np.arange(1 << n)[:, None] >> np.arange(n)[::-1] & 1).astype(float)


@cache
def all_encoders(n: int) -> NDArray:
    """Every partition of n observations, as labels in dictionary order."""
    rows: list[list[int]] = [[0]]
    for _ in range(n - 1):
        rows = [[*row, label] for row in rows for label in range(max(row) + 2)]
    return np.array(rows)


def cheapest(n: int, cost: Callable[[NDArray, NDArray], NDArray], at_most: int) -> NDArray:
    """The partition into `at_most` so many blocks that minimises a sum over all ordered pairs of its blocks.

    `cost` takes two arrays of blocks, as rows of `members(n)`, and must not be negative.
    """
    blocks = np.arange(1 << n)
    larger, smaller = np.nonzero((blocks[:, None] & blocks == 0) & (blocks[:, None] > blocks))  # the table's order
    other = np.where(smaller, smaller, larger)
    table = Rows(len(larger), 1, dtype=float)
    table.array[:, 0] = cost(larger, other) + (smaller > 0) * cost(other, larger)
    return Losses(table, table.new(1 << n)).minimise(Tolerance(), at_most=at_most).encoders[0]

"""Exact minimisation, over all partitions, of any loss that is a sum over blocks and pairs of blocks."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import TypeVar

import numpy as np
from joblib import cpu_count
from numpy.typing import NDArray

from acdfrepro.tabular._kernels import TIE, layout, walk

Result = TypeVar("Result")


@dataclass(frozen=True)
class Tolerance:
    """A loss counts as minimal if it is at most `best * (1 + relative) + absolute`."""

    relative: float = 0.0
    absolute: float = 0.0

    def limit(self, best: NDArray) -> NDArray:
        return best * (1 + self.relative) + self.absolute + TIE


@dataclass(frozen=True)
class Objectives:
    """Losses of partitions, one in each lane. `_kernels.walk` describes the arrays."""

    table: NDArray
    guessed: NDArray
    unavoidable: NDArray

    @property
    def n(self) -> int:
        return len(self.unavoidable).bit_length() - 1

    def minimise(self, tolerance: Tolerance, workers: int | None = None) -> tuple[NDArray, NDArray]:
        """For each lane, the chosen partition's labels, and the least loss of any partition.

        Of the partitions within the tolerance, the choice has the fewest blocks, then the least loss, and
        then the labels that come first in dictionary order.
        """
        results = self._walk(np.full(self.table.shape[1], np.inf), tolerance, 0, workers)
        losses, codes = (np.array([result[part] for result in results]) for part in (0, 1))  # (share, size, lane)
        best = losses.min(axis=0)
        winners = np.where(losses <= best + TIE, codes, np.iinfo(np.int64).max).min(axis=0)
        least = best.min(axis=0)
        size = np.argmax(best <= tolerance.limit(least), axis=0)
        return self._labels(winners[size, np.arange(len(size))]), least

    def minimisers(self, tolerance: Tolerance, workers: int | None = None) -> NDArray:
        """All of the first lane's partitions that are within the tolerance and have the fewest blocks."""
        chosen, least = self.minimise(tolerance, workers)
        results = self._walk(tolerance.limit(least), tolerance, int(chosen[0].max()) + 1, workers)
        return self._labels(np.unique([code for result in results for code in result[2]]))

    def _walk(self, ceiling: NDArray, tolerance: Tolerance, size: int, workers: int | None) -> list[tuple]:
        arrays = (self.table, self.guessed, self.unavoidable, ceiling)
        return in_shares(
            lambda *share: walk(*arrays, tolerance.relative, tolerance.absolute, size, *share), self.n, workers
        )

    def _labels(self, codes: NDArray) -> NDArray:
        return codes[:, None] >> 4 * np.arange(self.n)[::-1] & 15


def in_shares(work: Callable[[int, int], Result], n: int, workers: int | None) -> list[Result]:
    """Call `work(share, shares)` on threads. The split depends on n alone, never on the worker count."""
    shares = 1 if n <= 10 else 31 if n <= 12 else 61
    if shares == 1:
        return [work(0, 1)]
    with ThreadPoolExecutor(workers or cpu_count()) as pool:
        return list(pool.map(work, range(shares), [shares] * shares))


def members(n: int) -> NDArray:
    """members[block, x] is 1 if the block holds observation x."""
    return (np.arange(1 << n)[:, None] >> np.arange(n)[::-1] & 1).astype(float)


def table_rows(n: int) -> tuple[NDArray, NDArray]:
    """The two blocks of each row of a table; the second is 0 in a block's own row."""
    major, minor = layout(n)
    blocks = np.arange(1 << n)
    larger, smaller = np.nonzero((blocks[:, None] & blocks == 0) & (blocks[:, None] > blocks))
    order = np.argsort(major[larger] + minor[smaller])
    return larger[order], smaller[order]

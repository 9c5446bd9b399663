"""Both losses as tables of costs over pairs of blocks, which is the form that the search needs."""

from dataclasses import replace

import numpy as np
from numpy.typing import DTypeLike, NDArray
from tqdm import tqdm

from acdfrepro.tabular._kernels import fill, layout
from acdfrepro.tabular._lanes import Rows
from acdfrepro.tabular.losses import FLOOR, shares, surprise
from acdfrepro.tabular.partitions import BRIEFLY, SINGLE_ROUNDING, Losses, in_shares, members, require_searchable


class LossTables:
    """The tables for counts of shape (x, y, action, k, data set), with one data set in each lane.

    K starts at 0. Each `extend` raises it by one, in place, so memory does not grow with K.
    """

    def __init__(
        self, train: NDArray, validation: NDArray, workers: int | None = None, dtype: DTypeLike = float
    ) -> None:
        self.n, _, self.actions, _, self.lanes = train.shape
        require_searchable(self.n)
        self.K, self.workers = 0, workers
        weight, member = shares(validation), members(self.n)
        outward = np.stack([train, weight], axis=2, dtype=dtype)[::-1, ::-1]
        self._flows = np.stack([outward, outward.swapaxes(0, 1)], axis=2)  # (x, y, direction, kind, a, k, lane)
        self._inverse, self._forward = (Rows(3**self.n // 2, self.lanes, dtype=dtype) for _ in range(2))

        tried, tested = (np.tensordot(member, counts[:, :, :, 0].sum(1), 1) for counts in (train, weight))
        self._tried = self._rows(tried)
        self._fill(self._forward)
        self._guessed = self._rows((tested * (tried == 0)).sum(axis=1))
        # No classifier beats the validation set's own frequencies, but for the mass that the floor adds.
        slack = self.actions * FLOOR * np.any((train == 0) & (validation > 0))
        entropy = (weight * (surprise(weight, axis=2) - slack)).sum(axis=2)
        self._entropy = entropy.cumsum(axis=2) / np.arange(1, train.shape[3] + 1)[:, None]
        placed = (1 - member).astype(dtype)
        self._touching = 1 - placed[:, :, None] * placed[:, None, :]  # (block, x, y)

    def extend(self) -> None:
        self._fill(self._inverse)
        self.K += 1

    def ac_state(self) -> Losses:
        entropy = self._entropy[:, :, self.K - 1].astype(self._touching.dtype)
        return Losses(self._inverse, self._rows(np.tensordot(self._touching, entropy)))

    def acdf(self, least_inverse: NDArray | None = None) -> Losses:
        """The forward loss alone rules out nearly every encoder, so it leads and the inverse loss is added last.

        AC-State's least loss, if it is known, rules out more.
        """
        entropy = self._entropy[:, :, self.K - 1].sum(axis=(0, 1))
        least = entropy if least_inverse is None else least_inverse * (1 - 3 * SINGLE_ROUNDING)
        return Losses(self._forward, self._forward.new(1 << self.n, values=least), (self._inverse, self._guessed))

    def at(self, K: int, method: str, progress: bool = False) -> Losses:
        """A method's loss, after extending the tables up to K."""
        for _ in tqdm(range(self.K, K), "tabulating the loss", unit="gap", disable=not progress, **BRIEFLY):
            self.extend()
        return replace(self.acdf() if method == "acdf" else self.ac_state(), progress=progress)

    def _rows(self, values: NDArray) -> Rows:
        return self._inverse.new(*values.shape[:-1], values=values)

    def _fill(self, table: Rows) -> None:
        inputs = (
            table,
            1 / (self.K + 1),
            self._rows(self._flows[..., self.K, :]),
            table is self._forward,
            self._tried,
            FLOOR,
            self.n,
            layout(self.n),
            self.actions,
        )
        scratch = (self.n + 1, 4 * self.actions)
        in_shares(
            lambda *share: fill(*inputs, table.new(self.n, *scratch), table.new(*scratch), *share),
            self.n,
            self.workers,
        )

"""Does a later value tell which action was taken, once some context is known?

Steps with the same context and the same first value form a *group*, and those of a group with the same later value
form a *cell*. If the actions do not move the column, every cell has its group's mix of actions p. If they do, some
share π of the cells have mixes of their own, drawn from Dirichlet(α p). The evidence is the log of the Bayes factor,
at the best of a few π and α.
"""

from math import exp, lgamma, log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.compiled import compiled
from acdfrepro.core.trajectories import Trajectories

CONCENTRATIONS = (0.5, 8.0, 128.0)  # α for each action: a cell may settle the action, lean to one, or barely lean
SHARES = (1.0, 0.1, 0.01)  # π
_FEW = 24  # steps; for a smaller cell a product is quicker than the gamma function
_LARGE = 200.0  # nats; products are kept within this, and past it the 1 - π no longer matters


class Steps(NamedTuple):
    """Pairs of rows some steps apart, sorted by their context."""

    first: NDArray
    last: NDArray
    actions: NDArray
    bounds: NDArray  # where each context's pairs start and end

    @classmethod
    def of(cls, data: Trajectories, first: NDArray, last: NDArray, context: NDArray) -> "Steps":
        order = np.argsort(context, kind="stable")
        bounds = np.flatnonzero(np.diff(context[order], prepend=-1, append=-1))
        return cls(first[order], last[order], data.actions[first[order]].astype(np.uint8), bounds)

    def moves(self, codes: NDArray) -> float:
        """The evidence that the action at the first row changes a column at the last."""
        return self._of(codes[self.first], codes[self.last])

    def foretells(self, codes: NDArray) -> float:
        """The evidence that the action depends on a column at the first row."""
        return self._of(np.zeros(len(self.first), np.uint8), codes[self.first])

    def _of(self, before: NDArray, after: NDArray) -> float:
        return float(_evidence(self.bounds, before, after, self.actions)) if len(before) else 0.0


@compiled
def _evidence(bounds: NDArray, before: NDArray, after: NDArray, actions: NDArray) -> float:
    kinds, values = int(actions.max()) + 1, int(max(before.max(), after.max())) + 1
    in_cell, cell_size = np.zeros((values, values, kinds), np.int32), np.zeros((values, values), np.int32)
    in_group, group_size = np.zeros((values, kinds), np.int32), np.zeros(values, np.int32)
    # The Bayes factor for each α and π is `products * exp(logs)`, which saves a logarithm for every cell.
    products, logs = np.ones((len(CONCENTRATIONS), len(SHARES))), np.zeros((len(CONCENTRATIONS), len(SHARES)))
    for context in range(len(bounds) - 1):
        rows = range(bounds[context], bounds[context + 1])
        for row in rows:
            in_cell[before[row], after[row], actions[row]] += 1
            cell_size[before[row], after[row]] += 1
            in_group[before[row], actions[row]] += 1
            group_size[before[row]] += 1
        for row in rows:
            group, value = before[row], after[row]
            size = cell_size[group, value]
            if 1 < size < group_size[group]:  # one step, or the whole group, says nothing
                for a, concentration in enumerate(CONCENTRATIONS):
                    factor, beyond = _factor(in_cell[group, value], in_group[group], size, concentration * kinds)
                    for s, share in enumerate(SHARES):
                        products[a, s] *= 1 - share + share * factor
                        logs[a, s] += beyond if beyond > 0 or share == 1 else 0
                        if not exp(-_LARGE) < products[a, s] < exp(_LARGE):
                            logs[a, s] += log(products[a, s])
                            products[a, s] = 1
            cell_size[group, value] = 0
        for row in rows:
            in_cell[before[row], after[row], actions[row]] = 0
            in_group[before[row], actions[row]] = group_size[before[row]] = 0
    return (logs + np.log(products)).max()


@compiled
def _factor(counts: NDArray, usual: NDArray, size: int, weight: float) -> tuple[float, float]:
    """One cell's Bayes factor, as a number within e to the `_LARGE` either way, and the nats beyond that."""
    steps = usual.sum()
    if size < _FEW:
        above, below, drawn = 1.0, 1.0, 0
        for action in range(len(counts)):
            for alike in range(counts[action]):
                above *= alike * steps / usual[action] + weight
                below *= drawn + weight
                drawn += 1
        return above / below, 0.0
    nats = lgamma(weight) - lgamma(weight + size)
    for action in range(len(counts)):
        if counts[action]:
            share = usual[action] / steps
            nats += lgamma(counts[action] + weight * share) - lgamma(weight * share) - counts[action] * log(share)
    within = min(max(nats, -_LARGE), _LARGE)
    return exp(within), nats - within

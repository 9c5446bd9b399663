"""Does a later value tell which action was taken, once some context is known?

Steps with the same context and the same first value form a *group*, and those of a group with the same later value
form a *cell*. If the actions do not move the column, every cell has its group's mix of actions p. If they do, some
share π of the cells have mixes of their own, drawn from Dirichlet(α p). The evidence is the log of the Bayes factor,
at the best of a few π and α.

A flag that seldom changes has too few steps in each cell. So its changes are also tested together, over all contexts,
for each kind of change having one action that makes it.
"""

from math import log
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.compiled import compiled
from acdfrepro.core.labels import joint
from acdfrepro.core.trajectories import Trajectories

CONCENTRATIONS = (0.5, 8.0, 128.0)  # α for each action: a cell may settle the action, lean to one, or barely lean
SHARES = (1.0, 0.1, 0.01)  # π
SELDOM = 0.01  # of the steps; a column that changes more often has enough in each cell
OTHER_CAUSES = 0.05  # the share of such changes that may come with any action
_LARGE = 1e100  # a product is kept within this either way, and what is beyond it is kept in nats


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
        before, after = codes.take(self.first), codes.take(self.last)
        is_flag = 0 < np.count_nonzero(before != after) < SELDOM * len(before)
        return max(self._of(before, after), self._switched(before, after) if is_flag else -np.inf)

    def _switched(self, before: NDArray, after: NDArray) -> float:
        changes = np.flatnonzero(before != after)
        kinds, taken = int(self.actions.max()) + 1, self.actions[changes]
        group = np.repeat(np.arange(len(self.bounds) - 1), np.diff(self.bounds)) * (int(before.max()) + 1) + before
        move = group * kinds + self.actions
        usual = _occurrences(move, changes) / _occurrences(group, changes)
        change = joint(before[changes].astype(int), after[changes].astype(int))
        nats = np.outer(np.bincount(change), np.full(kinds, log(OTHER_CAUSES)))
        np.add.at(nats, (change, taken), np.log1p((1 / OTHER_CAUSES - 1) / usual))
        return float(np.sum(np.logaddexp(0, np.logaddexp.reduce(nats, axis=1) - log(kinds)) - log(2)))

    def predicts(self, codes: NDArray) -> float:
        """The evidence that the action depends on a column at the first row."""
        return self._of(np.zeros(len(self.first), np.uint8), codes[self.first])

    def _of(self, before: NDArray, after: NDArray) -> float:
        return float(_evidence(self.bounds, before, after, self.actions)) if len(before) else 0.0


def _occurrences(keys: NDArray, rows: NDArray) -> NDArray:
    """How often the key of each of these rows occurs in all."""
    wanted, places = np.unique(keys[rows], return_inverse=True)
    return np.bincount(wanted.searchsorted(keys[np.isin(keys, wanted)]))[places]


@compiled
def _evidence(bounds: NDArray, before: NDArray, after: NDArray, actions: NDArray) -> float:
    kinds, values = int(actions.max()) + 1, int(max(before.max(), after.max())) + 1
    in_cell, is_open = np.zeros((values * values, kinds), np.int32), np.zeros(values * values, np.bool_)
    in_group, cells = np.zeros((values, kinds), np.int32), np.empty(values * values, np.int64)
    # The Bayes factor for each α and π is `products * exp(logs)`, which saves a logarithm for every cell.
    products, logs = np.ones((len(CONCENTRATIONS), len(SHARES))), np.zeros((len(CONCENTRATIONS), len(SHARES)))
    for context in range(len(bounds) - 1):
        opened = 0
        for row in range(bounds[context], bounds[context + 1]):
            cell = before[row] * values + after[row]
            in_cell[cell, actions[row]] += 1
            in_group[before[row], actions[row]] += 1
            if not is_open[cell]:
                is_open[cell], cells[opened], opened = True, cell, opened + 1
        for cell in cells[:opened]:
            group, size, steps = cell // values, 0, 0
            for action in range(kinds):
                size, steps = size + in_cell[cell, action], steps + in_group[group, action]
            if not 1 < size < steps:  # one step, or the whole group, says nothing
                continue
            for a, concentration in enumerate(CONCENTRATIONS):
                # Draw the cell's actions one by one, from a Pólya urn and from the group's mix.
                weight, drawn, urn, mix, beyond = concentration * kinds, 0, 1.0, 1.0, 0.0
                for action in range(kinds):
                    rarity = steps / max(in_group[group, action], 1)
                    for alike in range(in_cell[cell, action]):
                        urn, mix, drawn = urn * (weight + alike * rarity), mix * (weight + drawn), drawn + 1
                        if max(urn, mix) > _LARGE:
                            urn, mix = urn / mix, 1.0
                            if not 1 / _LARGE < urn < _LARGE**0.5:
                                urn, beyond = 1.0, beyond + log(urn)
                factor = urn / mix
                if beyond:
                    beyond += log(factor)
                    factor = min(max(np.exp(beyond), 1 / _LARGE), _LARGE)
                    beyond -= log(factor)
                for s, share in enumerate(SHARES):
                    products[a, s] *= 1 - share + share * factor
                    logs[a, s] += beyond if beyond > 0 or share == 1 else 0
                    if not 1 / _LARGE < products[a, s] < _LARGE:
                        logs[a, s] += log(products[a, s])
                        products[a, s] = 1
        for cell in cells[:opened]:
            is_open[cell] = False
            for action in range(kinds):
                in_cell[cell, action] = in_group[cell // values, action] = 0
    return (logs + np.log(products)).max()

"""Trying a merge: follow it through a table, count what speaks for it, and undo it."""

from collections import deque
from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.machine import UNSEEN, Machine
from acdfrepro.core.statistics import CHANCES, MIN_EVIDENCE

MIN_AGREEMENTS = MIN_EVIDENCE / np.log(2)  # if each would come about by chance half of the time
TERMINAL = -2  # in place of UNSEEN, for a state that is known to have no successor


@dataclass
class Merge:
    """The joins that one merge implies. Each is a state, the state that absorbed it, and that one's row before."""

    joins: list[tuple[int, int, list[int]]] = field(default_factory=list)
    agreements: int = 0  # successors that could have differed, and were already one state
    gaps: list[int] = field(default_factory=list)  # a state, for each action that only its partner had tried

    def is_supported(self, gaps: int) -> bool:
        """A merge that fills no gap is a symmetry of the table. One that does needs agreements to match."""
        return self.agreements >= min(MIN_AGREEMENTS, gaps)


class Quotient:
    """A partition of a table's states. Two of one phase may never meet, nor a terminal one and one that goes on.

    A phase of -1 is none.
    """

    def __init__(self, table: NDArray, phase: NDArray, terminal: NDArray) -> None:
        table = table.copy()
        table[terminal[np.all(table[terminal] == UNSEEN, axis=1)]] = TERMINAL
        self.parent: dict[int, int] = {}
        self.successors: list[list[int]] = table.tolist()
        self.phases = [{value} - {-1} for value in phase.tolist()]
        self.effort = 0

    def root(self, state: int) -> int:
        while state in self.parent:
            state = self.parent[state]
        return state

    def merge(self, one: int, other: int) -> Merge | None:
        """Follow a merge through; or, if it joins two states that must stay apart, change nothing."""
        merge, pending = Merge(), deque([(one, other, False)])
        while pending:
            self.effort += 1
            one, other, is_telling = pending.popleft()
            small, large = self.root(one), self.root(other)
            if small == large:
                merge.agreements += is_telling
                continue
            if len(self.phases[small]) > len(self.phases[large]):
                small, large = large, small
            kept, gone = self.successors[large], self.successors[small]
            is_end_and_not = TERMINAL in (kept[0], gone[0]) and max(kept + gone) >= 0
            if is_end_and_not or not self.phases[small].isdisjoint(self.phases[large]):
                self.undo(merge)
                return None
            merge.joins.append((small, large, kept))
            self.parent[small] = large
            self.phases[large] |= self.phases[small]
            self.successors[large] = row = kept.copy()
            branches = len(set(kept) - {UNSEEN}) > 1  # or else one agreement would count for each action
            for action, (first, second) in enumerate(zip(kept, gone, strict=True)):
                if first >= 0 and second >= 0:
                    pending.append((first, second, branches))
                elif first >= 0 or second >= 0:
                    merge.gaps.append(large if first < 0 else small)
                if first == UNSEEN:
                    row[action] = second
        return merge

    def undo(self, merge: Merge) -> None:
        for small, large, successors in reversed(merge.joins):
            del self.parent[small]
            self.phases[large] -= self.phases[small]
            self.successors[large] = successors


def is_busy(machine: Machine) -> NDArray:
    """Whether each state is entered so often that a uniform policy would have taken each action in it."""
    return machine.entries >= CHANCES * len(machine.action_names)

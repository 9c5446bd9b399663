"""Putting a machine that looks complete to fresh steps, which its learner has never seen."""

from collections import deque

import numpy as np

from acdfrepro.core.encoder import UNKNOWN
from acdfrepro.core.machine import MAX_CONFLICTS, MAX_MISREAD
from acdfrepro.pipeline.exploring.policy import BLAMED, CountPolicy

MIN_STEPS = 500  # that must go as predicted, over all the moves; and each move must do so twice
STARTS = 30  # resets that must land in a known state; they would miss a start with a chance of 1/10 one time in 24
FORGIVEN = 2  # surprises, beyond the share that misread frames explain


def is_ready(policy: CountPolicy) -> bool:
    """Whether each move was tried, and few steps conflict, unless the moves slip."""
    return not policy.has_untried and (_slips(policy) or policy.machine.conflict_share < MAX_CONFLICTS)


def _slips(policy: CountPolicy) -> bool:
    return policy.machine.encoder is None and policy.machine.conflict_share > 2 * MAX_MISREAD


class Validation:
    """Takes over a policy, and sends it to each move until that has enough credit. A surprise takes some back."""

    def __init__(self, policy: CountPolicy) -> None:
        self.policy, self.slips, self.moves = policy, _slips(policy), policy.wanted.copy()
        self.needed = max(2, MIN_STEPS // self.moves.sum())
        self.credit, self.steps, self.surprises = np.zeros(self.moves.shape, int), 0, 0
        self.patience = 10 * self.needed * int(self.moves.sum())
        self.starts_left = STARTS if policy.resets else 0
        self._outcomes = set(map(tuple, policy.machine.edges[:, :3].tolist()))
        self._recent: deque[tuple[int, int]] = deque(maxlen=BLAMED)
        self._is_refuted = False  # by one move that is followed by surprises again and again
        policy.tries[:] = policy.surprise[:] = 0
        # An encoder reads all new states as one, so a path of them under one action looks like staying put.
        policy.repeats = self.needed if policy.machine.encoder else 1

    def started(self, state: int) -> None:
        self._recent.clear()
        self.starts_left -= state != UNKNOWN
        self.surprises += state == UNKNOWN

    def stepped(self, state: int, action: int, successor: int) -> None:
        if UNKNOWN in (state, successor):
            self.surprises += successor == UNKNOWN
            return
        self.steps += 1
        self._recent.append((state, action))
        table = self.policy.machine.transitions
        if (state, action, successor) in self._outcomes if self.slips else table[state, action] == successor:
            self.credit[state, action] += 1
        else:
            self.surprises += 1
            for move in self._recent:
                self.credit[move] = min(self.credit[move], self.needed) - self.needed
            self._is_refuted |= self.credit.min() < -FORGIVEN * self.needed
        self.policy.wanted = self.moves & (self.credit < self.needed)

    @property
    def has_failed(self) -> bool:
        return self._is_refuted or self.surprises > FORGIVEN + 2 * MAX_MISREAD * self.steps

    @property
    def has_passed(self) -> bool:
        return self.starts_left <= 0 and not self.policy.wanted.any() and not self.has_failed

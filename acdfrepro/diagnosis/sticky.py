"""Sticky actions: now and then the last action is repeated, in place of the one that was asked for.

That last action is a hidden state, but one that we can name. So the Markov question holds it fixed.
"""

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.labels import joint, occurrences
from acdfrepro.core.machine import Machine
from acdfrepro.core.statistics import MISS_RATE
from acdfrepro.diagnosis.steps import Steps


def last_actions(machine: Machine, steps: Steps) -> NDArray:
    """For each step, 1 + the action that was carried out before it, if that is sure; or else 0."""
    table = machine.transitions
    is_only_way = occurrences(joint(np.arange(len(table)).repeat(table.shape[1]), table.ravel() + 1)) == 1
    is_sure = ~steps.is_conflict & is_only_way.reshape(table.shape)[steps.state, steps.action]
    return steps.before(np.where(is_sure, steps.action, -1))


def sticky_rate(machine: Machine, steps: Steps) -> float:
    """The chance that an action sticks, if that explains nearly all of a stochastic machine's conflicts; or else 0."""
    if not machine.stochastic:
        return 0.0
    last, table = last_actions(machine, steps) - 1, machine.transitions
    would_show = (last >= 0) & (table[steps.state, last] != table[steps.state, steps.action])
    stuck = would_show & (table[steps.state, last] == steps.successor)
    conflicts = np.sum(steps.is_conflict & (last >= 0))
    is_explained = stuck.sum() > (1 - MISS_RATE) * (conflicts + 1)  # the one more keeps a handful from sufficing
    return float(stuck.sum() / would_show.sum()) if is_explained else 0.0

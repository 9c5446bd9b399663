"""Covered: has each move been seen often enough?"""

from math import ceil, log

from acdfrepro.core.base import plural
from acdfrepro.core.diagnosis import Answer
from acdfrepro.core.machine import Machine
from acdfrepro.core.statistics import MISS_RATE
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.diagnosis.findings import Answered, finding

MIN_STEPS = 50  # fewer fit almost any small machine, and leave the other questions nothing to test


def covered(machine: Machine, data: Trajectories) -> Answered:
    tries, steps, needed = machine.tries[machine.wanted], int(machine.tries.sum()), tries_needed(machine.conflict_share)
    untried, unsure = int((tries == 0).sum()), int(((tries > 0) & (tries < needed)).sum())
    findings = []
    if steps < min_steps(data):
        needed = max(needed, ceil(min_steps(data) / len(tries)))
        cause = f"too few rows: {plural(steps, 'transition')} cannot both build a machine and test it"
        findings.append(finding("few-rows", cause, transitions=steps, needed=min_steps(data)))
    elif unsure:
        cause = f"{plural(unsure, 'move')} had under {needed} tries, too few to tell the usual result from an accident"
        findings.append(finding("few-rows", cause, moves=unsure, needed=needed))
    if untried:
        cause = f"{plural(untried, 'state-action pair')} never tried, which may hide further states"
        findings.append(finding("untried", cause, pairs=untried))
    return Answer("covered", "the fewest tries of any move", int(tries.min()), needed, not findings), findings


def min_steps(data: Trajectories) -> int:
    """An encoder of frames has more freedom to make its steps fit."""
    return MIN_STEPS * (2 if data.has_frames else 1)


def tries_needed(conflict_share: float) -> int:
    """One try shows a sure move. If steps go astray, it takes a second, and so many that hardly all of them do."""
    return max(2, ceil(log(MISS_RATE) / log(conflict_share))) if conflict_share else 1

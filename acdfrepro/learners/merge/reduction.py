"""From a deterministic machine to a minimal one.

Closure leaves a state's copies apart when no shared past links them: at different times on a clock, in
episodes that never shared a noise value, or at an episode's start. Those copies have different phases.
States of one phase differ in something that the actions control. So a merge is valid if and only if, followed
through all the successors, it joins no two states of one phase.
"""

from collections import defaultdict

import numpy as np
from numpy.typing import ArrayLike

from acdfrepro.core.closure import phases
from acdfrepro.core.labels import canonical
from acdfrepro.core.machine import UNSEEN, Machine
from acdfrepro.core.quotient import TERMINAL, Quotient, is_busy

MAX_EFFORT = 3_000_000  # pairs of states compared; only a log that barely repeats needs as many
RARE = 8  # visits; a state with more has almost always shared an observation with any copy of itself


def drop_clocks(machine: Machine, terminal: ArrayLike = (), ignore_rare: bool = False) -> Machine:
    """Merge copies of states across phases. `terminal` are observations at which an episode terminated.

    The busiest state goes first, and takes the partner that saves the most states: a symmetric machine can have small
    valid merges that would block a larger one. With `ignore_rare`, rare states only follow the others and block
    nothing, since closure may have left two copies of one within a phase.
    """
    phase, visits = phases(machine), machine.visits
    exempt = ignore_rare & (visits < min(RARE, np.median(visits[visits > 0]) / 2))
    if phase.max() == 0 or (ignore_rare and not exempt.any()):  # the plain pass, which follows, would be the same
        return machine
    quotient = Quotient(machine.transitions, np.where(exempt, -1, phase), machine.assignment[np.asarray(terminal, int)])
    busy = is_busy(machine).tolist()
    remaining = np.argsort(-visits, kind="stable")[: np.sum(~exempt)].tolist()
    sources: dict[int, list[int]] | None = None
    while remaining and quotient.effort < MAX_EFFORT:
        anchor, *others = remaining
        root = quotient.root(anchor)
        savings = _savings(quotient, root, others, busy)
        for other in sorted(savings, key=lambda state: -savings[state]):
            quotient.merge(root, other)
        settled = {quotient.root(root)}
        if savings:
            sources = None
        else:  # so in a strongly connected machine, one state with no partner ends the search
            sources = _sources(quotient) if sources is None else sources
            settled = _leading_to(root, sources)
        remaining = [state for state in dict.fromkeys(map(quotient.root, others)) if state not in settled]
    states = canonical([quotient.root(state) for state in range(machine.n_states)])
    return machine.merged(states) if states.max() + 1 < machine.n_states else machine


def _sources(quotient: Quotient) -> dict[int, list[int]]:
    """For each state, those before it that could not merge with any other unless it did too."""
    rows = {state: row for state, row in enumerate(quotient.successors) if state not in quotient.parent}
    rows = {state: row for state, row in rows.items() if row[0] != TERMINAL}
    sources: defaultdict[int, list] = defaultdict(list)
    for successors in zip(*rows.values(), strict=True):
        entering = defaultdict(list)
        for state, successor in zip(rows, successors, strict=True) if UNSEEN not in successors else []:
            entering[quotient.root(successor)].append(state)
        for successor, states in entering.items():
            if set.intersection(*(quotient.phases[state] for state in states)):  # so no two of them can merge
                sources[successor] += states
    return sources


def _leading_to(state: int, sources: dict[int, list[int]]) -> set[int]:
    """The links that it follows are used up."""
    found, pending = set(), [state]
    while pending:
        found.add(state := pending.pop())
        pending += sources.pop(state, [])
    return found


def _savings(quotient: Quotient, root: int, others: list[int], busy: list[bool]) -> dict[int, int]:
    """How many states each valid merge with `root` would save. Only states that tried a common action compare.

    If a busy state never took an action, the policy avoids it or episodes end there. Then that nothing refutes a
    merge is no evidence for it.
    """
    tried = [action for action, successor in enumerate(quotient.successors[root]) if successor >= 0]
    savings: dict[int, int] = {}
    implied: set[int] = set()  # a merge that another one implies cannot save more than it
    for other in map(quotient.root, others):
        quotient.effort += 1
        comparable = other not in implied and any(quotient.successors[other][action] >= 0 for action in tried)
        if comparable and (merge := quotient.merge(root, other)):
            if merge.joins and merge.is_supported(sum(busy[state] for state in merge.gaps)):
                savings[other], joined = len(merge.joins), quotient.root(root)
                implied.update(state for join in merge.joins for state in join[:2] if quotient.root(state) == joined)
            quotient.undo(merge)
    return savings

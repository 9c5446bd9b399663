"""What could still be so when every question has passed."""

import numpy as np

from acdfrepro.core.base import plural
from acdfrepro.core.machine import Machine
from acdfrepro.core.statistics import MISS_RATE
from acdfrepro.core.trajectories import END, Trajectories
from acdfrepro.diagnosis.markov import MAX_ROWS
from acdfrepro.diagnosis.steps import LAGS, Steps
from acdfrepro.diagnosis.sticky import sticky_rate


def cannot_rule_out(machine: Machine, data: Trajectories, thin: int) -> list[str]:
    tries = int(machine.tries[machine.tries > 0].min())
    unnoticed = 1 - MISS_RATE ** (1 / tries)  # a more common outcome would very likely have shown
    caveats = [
        "states behind an action that the data never takes, or behind a start that it never has",
        f"a rare outcome: the least tried move was made {plural(tries, 'time')}, which could miss one that comes "
        f"{100 * unnoticed:.2g}% of the time",
        f"a hidden state that neither the last {LAGS} steps nor the last visits to other states give away"
        if len(data.pairs(2)[0]) > len(data.pairs()[0]) / 2
        else "a hidden state: most steps come without the one before them, so there is little past to test",
    ]
    if sticks := machine.stochastic and sticky_rate(machine, Steps.of(machine, data, MAX_ROWS)):
        caveats.append(
            f"other probabilities under another policy: we estimate that the last action is repeated {sticks:.0%} of "
            "the time, and they are averages over the last actions of this log"
        )
    elif machine.stochastic:
        caveats.append("that the moves are sure, and it is the actions that are mislogged: the log would be the same")
    elif conflicts := int(machine.conflicts[:, 3].sum()):
        caveats.append(f"that moves slip: the {plural(conflicts, 'step')} in conflict may be real, and not mislogged")
        if np.sum(data.following == END) == 1:
            caveats[-1] += ", or may be resets that the log does not mark"
    if machine.stochastic:
        caveats.append("a coin that is tossed by a move and then shown: its two sides may be taken for one state")
    if thin:
        caveats.append(f"a wrong state for {plural(thin, 'observation')} with too little evidence")
    if unflagged := len(np.setdiff1d(machine.terminal_states, machine.states_in(data)[data.terminated])):
        caveats.append(f"a way on from {plural(unflagged, 'state')} where episodes always end, though no flag says why")
    return caveats

"""What a verdict should have said, by the truth that no learner sees."""

import numpy as np
from scipy.sparse.csgraph import shortest_path

from acdfrepro.core.agreement import is_matched
from acdfrepro.core.labels import tally
from acdfrepro.core.machine import UNSEEN, Machine
from acdfrepro.worlds.task import Task

SOLVED_SHARE = 0.99  # a plan needs two states, so this much keeps it within the 98% that the paper asks of plans
SLIPPERY = 0.9  # if the likeliest move is made less often than this, a deterministic machine is wrong


def truth_of(machine: Machine, task: Task) -> str:
    """`exact`, if it is the true machine; `unfinished`, if it is the part that the data reached; or else `wrong`.

    Its states must be those that the data reached, with 99% of the distinct labels or frames in the right one.
    It must have no move that the world lacks. If it is stochastic, its probabilities are then the data's own shares.
    """
    observations = np.arange(len(task.data)) if task.data.has_frames else task.data.observations
    observation, true = tally(observations, task.states)[:, :2].T
    found = machine.assignment[observation]
    matched, reached = is_matched(true, found), np.unique(true)
    if not machine.n_states == len(reached) == len(np.unique(found[matched])) or matched.mean() < SOLVED_SHARE:
        return "wrong"
    true_state = np.empty(machine.n_states, int)
    true_state[found[matched]] = true[matched]

    actions = np.arange(task.table.shape[1])
    if len(machine.action_names) < len(actions):  # some were never taken, and the rest are named by their numbers
        actions = np.array(machine.action_names, int)
    tried = np.zeros(task.table.shape, bool)
    tried[np.ix_(true_state, actions)] = machine.transitions != UNSEEN
    possible = task.table[:, :, None] == np.arange(len(tried))
    if machine.stochastic and task.chances is not None:
        possible = (task.chances > 0) & (task.table != UNSEEN)[:, :, None]
    elif task.chances is not None and task.chances.max(axis=2)[task.table != UNSEEN].mean() < SLIPPERY:
        return "wrong"
    state, action, successor, _ = machine.edges.T
    claimed = (machine.transitions[state, action] == successor) | machine.stochastic
    if not possible[true_state[state], actions[action], true_state[successor]][claimed].all():
        return "wrong"
    reachable = np.isfinite(shortest_path(possible.any(axis=1), indices=reached)).any(axis=0)
    return "exact" if np.array_equal(tried[reachable], task.table[reachable] != UNSEEN) else "unfinished"

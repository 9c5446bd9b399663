"""Learning a machine from a log of labels, with a verdict. The default learner is ours, not the paper's."""

from dataclasses import replace
from functools import partial

import numpy as np
from tqdm import tqdm

from acdfrepro.base import Method, require
from acdfrepro.machine import Machine
from acdfrepro.tabular.closure import close, close_on_evidence, vote
from acdfrepro.tabular.diagnosis import controls_nothing, diagnose, held_out_scores, misses_control
from acdfrepro.tabular.exact import search
from acdfrepro.tabular.reduction import drop_clocks, joined_within_phases, merge_twins, possible_twins
from acdfrepro.trajectories import Trajectories

MAX_ACTIONS = 256
MAX_PAIRS = 100_000_000  # observations times actions: the size of the closure's table


def as_observed(data: Trajectories) -> Machine:
    """The machine that merges nothing."""
    return Machine.from_assignment(np.arange(data.n_observations), data)


def closure_learner(observed: Machine, cautious: bool = False) -> tuple[Machine, int]:
    """The minimal machine, and how many of its merges were guesses. `cautious` allows for mislogged actions."""
    closed = close_on_evidence(observed) if cautious else close(observed)
    machine = drop_clocks(closed, least=3 if cautious else 1, forgiving=True)
    guesses = joined_within_phases(closed, machine)
    if cautious:  # mend the table before its rare edges are trusted
        machine = vote(machine, observed)
    machine, twins = merge_twins(vote(drop_clocks(machine), observed), observed)
    return drop_clocks(machine) if twins else machine, guesses + twins  # a twin can hide a symmetry


def learn_log(data: Trajectories, method: Method | None, K: int, seed: int, progress: bool) -> Machine:
    require(
        data.n_actions <= MAX_ACTIONS,
        f"{data.n_actions:,} distinct actions are past the limit of {MAX_ACTIONS}; continuous actions must be binned",
    )
    require(
        data.n_observations * data.n_actions <= MAX_PAIRS,
        f"observations times actions is past the limit of {MAX_PAIRS:,}",
    )
    observed, guesses = as_observed(data), 0
    with tqdm(total=2, desc="learning, then testing", disable=not progress, delay=2, leave=False) as bar:
        if method:
            learner = partial(search, K=K, method=method, seed=seed)
            machine = learner(data)
            missed = misses_control(machine, observed, seed)
        else:
            (machine, guesses), cautious = closure_learner(observed), False
            missed = misses_control(machine, observed, seed)
            if missed or controls_nothing(machine):  # what a few wrong rows would do
                second, second_guesses = closure_learner(observed, cautious=True)
                if not controls_nothing(second):
                    machine, guesses, cautious = second, second_guesses, True
                    missed = misses_control(machine, observed, seed)
            learner = partial(_closure_of, cautious=cautious)
        bar.update()
        scores = held_out_scores(data, learner, seed)
    undecided = guesses + len(np.unique(possible_twins(machine, observed)[:, 1]))
    return replace(machine, diagnosis=diagnose(machine, data, scores, missed, undecided))


def _closure_of(data: Trajectories, cautious: bool) -> Machine:
    return closure_learner(as_observed(data), cautious)[0]

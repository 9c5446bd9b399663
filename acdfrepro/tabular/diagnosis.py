"""Reasons not to trust a machine, from the log alone."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy.special import xlogy

from acdfrepro.base import InputError, plural
from acdfrepro.machine import Diagnosis, Machine, tally
from acdfrepro.tabular.closure import phases
from acdfrepro.trajectories import Trajectories

HELD_OUT = 0.1
MIN_ACCURACY, MIN_COVERAGE, MAX_CONFLICTS, MIN_ROWS = 0.95, 0.5, 0.05, 50
THIN = 2  # an observation that was reached fewer times has no second witness
_TEST_ROWS, _SHUFFLES, _SIGMAS = 100_000, 20, 6.0


def misses_control(machine: Machine, observed: Machine, seed: int) -> bool:
    """Whether the action still predicts the next observation, given the observation and the next state.

    Under a valid encoder it cannot, whatever the policy, since all that is left to vary is noise. This is a
    permutation test of the likelihood ratio, with the actions shuffled among rows that share those two.
    """
    before, action, after, count = observed.edges.T
    _, first, group = np.unique(before * machine.n_states + machine.assignment[after], True, True)
    rng = np.random.default_rng(seed)
    varied = [np.bincount(group, column != column[first][group]) > 0 for column in (action, after)]
    telling = rng.permutation(np.flatnonzero(varied[0] & varied[1]))
    sizes = np.bincount(group, count)[telling]
    edges = np.flatnonzero(np.isin(group, telling[sizes.cumsum() - sizes < _TEST_ROWS]))
    rows = np.repeat(edges, count[edges])
    if len(rows) == 0:
        return False
    rows = rng.permutation(rows)[: 2 * _TEST_ROWS]
    rows = rows[np.argsort(group[rows], kind="stable")]

    def concentration(actions: NDArray) -> float:
        counts = tally(group[rows], actions, after[rows])[:, -1]
        return float(xlogy(counts, counts).sum())

    shuffled = [concentration(action[rows][np.argsort(group[rows] + rng.random(len(rows)))]) for _ in range(_SHUFFLES)]
    return bool(concentration(action[rows]) > np.mean(shuffled) + _SIGMAS * max(float(np.std(shuffled)), 1.0))


def controls_nothing(machine: Machine) -> bool:
    return machine.n_states == phases(machine).max() + 1


def conflict_share(machine: Machine) -> float:
    return float(machine.conflicts[:, 3].sum() / machine.edges[:, 3].sum())


def arrivals(data: Trajectories) -> NDArray:
    return np.bincount(data.steps[2], minlength=data.n_observations)


def held_out_scores(
    data: Trajectories, learner: Callable[[Trajectories], Machine], seed: int
) -> tuple[float | None, float]:
    """Learn again without a random tenth of the transitions; return the accuracy and coverage on those."""
    steps = np.random.default_rng(seed).permutation(data.pairs()[0])
    held_out = np.zeros(len(data), bool)
    held_out[steps[: int(HELD_OUT * len(steps))]] = True
    if not held_out.any():
        return None, 0.0
    training = data.only(~held_out)
    try:
        machine = learner(training)
    except InputError:  # the gaps left too little to learn from
        return None, 0.0
    before, action, after = data.only(held_out).steps
    known = arrivals(training) > 0
    covered = known[before] & known[after]
    right = machine.transitions[machine.assignment[before], action] == machine.assignment[after]
    return float(right[covered].mean()) if covered.any() else None, float(covered.mean())


def diagnose(
    machine: Machine, data: Trajectories, scores: tuple[float | None, float], missed: bool, undecided: int
) -> Diagnosis:
    """The verdict. `missed` is the result of `misses_control`; `undecided` counts the states that may be twins."""
    (accuracy, coverage), rows, reached = scores, len(data.steps[0]), arrivals(data)
    once = float(np.sum(reached == 1) / rows)
    causes = []
    if rows < MIN_ROWS:
        causes.append(f"too few rows: {plural(rows, 'transition')} cannot both build a machine and test it")
    elif coverage < MIN_COVERAGE:
        causes.append(
            f"observations rarely repeat: {once:.0%} of the steps reach one that no other step reaches; "
            "log more rows, or drop a column (such as a time stamp) that makes them unique"
        )
    elif accuracy is not None and accuracy < MIN_ACCURACY and conflict_share(machine) <= MAX_CONFLICTS:
        causes.append(
            f"too few rows: learned without a tenth of them, the machine predicts only {accuracy:.0%} of that tenth"
        )
    if conflict_share(machine) > MAX_CONFLICTS:
        causes.append(
            f"the learned dynamics are not deterministic: {conflict_share(machine):.0%} of the steps "
            "contradict the table"
        )
    if missed:
        causes.append(
            "the actions affect something that the machine lacks, so the controllable part is not deterministic "
            "(it may be slippery or hidden), many actions are mislogged, or the method merged too much"
        )
    elif controls_nothing(machine) and not causes:
        causes.append(
            "no effect of the actions was found: they may have none, or the dynamics are not deterministic "
            "and there are too few rows to show it"
        )
    if undecided and coverage >= MIN_COVERAGE:
        causes.append(f"too few rows to tell whether {plural(undecided, 'rare state')} duplicate others")

    thin = [data.observation_names[index] for index in np.flatnonzero(reached < THIN)]
    return Diagnosis(*verdict_of(machine, causes), accuracy, coverage, thin)


def verdict_of(machine: Machine, doubts: list[str]) -> tuple[str, list[str]]:
    untried = len(machine.unseen) - len(machine.terminal_states) * len(machine.action_names)
    if untried and not doubts:
        return "partial", [f"{plural(untried, 'state-action pair')} never tried, which may hide further states"]
    return "doubtful" if doubts else "sound", doubts

"""The horizon K of the paper's exact search, from the data.

The data's own transitions say at which gap a merge first hides something about the action. A search with a shorter
horizon cannot notice that merge.
"""

from dataclasses import replace

import numpy as np

from acdfrepro.core.base import DEFAULT_K, InputError, Method
from acdfrepro.core.closure import close, close_as_in
from acdfrepro.core.labels import joint
from acdfrepro.core.machine import Machine
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.diagnosis.findings import doubted, finding
from acdfrepro.learners.merge.closure import close_on_evidence
from acdfrepro.learners.merge.learner import rests_on_few_steps
from acdfrepro.tabular.exact import search

MAX_SEARCHES = 12


def find_horizon(data: Trajectories, method: Method, seed: int, progress: bool = False) -> tuple[int, Machine]:
    """K, and what the search finds with it.

    Raise K until the search makes no merge that some gap would notice; or else take the K that made the fewest.
    """
    K = DEFAULT_K
    tried: list[tuple[int, Machine]] = []
    while K > 1 and len(data.pairs(K)[0]) < len(data.pairs()[0]) / DEFAULT_K:  # the episodes are short
        K -= 1
    for _ in range(MAX_SEARCHES):
        try:
            machine = search(data, K, method, seed=seed, progress=progress)
        except InputError:
            if not tried:
                raise
            break  # past the episodes' length, or the search's limit
        if (gap := telling_gap(machine, data)) is None:
            return K, machine
        tried.append((K, machine))
        if machine.n_states == 1:  # too little data for any distinction, and more gaps would only dilute it
            break
        # At that very gap the loss rises so little that the search's 0.1% rule may still allow the merge.
        K = max(gap, K + 1)
    return max(reversed(tried), key=lambda attempt: attempt[1].n_states)


def telling_gap(machine: Machine, data: Trajectories) -> int | None:
    """The least gap at which two pairs with the same latent states differ in their posterior over the first action.

    It is worked out on the states that determinism keeps apart, under a uniform policy.
    """
    observed = Machine.as_observed(data)
    forced, on_evidence = close(observed), close_on_evidence(observed)
    if forced.n_states < machine.n_states or rests_on_few_steps(forced, on_evidence, observed):  # some rows are wrong
        forced = close_as_in(on_evidence, observed)
    latent = machine.states_of(forced)
    moves = forced.probabilities  # (state, action, next state)
    cell = joint(*(grid.ravel() for grid in np.meshgrid(latent, latent, indexing="ij")))
    walks = moves
    for gap in range(1, forced.n_states**2 + 1):  # by Cayley and Hamilton's theorem, nothing new comes later
        by_pair = walks.transpose(0, 2, 1).reshape(len(cell), -1)
        possible = by_pair.any(axis=1)
        posteriors = by_pair[possible] / by_pair[possible].sum(axis=1, keepdims=True)
        _, first, which = np.unique(cell[possible], return_index=True, return_inverse=True)
        if not np.allclose(posteriors, posteriors[first[which]]):
            return gap
        walks = walks @ moves.mean(axis=1)
    return None


def with_horizon_checked(machine: Machine, data: Trajectories, K: int) -> Machine:
    """Name K as the cause of a doubt. It is a doubt of its own if only a few rows, perhaps wrong, support a merge."""
    if machine.diagnosis is None or (gap := telling_gap(machine, data)) is None:
        return machine
    observed = Machine.as_observed(data)
    if gap > K and machine.diagnosis.verdict == "doubtful":
        cause = f"K = {K} is too small: the search merged states that only a gap of {gap} or more tells apart"
    elif rests_on_few_steps(machine, close_on_evidence(observed), observed):
        cause = f"K = {K} may be too small: the search merged states that all but a few rows, perhaps wrong, keep apart"
    else:
        return machine
    findings = [finding("short-horizon", cause, K=K, gap=gap), *machine.diagnosis.findings]
    return replace(machine, diagnosis=doubted(machine.diagnosis, findings))

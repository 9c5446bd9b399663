"""Will AC-State work on this system, and with what K? The whole analysis of one model."""

import warnings
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from threadpoolctl import threadpool_limits
from tqdm import tqdm

from acdfrepro.core.base import METHODS, InputError
from acdfrepro.core.graphs import cyclic_classes, distances
from acdfrepro.core.machine import UNSEEN, Machine
from acdfrepro.core.model import ExBMDP
from acdfrepro.tabular.objectives import Objective, as_objective
from acdfrepro.theory import bounds, graph, merges
from acdfrepro.theory.explanation import Analysis
from acdfrepro.theory.horizon import by_jumps, fault, least_K, minimal_representations
from acdfrepro.theory.margins import stationary_margins
from acdfrepro.theory.population import Population, TooLarge
from acdfrepro.worlds import catalog

MAX_OBSERVATIONS = 14  # fewer than one search takes, since the least K needs a search for each K
_DENSE_LIMIT = 500  # observations; among more, the few that recur are not looked for


def analyze(
    model: ExBMDP | Machine | str,
    policy: ArrayLike | None = None,
    *,
    objective: Objective | str | None = None,
    progress: bool = False,
) -> Analysis:
    """Analyse a model, a catalog name or a learned machine exactly. Print the result to have it explained.

    `policy` gives each state's action probabilities, for the losses; by default it is uniform. An `objective`,
    as a function of `theory.Counts` or by name, is analysed beside AC-State and ACDF.
    """
    subject = catalog.get(model) if isinstance(model, str) else model
    objectives = _by_name(objective)
    graph.require_manageable(subject.n_states)
    table, actions = subject.transitions, list(subject.action_names)
    names = list(subject.state_names if isinstance(subject, ExBMDP) else map(str, range(subject.n_states)))
    result = Analysis(table.tolist(), names, actions)

    if isinstance(subject, Machine) and subject.stochastic:
        warnings.warn(
            "the paper's theory does not cover slips, so this analyses only the likeliest moves", stacklevel=2
        )
        result.left_out.append("the slips: this machine is stochastic, and only its likeliest moves are analysed")

    apart = distances(table)
    cut_off = _unreachable(apart, names)
    if cut_off and isinstance(subject, ExBMDP):
        raise InputError(f"{cut_off}; the analysis needs every state to reach every other")
    result.unseen_edges = [(names[s], actions[a]) for s, a in np.argwhere(table == UNSEEN)]
    result.terminal_states = [names[s] for s in subject.terminal_states] if isinstance(subject, Machine) else []
    steps = graph.witness_distances(table)
    _add_witness(result, table, steps)
    if cut_off:
        result.left_out.append(f"the diameter, period, bounds, margins, minimal states and least K: {cut_off}")
        return result

    classes = cyclic_classes(table)
    result.diameter, result.period = graph.largest_finite(apart), int(classes.max()) + 1
    result.cyclic_classes = _grouped(names, classes)
    if result.unseen_edges:
        result.left_out.append("the bounds, margins, minimal states and least K: they need every edge")
        return result

    result.girth, result.synchronising = graph.girth(table, apart), graph.is_synchronising(table)
    result.acdf_bound = max(bounds.witness_bound(result.diameter, result.girth, result.period), 1)
    if result.synchronising:
        result.acdf_bound = min(result.acdf_bound, bounds.synchronising_bound(result.diameter))
    del apart  # 200 MB at the limit
    with threadpool_limits(1):  # between its many small products, other threads would only spin
        result.forward_margin, result.contrastive_margin = stationary_margins(table)
    _add_noise_free(result, table, steps)
    full = subject if isinstance(subject, ExBMDP) else ExBMDP(table, action_names=actions)
    full.policy_table(policy)  # a bad policy is refused even where it would not be used
    population = Population(full, policy)
    size = full.n_observations if full.n_observations > _DENSE_LIMIT else len(population.observations)
    if size > MAX_OBSERVATIONS:
        limit = f"{size:,} observations are past the limit of {MAX_OBSERVATIONS} for a search at every K"
        how = " by search" * (result.min_k_noise_free is not None)
        result.left_out.append(f"the minimal states and least K{how}: {limit}")
    else:
        _add_search(result, population, objectives, steps, progress)
    return result


def _by_name(objective: Objective | str | None) -> dict[str, Objective | str]:
    """The paper's two, and the one that was given."""
    named: dict[str, Objective | str] = {method: method for method in METHODS}
    if objective is None or objective in METHODS:
        return named
    name = objective if isinstance(objective, str) else getattr(objective, "__name__", "")
    usable = name and name not in (*METHODS, "<lambda>")
    return named | {name if usable else "yours": as_objective(objective)}


def _unreachable(apart: NDArray, names: list[str]) -> str | None:
    start, goal = np.unravel_index(apart.argmax(), apart.shape)
    return f"state {names[start]} cannot reach state {names[goal]}" if np.isinf(apart[start, goal]) else None


def _add_witness(result: Analysis, table: NDArray, steps: NDArray) -> None:
    a, b = divmod(int(np.where(np.isinf(steps), -1, steps).argmax()), len(table))
    result.witness_distance = int(steps[a, b])
    if a != b and (found := graph.trace_witness(table, steps, a, b)):
        names = result.state_names
        paths = [[result.action_names[action] for action in path] for path in (found.first, found.second)]
        result.witness = {"pair": [names[a], names[b]], "state": names[found.state], "paths": paths}


def _add_noise_free(result: Analysis, table: NDArray, steps: NDArray) -> None:
    n, names = len(table), result.state_names
    if n > merges.MAX_STATES:
        result.left_out.append(f"the least K without noise: {n:,} states are past its limit of {merges.MAX_STATES}")
        return
    if not merges.is_minimal(table):
        result.left_out.append("the least K without noise: the table is not minimal, since part of it is a clock")
        return
    candidates = {"ac-state": merges.pair_merges(n), "acdf": merges.closed_merges(table)}
    result.min_k_noise_free = dict.fromkeys(METHODS, 1)
    for method in METHODS if n > 1 else ():
        merge = merges.longest_lasting(table, *candidates[method], steps)
        result.min_k_noise_free[method] = merge.first_loss
        if merge.first_loss != 1:
            result.mistakes_noise_free[method] = {
                "merges": [names[state] for state in merge.pair],
                "blocks": [block for block in _grouped(names, merge.encoder) if len(block) > 1],
                "proved": merge.checked_up_to is None,
                "checked_up_to": merge.checked_up_to,
            }


def _add_search(
    result: Analysis, population: Population, objectives: dict[str, Objective | str], steps: NDArray, progress: bool
) -> None:
    encoders = minimal_representations(population)
    result.recurrent_classes = _grouped(population.names, population.recurrent_classes)
    result.minimal_states = int(encoders[0].max()) + 1
    result.minimal_representations = [population.blocks(encoder) for encoder in encoders]
    result.min_k = {}
    for name, objective in tqdm(objectives.items(), "least K", disable=not progress, delay=1, leave=False):
        try:
            if name in METHODS and (noise_free := (result.min_k_noise_free or {}).get(name)):
                least = by_jumps(population, name, guess=max(noise_free - 1, 1))
            else:
                least = least_K(population, objective, progress=progress)
        except TooLarge as error:
            result.left_out.append(f"the objective {name}: {error}")
            continue
        result.min_k[name] = least.K
        if least.mistake is not None:
            result.mistakes[name] = _described(least.mistake, population, steps, result.state_names)


def _described(mistake: NDArray, population: Population, steps: NDArray, names: list[str]) -> dict[str, Any]:
    """A wrong encoder, with the merged pair of true states that the inverse loss would part soonest."""
    true = population.model.state_of[population.observations]
    wrongly_together = np.triu(mistake[:, None] == mistake) & (true[:, None] != true)
    pair: list[int] = min(true[np.argwhere(wrongly_together)].tolist(), key=lambda pair: steps[*pair], default=[])
    return {
        "blocks": population.blocks(mistake),
        "reason": fault(population, mistake),
        "merges": [names[state] for state in pair],
        "witness_distance": int(steps[*pair]) if pair and np.isfinite(steps[*pair]) else None,
    }


def _grouped(names: list[str], labels: NDArray) -> list[list[str]]:
    return [[names[index] for index in np.flatnonzero(labels == label)] for label in range(labels.max() + 1)]

"""Will AC-State work on this system, and with what K? The whole analysis of one model."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

from acdfrepro import catalog
from acdfrepro.base import METHODS, InputError
from acdfrepro.graphs import cyclic_classes
from acdfrepro.machine import UNSEEN, Machine
from acdfrepro.model import ExBMDP
from acdfrepro.tabular.partitions import MAX_OBSERVATIONS
from acdfrepro.theory import graph
from acdfrepro.theory.horizon import least_K, minimal_representations
from acdfrepro.theory.margins import stationary_margins
from acdfrepro.theory.population import TOLERANCE, Population
from acdfrepro.theory.validity import check_encoder

_DENSE_LIMIT = 500  # observations; among more, the few that recur are not looked for


@dataclass
class Analysis:
    """The answers, in plain Python values. One that could not be given is `None`, and `left_out` says why.

    Attributes:
        transitions: The table as given; -1 is an edge that a learned machine never saw.
        state_names: The table's states.
        action_names: Its actions.
        diameter: The most steps between two states.
        period: The number of cyclic classes.
        cyclic_classes: The states of each.
        witness_distance: The largest finite witness distance.
        witness: A `pair` of states that far apart, their witness `state`, and both `paths`.
        forward_margin: The video objectives' margins: gap 1, uniform policy, stationary start.
        contrastive_margin: See `forward_margin`.
        recurrent_classes: The classes of observations that the losses average over.
        minimal_states: The fewest states of any valid encoder.
        minimal_representations: Each such encoder, as its blocks of observations.
        min_k: Each method's least K; `None` for a method means that no K works.
        mistakes: For each method that fails at K = 1, a wrong encoder that wins just below its least K:
            its `blocks`, the `reason` it is wrong, two states that it `merges`, and their `witness_distance`.
        tolerance: Losses within this many nats, summed over the gaps, count as equal.
        unseen_edges: For a learned machine, the (state, action) pairs that it never saw.
        terminal_states: Its states with no way on.
        left_out: What was not computed, and why.
    """

    transitions: list[list[int]]
    state_names: list[str]
    action_names: list[str]
    diameter: int | None = None
    period: int | None = None
    cyclic_classes: list[list[str]] | None = None
    witness_distance: int = 0
    witness: dict[str, Any] | None = None
    forward_margin: float | None = None
    contrastive_margin: float | None = None
    recurrent_classes: list[list[str]] | None = None
    minimal_states: int | None = None
    minimal_representations: list[list[list[str]]] | None = None
    min_k: dict[str, int | None] | None = None
    mistakes: dict[str, dict[str, Any]] = field(default_factory=dict)
    tolerance: float = TOLERANCE
    unseen_edges: list[tuple[str, str]] = field(default_factory=list)
    terminal_states: list[str] = field(default_factory=list)
    left_out: list[str] = field(default_factory=list)

    def __str__(self) -> str:
        from acdfrepro.theory.explanation import explain

        return explain(self)


def analyze(model: ExBMDP | Machine | str, policy: ArrayLike | None = None, *, progress: bool = False) -> Analysis:
    """Analyse a model, a catalog name or a learned machine exactly. Print the result to have it explained.

    `policy` gives each state's action probabilities, for the losses; by default it is uniform.
    """
    subject = catalog.get(model) if isinstance(model, str) else model
    graph.require_manageable(subject.n_states)
    table, actions = subject.transitions, list(subject.action_names)
    names = list(subject.state_names if isinstance(subject, ExBMDP) else map(str, range(subject.n_states)))
    result = Analysis(table.tolist(), names, actions)

    apart = graph.unreachable_pair(table)
    cut_off = apart and f"state {names[apart[0]]} cannot reach state {names[apart[1]]}"
    if cut_off and isinstance(subject, ExBMDP):
        raise InputError(f"{cut_off}; the analysis needs every state to reach every other")
    result.unseen_edges = [(names[s], actions[a]) for s, a in np.argwhere(table == UNSEEN)]
    result.terminal_states = [names[s] for s in np.flatnonzero(np.all(table == UNSEEN, axis=1))]
    steps = _add_witness(result, table)
    if cut_off:
        result.left_out.append(f"the diameter, period, margins, minimal states and least K: {cut_off}")
        return result

    classes = cyclic_classes(table)
    result.diameter, result.period = graph.diameter(table), int(classes.max()) + 1
    result.cyclic_classes = _grouped(names, classes)
    if result.unseen_edges:
        result.left_out.append("the margins, minimal states and least K: they need every edge")
        return result

    result.forward_margin, result.contrastive_margin = stationary_margins(table)
    full = subject if isinstance(subject, ExBMDP) else ExBMDP(table, action_names=actions)
    full.policy_table(policy)
    population = Population(full, policy)
    size = full.n_observations if full.n_observations > _DENSE_LIMIT else len(population.observations)
    if size > MAX_OBSERVATIONS:
        limit = f"{size:,} observations are past the exact search's limit of {MAX_OBSERVATIONS}"
        hint = "; the table without its noise is within it" * (full.n_states <= MAX_OBSERVATIONS)
        result.left_out.append(f"the minimal states and least K: {limit}{hint}")
    else:
        _add_search(result, population, steps, progress)
    return result


def _add_witness(result: Analysis, table: NDArray) -> NDArray:
    steps = graph.witness_distances(table)
    a, b = divmod(int(np.where(np.isinf(steps), -1, steps).argmax()), len(table))
    result.witness_distance = int(steps[a, b])
    if a != b and (found := graph.witness(table, a, b)):
        names = result.state_names
        paths = [[result.action_names[action] for action in path] for path in (found.first, found.second)]
        result.witness = {"pair": [names[a], names[b]], "state": names[found.state], "paths": paths}
    return steps


def _add_search(result: Analysis, population: Population, steps: NDArray, progress: bool) -> None:
    encoders = minimal_representations(population)
    result.recurrent_classes = _grouped(population.names, population.recurrent_classes)
    result.minimal_states = int(encoders[0].max()) + 1
    result.minimal_representations = [population.blocks(encoder) for encoder in encoders]
    result.min_k = {}
    true = population.model.state_of[population.observations]
    for method in tqdm(METHODS, "least K", disable=not progress, delay=1, leave=False):
        least = least_K(population, method)
        result.min_k[method] = least.K
        if least.mistake is not None:
            # The merged pair that the inverse loss would part soonest, if it parts any.
            merged = true[np.argwhere(np.triu(least.mistake[:, None] == least.mistake) & (true[:, None] != true))]
            pair: list[int] = min(merged.tolist(), key=lambda pair: steps[*pair], default=[])
            result.mistakes[method] = {
                "blocks": population.blocks(least.mistake),
                "reason": check_encoder(population, least.mistake).reason,
                "merges": [result.state_names[state] for state in pair],
                "witness_distance": int(steps[*pair]) if pair and np.isfinite(steps[*pair]) else None,
            }


def _grouped(names: list[str], labels: NDArray) -> list[list[str]]:
    return [[names[index] for index in np.flatnonzero(labels == label)] for label in range(labels.max() + 1)]

"""The census for any objective: on which small machines do its smallest minimisers go wrong?"""

from collections.abc import Iterator
from dataclasses import dataclass

import pandas as pd
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

from acdfrepro.core.base import plural, require, whole
from acdfrepro.core.model import ExBMDP
from acdfrepro.tabular.objectives import Objective
from acdfrepro.theory.census import graph_facts, machines
from acdfrepro.theory.explanation import sets
from acdfrepro.theory.horizon import HORIZON, first_mistake
from acdfrepro.theory.population import Population

MAX_STATES = 5  # there are 10,000 machines of five states, and thirty times as many of six
MAX_OBSERVATIONS = 8  # 4,140 encoders for each machine


@dataclass(frozen=True, eq=False)
class Counterexample:
    """A model on which an objective can return a wrong encoder. Print it to have it explained.

    Attributes:
        model: The model.
        encoder: A wrong minimiser with the fewest states, as the state of each observation.
        blocks: The same, as the names of the observations in each state.
        reason: Why it is wrong.
    """

    model: ExBMDP
    encoder: NDArray
    blocks: list[list[str]]
    reason: str

    def __str__(self) -> str:
        table = self.model.transitions.tolist()
        return (
            f"On the machine {table}, of {plural(len(table), 'state')}, it can return {sets(self.blocks)}, "
            f"which is wrong because {self.reason}."
        )


def survey(
    objective: Objective | str,
    states: int = 4,
    K: int = HORIZON,
    noise: ArrayLike | None = None,
    *,
    progress: bool = False,
) -> pd.DataFrame:
    """Judge an objective on every irreducible machine of two actions, with infinite data.

    It is right on a machine if every encoder that minimises it with the fewest states is valid and minimal.

    Args:
        objective: A function from `Counts` to a loss, or the name of one of `OBJECTIVES`.
        states: The most states; at most 5. Machines that differ only in names count as one.
        K: The longest gap in the counts.
        noise: The transition matrix of a noise chain to observe with every machine. States times noise
            values may be at most 8.
        progress: Whether to show progress on stderr.

    Returns:
        A row for each machine, the smallest first. It has `transitions`, `states`, diameter `D`, witness distance
        `W` and `period`; whether the objective is `right`; and if not, what it `returns` and the `reason`.
    """
    rows = []
    for model, wrong in _judged(objective, states, K, noise, progress):
        outcome = {"returns": wrong and sets(wrong.blocks), "reason": wrong and wrong.reason}
        rows.append({**graph_facts(model.transitions), "right": wrong is None, **outcome})
    return pd.DataFrame(rows)[["transitions", "states", "D", "W", "period", "right", "returns", "reason"]]


def smallest_counterexample(
    objective: Objective | str,
    states: int = 4,
    K: int = HORIZON,
    noise: ArrayLike | None = None,
    *,
    progress: bool = False,
) -> Counterexample | None:
    """The first machine on which `survey` would find the objective wrong; `None` if there is none so small."""
    return next((wrong for _, wrong in _judged(objective, states, K, noise, progress) if wrong), None)


def _judged(
    objective: Objective | str, states: int, K: int, noise: ArrayLike | None, progress: bool
) -> Iterator[tuple[ExBMDP, Counterexample | None]]:
    states, K = whole(states, "states", 1), whole(K, "K", 1)
    require(states <= MAX_STATES, f"{states} states are past the census's limit of {MAX_STATES}")
    size = states * ExBMDP([[0]], noise).n_observations
    require(
        size <= MAX_OBSERVATIONS,
        f"states times noise values is {size}, past the census's limit of {MAX_OBSERVATIONS}; ask for fewer states",
    )
    for n in range(1, states + 1):
        for table in tqdm(machines(n), f"machines of {plural(n, 'state')}", disable=not progress, leave=False):
            model = ExBMDP(table, noise, state_names="abcde"[:n], action_names="LR")
            population, wrong = Population(model), None
            if mistake := first_mistake(population, objective, K):
                wrong = Counterexample(model, mistake.encoder, population.blocks(mistake.encoder), mistake.reason)
            yield model, wrong

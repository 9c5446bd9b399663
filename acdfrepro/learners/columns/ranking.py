"""Rank the columns of wide rows by the evidence that the actions move them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

from acdfrepro.core.labels import joint
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.io.wide import Wide, read_wide
from acdfrepro.learners.columns.evidence import Steps

THRESHOLD = 20.0  # nats; a Bayes factor passes e^20 by chance at most once in e^20 tries
LAGS = (1, 2, 3)  # an emulator or a motor may take a few steps to answer
STEPS_PER_CONTEXT = 20  # on average; with fewer, hardly any two steps can be compared
Codes = dict[str, NDArray]


@dataclass(frozen=True)
class Ranking:
    """Which columns the actions move. The entries of a vector are named by their index, as text.

    Attributes:
        columns: Those with over 20 nats of evidence, strongest first.
        evidence: For every column, strongest first, the log of a Bayes factor for its being moved.
    """

    columns: list[str]
    evidence: dict[str, float]


def rank_columns(
    data: Any, actions: ArrayLike | None = None, episodes: ArrayLike | None = None, *, progress: bool = False
) -> Ranking:
    """Rank the columns of a table, or the entries of vector observations, by the evidence that the actions move them.

    Args:
        data: As for `learn`. Of a table, every column counts but the action, the reward, and those that mark episodes.
        actions: With an array of vectors, the actions.
        episodes: With an array of vectors, the episode of each.
        progress: Whether to show progress on stderr.
    """
    wide = read_wide(data, actions, episodes)
    return ranked(wide.episodes, codes_of(wide, progress), progress)


def codes_of(wide: Wide, progress: bool) -> Codes:
    wide.episodes.require_few_actions()
    return {name: wide.codes(name) for name in _shown(wide.names, "reading columns", progress)}


def ranked(data: Trajectories, codes: Codes, progress: bool) -> Ranking:
    """A column is tested given what the policy looks at, and again given all the columns that were found."""
    previous = np.zeros(len(data), np.uint8)
    previous[data.pairs()[1]] = data.actions[data.pairs()[0]]
    habit = _policy_context(data, np.zeros(len(data), int), [previous])
    plain = _scores(data, codes, habit, progress)
    evidence, found = plain, _selected(plain)
    if found:
        policy = _policy_context(data, habit, [codes[name] for name in found])
        evidence = plain if policy is habit else _scores(data, codes, policy, progress)
        state = _widened(data, policy, [codes[name] for name in _selected(evidence)])
        given_state = _scores(data, codes, state, progress)  # a flag that is set on entering a state shows only so
        evidence = {name: max(score, given_state[name]) for name, score in evidence.items()}
    order = sorted(evidence, key=lambda name: -evidence[name])
    return Ranking(_selected(evidence), {name: round(evidence[name], 2) for name in order})


def _scores(data: Trajectories, codes: Codes, context: NDArray, progress: bool) -> dict[str, float]:
    lags = [Steps.of(data, first, last, context[first]) for first, last in map(data.pairs, LAGS)]
    return {
        name: max(steps.moves(codes[name]) for steps in lags) for name in _shown(codes, "testing columns", progress)
    }


def _selected(evidence: dict[str, float]) -> list[str]:
    return sorted((name for name, score in evidence.items() if score > THRESHOLD), key=lambda name: -evidence[name])


def _policy_context(data: Trajectories, context: NDArray, candidates: list[NDArray]) -> NDArray:
    """Add the columns that foretell the action, best first. Else whatever goes with them would seem to be moved."""
    first, last = data.pairs()
    while candidates:
        steps = Steps.of(data, first, last, context[first])
        gains = [steps.foretells(codes) for codes in candidates]
        if max(gains) <= THRESHOLD:
            break
        context = _widened(data, context, [candidates.pop(int(np.argmax(gains)))])
    return context


def _widened(data: Trajectories, context: NDArray, columns: list[NDArray]) -> NDArray:
    for codes in columns:
        wider = joint(context, codes.astype(int))
        context = wider if STEPS_PER_CONTEXT * wider.max() < len(data) else context
    return context


def _shown(names: Any, title: str, progress: bool) -> Any:
    return tqdm(names, title, unit=" columns", disable=not progress, delay=2, leave=False)

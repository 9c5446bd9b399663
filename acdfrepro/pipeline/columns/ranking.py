"""Rank the columns of wide rows by the evidence that the actions move them."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from tqdm import tqdm

from acdfrepro.core.labels import joint
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.io.wide import Wide, read_wide
from acdfrepro.pipeline.columns.codes import coded
from acdfrepro.pipeline.columns.evidence import Steps

THRESHOLD = 15.0  # nats; chance gives so much at most once in 3 million tries, and 128 columns make about 8,000
LAGS = (1, 2, 3)  # an emulator or a motor may take a few steps to answer
STEPS_PER_CONTEXT = 20  # on average; with fewer, hardly any two steps can be compared
SAMPLE, OFTEN, NOTHING = 150_000, 0.1, 2.0  # steps; the share of them in which a column changes; nats
Codes = dict[str, NDArray]


@dataclass(frozen=True)
class Ranking:
    """Which columns the actions move. The entries of a vector are named by their index, as text.

    Attributes:
        columns: Those with over 15 nats of evidence, strongest first.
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
    rows = wide.episodes.observations[:, 0]
    return {name: coded(wide.values[name])[rows] for name in _shown(wide.names, "reading columns", progress)}


def ranked(data: Trajectories, codes: Codes, progress: bool) -> Ranking:
    """A column is tested given what the policy looks at, and again given all the columns that were found."""
    previous = np.zeros(len(data), np.uint8)
    previous[data.pairs()[1]] = data.actions[data.pairs()[0]]
    habit = _policy_context(data, np.zeros(len(data), int), [previous])
    evidence = _scores(data, codes, habit, LAGS, progress)
    policy = _policy_context(data, habit, [codes[name] for name in _selected(evidence)])
    evidence = evidence if policy is habit else _scores(data, codes, policy, LAGS, progress)
    state = _widened(data, policy, [codes[name] for name in _selected(evidence)])
    if state.max() > policy.max():  # a flag that is set on entering a state, or on leaving it, shows only so
        given_state = _scores(data, codes, state, LAGS[:2], progress)
        evidence = {name: max(score, given_state[name]) for name, score in evidence.items()}
    order = sorted(evidence, key=lambda name: -evidence[name])
    return Ranking(_selected(evidence), {name: round(evidence[name], 2) or 0.0 for name in order})


def _scores(
    data: Trajectories, codes: Codes, context: NDArray, gaps: tuple[int, ...], progress: bool
) -> dict[str, float]:
    """In a long log, a column that changes often and shows nothing in a sample of the steps is tested no further."""
    sampled = np.random.default_rng(0).permutation(len(data)) < SAMPLE

    def steps(gap: int, kept: NDArray) -> Steps:
        first, last = data.pairs(gap)
        first, last = first[kept[first]], last[kept[first]]
        return Steps.of(data, first, last, context[first])

    whole = [steps(gap, np.ones(len(data), bool)) for gap in gaps]
    sample = [] if sampled.all() else [steps(gap, sampled) for gap in gaps]

    def score(column: NDArray) -> float:
        is_restless = sample and np.mean(column[sample[0].first] != column[sample[0].last]) > OFTEN
        if is_restless and (glimpse := max(part.moves(column) for part in sample)) < NOTHING:
            return glimpse
        return max(part.moves(column) for part in whole)

    return {name: score(codes[name]) for name in _shown(codes, "testing columns", progress)}


def _selected(evidence: dict[str, float]) -> list[str]:
    return sorted((name for name, score in evidence.items() if score > THRESHOLD), key=lambda name: -evidence[name])


def _policy_context(data: Trajectories, context: NDArray, candidates: list[NDArray]) -> NDArray:
    """Add the columns that predict the action, best first. Else whatever goes with them would seem to be moved."""
    first, last = data.pairs()
    while candidates:
        steps = Steps.of(data, first, last, context[first])
        gains = [steps.predicts(codes) for codes in candidates]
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

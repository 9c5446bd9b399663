"""From a network's latents to a state for each frame, by counting. No network is in this file."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.cluster.hierarchy import fcluster, linkage
from sklearn.neighbors import NearestNeighbors

from acdfrepro.core import association
from acdfrepro.core.frames import MAX_FRAMES, frame_labels, whitened_sketch
from acdfrepro.core.labels import canonical, joint, pair_off
from acdfrepro.core.machine import UNSEEN, machine_of
from acdfrepro.core.quotient import is_busy
from acdfrepro.core.statistics import SIGMAS, dependence, group_means
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.deep.settings import JITTER, Recipe
from acdfrepro.learners.clusters import MIN_FRAMES, affordable, k_means
from acdfrepro.learners.merge.learner import merge
from acdfrepro.learners.neural.counted import counted_loss, merge_by_inverse_loss
from acdfrepro.learners.neural.smoothing import smoothed
from acdfrepro.tabular.exact import PAPER_TOLERANCE
from acdfrepro.tabular.greedy import merge_codes

CLUSTERS = (400, 1000, 2500)  # tried in turn; see `_merged_clusters`
RESOLUTION = 2.5 * JITTER  # centres this close are one cluster
CLUSTERS_EACH = 10  # a state with so many needs no more
# Shares of the steps that conflict with the majority transition function:
NEARLY_DETERMINISTIC = 0.02
MOSTLY_NOISE = 0.4  # above this, smoothing would invent a machine that fits
RARE = 0.01  # of the mean state's frames; a smaller state may be a few misread frames, so the rounds go on
SMOOTHINGS = 4
GAPS = 3  # a network can settle on a ring of half the true length, which no single step contradicts
MISREAD = 0.001  # of the frames: so few may be left in a wrong state


class Candidate(NamedTuple):
    clusters: NDArray  # of each frame, by k-means
    states: NDArray  # of each frame
    loss: float  # of the states, by counting
    is_complete: bool  # whether the states are deterministic, and miss no effect of the actions

    @property
    def n_states(self) -> int:
        return int(self.states.max()) + 1


def candidate(latents: NDArray, data: Trajectories, recipe: Recipe) -> Candidate:
    """Cluster the latents, and merge the clusters by the method's own loss. AC-State never asks for determinism."""
    if recipe.method == "acdf":
        clusters, states = _merged_clusters(latents, data, recipe.seed)
        is_complete = False
        if machine_of(states, data).conflict_share <= MOSTLY_NOISE:
            states = _without_clocks(_corrected(states, clusters, data), data, recipe.seed)
            is_complete = _is_complete(states, data, recipe.seed)
    else:
        clusters = _clusters(latents, _cluster_counts(data)[0], recipe.seed)
        states, is_complete = merge_by_inverse_loss(clusters, data, recipe.K), False
    return Candidate(clusters, states, counted_loss(states, data, recipe.K, recipe.method), is_complete)


def best(candidates: Sequence[Candidate]) -> Candidate:
    """The paper's rule: the fewest states among those of least loss. Of equals, the latest."""
    least = min(one.loss for one in candidates)
    tied = [
        one for one in reversed(candidates) if one.loss <= least * (1 + PAPER_TOLERANCE.relative) or one.is_complete
    ]
    return min(tied, key=lambda one: (not one.is_complete, one.n_states))


def without_rare_copies(states: NDArray, latents: NDArray, data: Trajectories) -> NDArray:
    """Join each rare state to the one with the nearest latents, if they have tried a move alike and none differently.

    Counting joins two clusters only if one move leads to both, and the moves into a rare state may each be made once.
    """
    machine, centres = machine_of(states, data), group_means(latents, states)
    rare = np.flatnonzero(~is_busy(machine) & np.any(machine.transitions == UNSEEN, axis=1))
    if len(rare) == 0 or machine.n_states == 1:
        return states
    nearest = NearestNeighbors(n_neighbors=1).fit(centres).kneighbors()[1][rare, 0]
    mine, theirs = machine.transitions[rare], machine.transitions[nearest]
    is_shared = (mine != UNSEEN) & (theirs != UNSEEN)
    agree = is_shared.any(axis=1) & np.all((mine == theirs) | ~is_shared, axis=1)
    return pair_off(machine.n_states, np.column_stack([nearest, rare])[agree])[states]


def repeated_states(data: Trajectories) -> NDArray | None:
    """If the same frames come again and again, they are labels, and the merge learner can merge them."""
    labels = frame_labels(data.observations)
    return _minimal(labels, data) if labels.max() < len(data) // MIN_FRAMES else None


def without_rare_starts(data: Trajectories, states: NDArray) -> tuple[Trajectories, NDArray]:
    """Leave out each state of few frames that no other leads to, so that the network places those by their appearance.

    Labels are merged by the steps into them. One that only starts an episode may be left as a state of its own.
    """
    first, last = data.pairs()
    is_entered = np.isin(states, states[last][states[first] != states[last]])
    untaught = ~is_entered & (np.bincount(states)[states] < MIN_FRAMES)
    if not 0 < untaught.mean() <= MISREAD:
        return data, states
    rest, labelled = (part.only(~untaught).compacted() for part in (data, data.relabelled(states)))
    return rest, canonical(labelled.observations)


def _clusters(latents: NDArray, count: int, seed: int) -> NDArray:
    """By k-means, and then with centres joined that the heads could hardly tell apart through the jitter.

    No loss presses on differences so small, so they are what is left of the exogenous noise.
    """
    clusters = k_means(latents.astype(float), count, seed)  # its start would convert them for every centre
    if clusters.max() == 0:
        return clusters
    centres = group_means(latents, clusters)
    return canonical(fcluster(linkage(centres, "complete"), RESOLUTION, "distance")[clusters])


def _cluster_counts(data: Trajectories) -> list[int]:
    return sorted({affordable(count, len(data)) for count in CLUSTERS})


def _merged_clusters(latents: NDArray, data: Trajectories, seed: int) -> tuple[NDArray, NDArray]:
    """Clusters that are too coarse merge into a small machine that nearly fits, so each state must have several.

    If hardly any merge, the latents are mostly noise, and more clusters would only divide that.
    """
    for count in _cluster_counts(data):
        clusters = _clusters(latents, count, seed)
        merged = merge_codes(clusters, data)
        conflicts = machine_of(merged, data).conflict_share
        is_noise = conflicts > 1 - MOSTLY_NOISE
        clusters_each = 2 if conflicts < NEARLY_DETERMINISTIC else CLUSTERS_EACH
        if clusters_each * merged.max() < count or is_noise:
            break
    return clusters, merged


def _corrected(states: NDArray, clusters: NDArray, data: Trajectories) -> NDArray:
    for _ in range(SMOOTHINGS):
        states = merge_codes(smoothed(states, clusters, data), data)
    return states


def _without_clocks(states: NDArray, data: Trajectories, seed: int) -> NDArray:
    minimal = _minimal(states, data)
    return states if _loses_control(minimal, states, data, seed) else minimal


def _is_complete(states: NDArray, data: Trajectories, seed: int) -> bool:
    sizes = np.bincount(states)
    if machine_of(states, data).conflict_share >= 2 * MISREAD or len(sizes) == 1 or sizes.min() < RARE * sizes.mean():
        return False
    return not any(sigmas > SIGMAS for sigmas in _left_to_learn(states, data, np.random.default_rng(seed)))


def _left_to_learn(states: NDArray, data: Trajectories, rng: np.random.Generator) -> Iterator[float]:
    """How far the inverse loss could still fall, if the observations could be seen beside their states."""
    if not data.has_frames:
        (first, last), seen = data.pairs(), data.observations
        yield dependence(data.actions[first], seen[last], joint(seen[first], states[last]), rng)
        return
    kept = data.head_rows(MAX_FRAMES)
    data, states = data.taking(kept), states[kept]
    features = whitened_sketch(data.observations, rng)
    for first, last in map(data.pairs, range(1, GAPS + 1)):
        groups = joint(states[first], states[last])
        yield association.with_pair(data.actions[first], features[first], features[last], groups, rng)
    first, last = data.pairs()
    final = np.flatnonzero(~np.isin(states[last], states[first]))[: association.MAX_WHOLE_FRAMES]
    moves = joint(states[first[final]], data.actions[first[final]])
    yield association.with_some_pixel(moves, data.observations[last[final]], states[last[final]], rng)


def _minimal(codes: NDArray, data: Trajectories) -> NDArray:
    return canonical(merge(data.relabelled(codes))(codes))


def _loses_control(coarse: NDArray, fine: NDArray, data: Trajectories, seed: int) -> bool:
    """A few misread frames can make the merge learner keep only a robot's heading. A gap of two shows that."""
    first, last = data.pairs(2)
    if len(first) == 0:
        return False
    outcome, group = joint(fine[first], fine[last]), joint(coarse[first], coarse[last])
    return dependence(data.actions[first], outcome, group, np.random.default_rng(seed)) > SIGMAS

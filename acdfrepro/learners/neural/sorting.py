"""From a network's latents to a state for each frame, by counting. No network is in this file."""

import warnings

import numpy as np
from numpy.typing import NDArray
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning

from acdfrepro.core.compiled import compiled
from acdfrepro.core.labels import canonical
from acdfrepro.core.machine import UNSEEN, machine_of
from acdfrepro.core.trajectories import END, Trajectories, episode_numbers
from acdfrepro.learners.linear.merging import merge_codes
from acdfrepro.learners.merge.learner import merge

SLIP = 0.001  # the chance that a step ignores the table, which may itself be wrong
STRAY = 0.05  # the chance that a frame falls in a cluster that has nothing to do with its state
PRIOR_FRAMES = 20  # a state with few frames may show as any cluster
ROUNDS = 4
MOST_BELIEFS = 2**23  # frames times states that are smoothed at once


def clusters_of(latents: NDArray, count: int, seed: int) -> NDArray:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # there may be fewer distinct latents than centres
        return canonical(KMeans(count, n_init=1, max_iter=10, random_state=seed % 2**32).fit_predict(latents))


def settled(states: NDArray, clusters: NDArray, data: Trajectories, seed: int) -> NDArray:
    """Mend the states by their neighbours in time, merge what that shows to be the same, and drop any clock."""
    for _ in range(ROUNDS):
        states = merge_codes(smoothed(states, clusters, data), data)
    return minimal(states, data, seed)


def minimal(codes: NDArray, data: Trajectories, seed: int) -> NDArray:
    return canonical(merge(data.relabelled(codes), seed)(codes))


def smoothed(states: NDArray, clusters: NDArray, data: Trajectories) -> NDArray:
    """Each frame's likeliest state, if the majority table holds and the frames' clusters are a noisy sign of it."""
    table = machine_of(states, data).transitions
    counts = np.zeros((clusters.max() + 1, len(table)))
    np.add.at(counts, (clusters, states), 1)
    usual = counts.sum(axis=1, keepdims=True) / len(states)
    shown = (1 - STRAY) * (counts + PRIOR_FRAMES * usual) / (counts.sum(axis=0) + PRIOR_FRAMES) + STRAY * usual
    order, likeliest = np.argsort(episode_numbers(data.following), kind="stable"), np.empty_like(states)
    for rows in np.array_split(order, -(-len(states) * len(table) // MOST_BELIEFS)):
        likeliest[rows] = _forward_backward(table, shown, clusters[rows], data.actions[rows])
    return likeliest


@compiled
def _forward_backward(table: NDArray, shown: NDArray, clusters: NDArray, actions: NDArray) -> NDArray:
    size = len(table)
    beliefs = np.zeros((len(clusters), size))
    for t in range(len(clusters)):
        anywhere = 1.0
        if t and actions[t - 1] != END:
            for state in range(size):
                if table[state, actions[t - 1]] != UNSEEN:
                    beliefs[t, table[state, actions[t - 1]]] += (1 - SLIP) * beliefs[t - 1, state]
            anywhere -= beliefs[t].sum()
        beliefs[t] = (beliefs[t] + anywhere / size) * shown[clusters[t]]
        beliefs[t] /= beliefs[t].sum()

    likeliest, ahead = np.empty(len(clusters), np.int64), np.ones(size)
    for t in range(len(clusters) - 1, -1, -1):
        fits = np.ones(size)  # `ahead` has a mean of one
        if actions[t] != END:
            for state in range(size):
                if table[state, actions[t]] != UNSEEN:
                    fits[state] = (1 - SLIP) * ahead[table[state, actions[t]]] + SLIP
        likeliest[t] = np.argmax(beliefs[t] * fits)
        ahead = fits * shown[clusters[t]]
        ahead /= ahead.mean()
    return likeliest

"""Correcting single frames' states from their neighbours in time, as in a hidden Markov model."""

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.compiled import compiled
from acdfrepro.core.machine import UNSEEN, machine_of
from acdfrepro.core.statistics import MAX_CELLS
from acdfrepro.core.trajectories import END, Trajectories, episode_numbers

SLIP = 0.001  # the chance that a step ignores the transition function, which may itself be wrong
OUTLIER = 0.05  # the chance that a frame falls in a cluster that has nothing to do with its state
PRIOR_FRAMES = 20  # a state with few frames may show as any cluster


def smoothed(states: NDArray, clusters: NDArray, data: Trajectories) -> NDArray:
    """Each frame's likeliest state, if the majority table holds and the frames' clusters are a noisy sign of it."""
    table = machine_of(states, data).transitions
    counts = np.zeros((clusters.max() + 1, len(table)))
    np.add.at(counts, (clusters, states), 1)
    usual = counts.sum(axis=1, keepdims=True) / len(states)
    shown = (1 - OUTLIER) * (counts + PRIOR_FRAMES * usual) / (counts.sum(axis=0) + PRIOR_FRAMES) + OUTLIER * usual
    order, likeliest = np.argsort(episode_numbers(data.following), kind="stable"), np.empty_like(states)
    for rows in np.array_split(order, -(-len(states) * len(table) // MAX_CELLS)):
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

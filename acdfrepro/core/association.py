"""Permutation tests of a label against frames, within groups of steps. Each gives standard deviations."""

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.labels import joint
from acdfrepro.core.machine import MAX_MISREAD
from acdfrepro.core.statistics import group_means, permutation_test, summing

MAX_WHOLE_FRAMES = 500  # in a test that holds all their pixels


def with_mean(labels: NDArray, features: NDArray, groups: NDArray, rng: np.random.Generator) -> float:
    """An analysis of variance: how far apart the labels' mean features are."""
    order = np.argsort(groups, kind="stable")
    labels, features, groups = labels[order], features[order].astype(float), groups[order]

    def between_labels(order: NDArray) -> float:
        cell = joint(groups, labels[order])
        return float(np.sum(np.square(summing(cell) @ features).sum(axis=1) / np.bincount(cell)))

    return permutation_test(between_labels, groups, rng, features.shape[1] + 1.0)  # one odd frame adds about so much


def with_some_pixel(labels: NDArray, frames: NDArray, groups: NDArray, rng: np.random.Generator) -> float:
    """The same for the one pixel that differs most. It holds all the pixels, so give it few frames."""
    groups = np.unique(groups, return_inverse=True)[1]
    cell = joint(groups, labels)
    if cell.max(initial=0) == groups.max(initial=0):
        return 0.0
    pixels = frames.reshape(len(cell), -1).astype(np.float32)
    pixels -= group_means(pixels, groups)[groups]
    pixels = pixels[:, np.ptp(pixels, axis=0) > 0]
    pixels /= np.sqrt(group_means(pixels**2, groups) + 1e-12)[groups]
    owner = groups[np.unique(cell, return_index=True)[1]]

    def best_pixel(order: NDArray) -> float:
        between_labels = np.square(summing(cell[order]) @ pixels) / np.bincount(cell)[:, None]
        return float(np.max(summing(owner) @ between_labels, initial=0)) / 2  # in nats, if the pixel is normal

    return permutation_test(best_pixel, groups, rng)


def with_pair(labels: NDArray, before: NDArray, after: NDArray, groups: NDArray, rng: np.random.Generator) -> float:
    """The squared covariance of the label with each product of two frames' features, which must be whitened."""
    if after.size == 0:
        return 0.0
    order = np.argsort(groups, kind="stable")
    labels, before, after, groups = labels[order], before[order], after[order], groups[order]
    before = np.column_stack([before, np.ones(len(before), before.dtype)])
    counts = np.zeros((groups.max() + 1, labels.max() + 1), np.float32)
    np.add.at(counts, (groups, labels), 1)
    shares = (counts / counts.sum(axis=1, keepdims=True))[groups]
    expected = [(before * share[:, None]).T @ after for share in shares.T]

    def squared_covariance(order: NDArray) -> float:
        taken = labels[order]
        moments = (before[taken == label].T @ after[taken == label] for label in range(len(expected)))
        return float(sum(np.square(moment - usual).sum() for moment, usual in zip(moments, expected, strict=True)))

    # A few misread frames move the sum of so many squares by less than their share of its chance size.
    by_chance = before.size * after.shape[1] * float(1 - np.square(shares).sum(axis=1).mean())
    return permutation_test(squared_covariance, groups, rng, MAX_MISREAD * by_chance + 1e-3)

"""Small tools for arrays of whole-number labels."""

import numpy as np
from numpy.typing import ArrayLike, NDArray


def tally(*columns: NDArray, weights: NDArray | None = None) -> NDArray:
    """The distinct rows of some columns of whole numbers, sorted, with a last column of counts."""
    shape = [int(column.max(initial=0)) + 1 for column in columns]
    keys = np.ravel_multi_index(columns, shape)
    if weights is None:
        keys, counts = np.unique(keys, return_counts=True)
    else:
        keys, inverse = np.unique(keys, return_inverse=True)
        counts = np.bincount(inverse, weights).astype(np.int64)
    return np.column_stack([*np.unravel_index(keys, shape), counts])


def canonical(labels: ArrayLike) -> NDArray:
    """Number labels by first appearance, so that equal partitions become equal arrays."""
    _, first, inverse = np.unique(labels, return_index=True, return_inverse=True)
    return np.argsort(np.argsort(first))[inverse]


def joint(first: NDArray, second: NDArray) -> NDArray:
    """One label, numbered from 0, for each distinct pair of labels."""
    return np.unique(first * (second.max(initial=0) + 1) + second, return_inverse=True)[1]


def occurrences(labels: NDArray) -> NDArray:
    """For each label, how often it occurs."""
    return np.bincount(labels)[labels]


def pair_off(size: int, pairs: NDArray) -> NDArray:
    """New labels that join each pair in turn, unless one of its members is already taken."""
    labels, taken = np.arange(size), np.zeros(size, bool)
    for one, other in pairs.tolist():
        if not (taken[one] or taken[other]):
            labels[other], taken[[one, other]] = one, True
    return canonical(labels)


def pairs_within(groups: NDArray, sizes: NDArray, most: int) -> tuple[NDArray, NDArray]:
    """Each two rows of one group. If those are too many, each row is paired only with its group's largest few."""
    order = np.lexsort((-sizes, groups))
    first = np.searchsorted(groups[order], groups[order])
    larger = np.arange(len(order)) - first
    while larger.sum() > most and larger.max() > 1:
        larger = np.minimum(larger, larger.max() // 2)
    row = np.repeat(np.arange(len(order)), larger)
    rank = np.arange(len(row)) - np.repeat(larger.cumsum() - larger, larger)
    return order[row], order[first[row] + rank]

"""Slow twins of the fast paths, written from the definitions and sharing no code with the package."""

import math
from collections import Counter

from hypothesis import settings

quick = settings(max_examples=40, deadline=None, derandomize=True, database=None)


def partitions(n):
    """In dictionary order."""
    if n == 1:
        return [[0]]
    return [[*head, label] for head in partitions(n - 1) for label in range(max(head) + 2)]


def cells(counts):
    """A count array as {(x, y, action, k): count}."""
    return {index: counts[index] for index in zip(*counts.nonzero(), strict=True)}


def cross_entropy(train, validation, outcomes):
    """Each is a list of (condition, outcome, count)."""
    joint, marginal = Counter(), Counter()
    for condition, outcome, count in train:
        joint[condition, outcome] += count
        marginal[condition] += count
    total = 0.0
    for condition, outcome, count in validation:
        chance = (joint[condition, outcome] / marginal[condition] or 1e-7) if marginal[condition] else 1 / outcomes
        total -= count * math.log(chance)
    return total / sum(count for _, _, count in validation)


def loss(phi, method, train, validation):
    actions, K = train.shape[2:]
    both = cells(train), cells(validation)
    inverse = sum(
        cross_entropy(
            *([((phi[x], phi[y]), a, n) for (x, y, a, k), n in data.items() if k == gap] for data in both),
            actions,
        )
        for gap in range(K)
    )
    steps = ([((phi[x], a), phi[y], n) for (x, y, a, k), n in data.items() if k == 0] for data in both)
    return inverse / K + (cross_entropy(*steps, max(phi) + 1) if method == "acdf" else 0)


def search(method, train, validation):
    scored = [(loss(phi, method, train, validation), phi) for phi in partitions(len(train))]
    best = min(value for value, _ in scored)
    near = [(value, phi) for value, phi in scored if value <= 1.001 * best + 1e-12]
    fewest = [(value, phi) for value, phi in near if max(phi) == min(max(phi) for _, phi in near)]
    return next(phi for value, phi in fewest if value <= min(fewest)[0] + 1e-12)


def witness_distances(table):
    n = len(table)
    found, reached = [[math.inf] * n for _ in range(n)], [{state} for state in range(n)]
    for k in range(n * n + 1):
        for ends in reached:
            for a in ends:
                for b in ends:
                    found[a][b] = min(found[a][b], k)
        reached = [{successor for state in ends for successor in table[state]} for ends in reached]
    return found


def closure(edges, n):
    label = list(range(n))
    while pair := next(
        (
            (label[y], label[w])
            for x, a, y in edges
            for v, b, w in edges
            if (label[x], a) == (label[v], b) and label[y] != label[w]
        ),
        None,
    ):
        label = [pair[0] if value == pair[1] else value for value in label]
    return label

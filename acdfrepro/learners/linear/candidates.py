"""Candidate encoders from linear algebra alone: find what actions move, split too finely, merge, and prune."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.base import DEFAULT_K
from acdfrepro.core.closure import controls_nothing
from acdfrepro.core.labels import canonical
from acdfrepro.core.machine import machine_of
from acdfrepro.core.statistics import summing
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.learners.clusters import affordable, k_means
from acdfrepro.tabular.counts import count_pairs
from acdfrepro.tabular.greedy import merge_codes
from acdfrepro.tabular.losses import loss

# These were tuned on the frame worlds, on seeds below 2000.
CENTRES = 200  # twice the most states that the learner is meant for, so that k-means splits too finely
DIRECTIONS = 64  # kept for k-means: about one for each state
KEPT, FEWEST = 0.6, 24  # the share of the features that each round keeps, and where that stops
RIDGE = 0.01  # as a share of a component's variance: it damps only the faint ones
FAINTEST = 1e-4  # of the largest variance; below it, a component is mostly rounding in single precision
TRIES = 3  # at k-means in each round, and at relabelling in each try
STATE_COST = 20.0  # nats over the whole data set: more than a needless state gains by overfitting


class Candidate(NamedTuple):
    codes: NDArray  # of each frame, from a classifier fitted to all the others
    columns: NDArray  # the features that it reads
    weights: NDArray
    bias: NDArray
    importance: NDArray
    score: float


class Whitened:
    """Features as uncorrelated components `y`, with the faintest dropped and the faint ones damped."""

    def __init__(self, x: NDArray, covariance: NDArray) -> None:
        values, vectors = np.linalg.eigh(covariance)
        real = values > FAINTEST * values[-1]
        values, vectors = values[real], vectors[:, real]
        self.variances = values / (values + RIDGE * values.mean())
        self.basis = (vectors * np.sqrt(self.variances / values)).astype(np.float32)
        self.y = x @ self.basis


def candidates(x: NDArray, data: Trajectories, rng: np.random.Generator, centres: int = CENTRES) -> Iterator[Candidate]:
    """Encoders of the centred features `x`, on fewer and fewer of them, until they stop improving on a flawless one."""
    covariance, columns = (x.T @ x).astype(float) / len(x), np.arange(x.shape[1])
    moved: NDArray | None = None
    best: Candidate | None = None
    while True:
        space = Whitened(x[:, columns], covariance[np.ix_(columns, columns)])
        directions = _moved_by_actions(space.y, space.y if moved is None else moved, data)
        moved = space.y @ directions
        variance, before, found = covariance.diagonal()[columns], best, []
        for _ in range(TRIES):
            # The actions' directions keep hold of every state; those of the best codes so far sharpen them.
            sharper = [space.y @ _successor_directions(space.y, best.codes, data)] if best else []
            codes, weights, bias = _cluster_and_merge(np.hstack([moved, *sharper]), space, data, rng, centres)
            weights = space.basis @ weights
            importance = _importance(variance, weights - weights.mean(axis=1, keepdims=True))
            found.append(Candidate(codes, columns, weights, bias, importance, score(codes, data)))
            yield found[-1]
            best = found[-1] if best is None or found[-1].score < best.score - 1e-9 else best
        settled = best and best is before and _flawless(best.codes, data)
        if settled or KEPT * len(columns) < FEWEST:
            return
        to_the_actions = _importance(variance, space.basis @ directions)
        to_the_codes = min(found, key=lambda one: one.score).importance
        columns = _most_important(columns, to_the_actions + to_the_codes)


def _most_important(columns: NDArray, importance: NDArray) -> NDArray:
    ranked = columns[np.argsort(-importance, kind="stable")]
    return np.sort(ranked[: int(KEPT * len(columns))])


def score(codes: NDArray, data: Trajectories) -> float:
    """The ACDF loss of some codes at the default horizon, plus a cost for each code, for each frame."""
    counts = count_pairs(data.relabelled(codes), DEFAULT_K)
    fit = loss(np.arange(len(counts)), "acdf", counts[..., counts.any(axis=(0, 1, 2))])
    return fit + STATE_COST * len(counts) / len(data)


def _flawless(codes: NDArray, data: Trajectories) -> bool:
    machine = machine_of(codes, data)
    return len(machine.conflicts) == len(machine.unseen) == 0 and not controls_nothing(machine)


def _importance(variance: NDArray, weights: NDArray) -> NDArray:
    power = variance * np.square(weights).sum(axis=1)
    return power / power.sum() if power.any() else power


def _leading(factor: NDArray, most: int) -> NDArray:
    """The top eigenvectors of factor.T @ factor, each scaled by how far it stands above the rest."""
    wide = len(factor) < factor.shape[1]  # then the smaller Gram matrix has the same eigenvalues
    values, vectors = np.linalg.eigh(factor @ factor.T if wide else factor.T @ factor)
    values, vectors = np.maximum(values[::-1], 0), vectors[:, ::-1][:, :most]
    if wide:
        vectors = factor.T @ vectors / np.sqrt(np.maximum(values[:most], 1e-6 * values[0] + 1e-30))
    rest = values[most] if len(values) > most else 0
    return vectors * np.sqrt((values[:most] - rest) / max(values[0] - rest, 1e-30))


def _moved_by_actions(y: NDArray, z: NDArray, data: Trajectories) -> NDArray:
    """The directions of y whose future depends on the action, alone or together with the present z."""
    context, moments = np.column_stack([z, np.ones(len(z), z.dtype)]), []
    for k in range(1, DEFAULT_K + 1):
        first, last = data.pairs(k)
        taken = data.actions[first]
        shares = np.bincount(taken) / max(len(taken), 1)
        sums = [context[first[taken == a]].T @ y[last[taken == a]] for a in np.flatnonzero(shares)]
        total = sum(sums)
        moments += [
            (part - float(p) * total) / float(len(taken) * np.sqrt(p))
            for part, p in zip(sums, shares[shares > 0], strict=True)
        ]
    return _leading(np.vstack(moments), DIRECTIONS)


def _group_sums(labels: NDArray, rows: NDArray) -> NDArray:
    return summing(labels).astype(rows.dtype) @ rows


def _successor_directions(y: NDArray, codes: NDArray, data: Trajectories) -> NDArray:
    """The directions of the next y that the code and the action predict."""
    first, last = data.pairs()
    group = canonical(codes[first] * data.n_actions + data.actions[first])
    return _leading(_group_sums(group, y[last]) / np.sqrt(np.bincount(group)[:, None]).astype(y.dtype), 2 * DIRECTIONS)


def _cluster_and_merge(
    z: NDArray, space: Whitened, data: Trajectories, rng: np.random.Generator, most: int
) -> tuple[NDArray, NDArray, NDArray]:
    codes = k_means(z, affordable(most, len(z)), int(rng.integers(2**31)))
    for _ in range(TRIES):
        codes, weights, bias = classify(space, merge_codes(codes, data))
    return codes, weights, bias


def classify(space: Whitened, codes: NDArray) -> tuple[NDArray, NDArray, NDArray]:
    """Ridge-regress the codes on y, and give each frame the code whose mean prediction is nearest to its own.

    The prediction for a frame leaves that frame out. Also returns the rule as weights on y and a bias.
    """
    y, sizes = space.y, np.bincount(codes)
    inverse = (1 / (len(y) * (space.variances + RIDGE))).astype(y.dtype)  # the components are uncorrelated
    scale = (1 / np.sqrt(sizes)).astype(y.dtype)
    slopes = inverse[:, None] * _group_sums(codes, y).T * scale
    targets = (np.eye(len(sizes), dtype=y.dtype)[codes] - (sizes / len(y)).astype(y.dtype)) * scale
    # A frame's leverage is the weight of its own target in its own prediction, so taking that out leaves it out.
    leverage = np.minimum(np.einsum("ij,ij,j->i", y, y, inverse) + 1 / len(y), 0.999)[:, None]
    left_out = (y @ slopes - leverage * targets) / (1 - leverage)
    means = _group_sums(codes, left_out) * scale[:, None] ** 2
    bias = -np.square(means).sum(axis=1) / 2
    used, relabelled = np.unique((left_out @ means.T + bias).argmax(axis=1), return_inverse=True)
    return relabelled, slopes @ means[used].T, bias[used]

"""The compiled loops of the exact search. They share a file, since numba's cache misses edits elsewhere.

A block of observations is a bit mask, with observation 0 as the highest bit. A table has one row for each
block and for each unordered pair of disjoint blocks, and one lane for each data set.

A flag, and not None, marks an argument as unused: each type of argument would take another second to compile.
"""

from functools import cache, partial
from typing import Any, NamedTuple, TypeAlias

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

from acdfrepro.core.compiled import compiled
from acdfrepro.tabular._lanes import any_at_most, doubled, doublings, if_positive, is_single, minimum

TIE = 1e-12  # nats: losses this close are equal
Vector: TypeAlias = Any  # both exist only inside a kernel; see `_lanes`
Rows: TypeAlias = Any
kernel = partial(compiled, error_model="numpy")


class Layout(NamedTuple):
    """Where each block is in a table. Its first row is the block with itself.

    Its pairs with the subsets of its free bits follow in rising order, so that the search reads memory in runs.
    """

    free: NDArray  # the lower bits that the block leaves free
    first_row: NDArray
    sizes: NDArray
    hexadecimal: NDArray  # the block's bits, read as digits in base 16


@cache
def layout(n: int) -> Layout:
    blocks = np.arange(1 << n)
    bits = blocks[:, None] >> np.arange(n) & 1
    free, sizes = (1 << np.frexp(blocks)[1].astype(np.int64)) - 1 - blocks, bits.sum(axis=1)
    return Layout(free, np.r_[0, 0, np.cumsum(1 << sizes[free[1:]])], sizes, bits @ 16 ** np.arange(n))


@njit(inline="always")
def _rank(subset: int, free: int, sizes: NDArray) -> int:
    """The place of a subset among those of `free`: its bits, with the gaps between free bits closed."""
    rank = 0
    while subset:
        rank |= 1 << sizes[np.uint64(free & (subset & -subset) - 1)]
        subset &= subset - 1
    return rank


@njit(inline="always")
def _log_ratio(x: Vector, y: Vector) -> Vector:
    """log(x / y) to the lanes' precision, by a series, since the C library's logarithm takes one number at a time."""
    near = doubled(x, y)
    s = (x - near) / (x + near)  # log(x / near) = 2 atanh(s), and |s| < 0.21
    z = s * s
    tail = 2 / 7 + z * (2 / 9)
    if not is_single(x):
        tail += z * z * (2 / 11 + z * (2 / 13 + z * (2 / 15 + z * (2 / 17))))
    return s * (2.0 + z * (2 / 3 + z * (2 / 5 + z * tail))) + doublings(x, y) * np.log(2.0)


@kernel
def fill(
    table: Rows,
    weight: float,
    flows: Rows,
    forward: bool,
    tried: Rows,
    floor: float,
    n: int,
    places: Layout,
    actions: int,
    links: Rows,
    sums: Rows,
    share: int,
    shares: int,
) -> None:
    """Move this share of a table's rows toward the costs at one gap, by `weight` of the way.

    flows[x, y, direction, kind, action] holds training counts (kind 0) and validation shares (kind 1), from
    x to y and then from y to x, with x and y as bits. The costs are the inverse loss's, or the `forward`
    loss's. For that, tried[block, action] counts the training steps out of a block, and steps out of an untried
    one are left to `walk`. `links` and `sums` are scratch: the flows between the block and each observation, by
    the block's size, and between the block and another, by the other's.
    """
    free, first_row, sizes, _ = places
    span = 4 * actions
    if_no_count, if_no_total = -np.log(floor), 0.0 if forward else np.log(actions)

    for block in range(1, 1 << n):
        # Counting upward, the latest smaller set is this one without its lowest bit.
        link, lowest = sizes[block] * n * span, trailing_zeros(block) * n * span
        for j in range(n * span):
            links[link + j] = links[link - n * span + j] + flows[lowest + j]
        if block % shares != share:
            continue
        for j in range(span):
            sums[n * span + j] = 0.0
            for y in range(n):
                if block >> y & 1:
                    sums[n * span + j] += links[link + y * span + j]

        other, at = 0, n * span
        for row in range(first_row[block], first_row[block + 1]):
            cost = (1 - weight) * table[row]
            for direction in range(2 if other else 1):
                first = at + direction * 2 * actions
                total = sums[first]
                for a in range(1, actions):
                    total += sums[first + a]
                for a in range(actions):
                    if forward:
                        total = tried[(other if direction else block) * actions + a]
                    count, fallback = sums[first + a], if_positive(total, if_no_count, if_no_total)
                    cost += weight * sums[first + actions + a] * if_positive(count, _log_ratio(total, count), fallback)
            table[row] = cost

            other = (other - free[block]) & free[block]
            if other == 0:
                break
            at, lowest = sizes[other] * span, link + trailing_zeros(other) * span
            for j in range(span):
                sums[at + j] = sums[at - span + j] + links[lowest + j]


@kernel
def walk(
    table: Rows,
    unavoidable: Rows,
    has_more: bool,
    added: Rows,
    guessed: Rows,
    places: Layout,
    price: Rows,
    paid: Rows,
    bar: Rows,
    paid_array: NDArray,
    bar_array: NDArray,
    rounding: float,
    reach: tuple[float, float],
    listing: bool,
    reached: NDArray,
    share: int,
    shares: int,
) -> tuple[NDArray, NDArray, NDArray, list[tuple[int, int]]]:
    """Search this share of the partitions, depth first, one block at a time.

    A partition into m blocks costs the rows of its blocks and their pairs in `table`. If it `has_more`, add those in
    `added`, and log m for each unit of `guessed[block]`. Only `table` is summed on the way down; `unavoidable[rest]`
    bounds all else from below while the observations `rest` are unplaced. A branch is cut once, in every
    lane, it must end above `bar[size]`. That falls to the loss of each better partition with no more blocks, and to
    `reach[0] * loss + reach[1]` for one with more.

    Returns the best loss, the next best that came within its relative `rounding`, and the best partition,
    for each size and lane; a size that a smaller one matches, or that is out of reach, may be missed. When
    `listing`, the bar stays where it is, and every partition under it is returned with its lane.
    A partition is coded as its labels, written as the digits of a base-16 number.

    `price` and `paid` are scratch. At depth d, d blocks are placed, for `paid[d]`, and placing B next would
    add `price[(1 << n >> d) + B]`. The two arrays are `paid` and `bar` again, to be read lane by lane.
    `reached[share]` falls to each first block as the walk takes it, so that another thread can show progress.
    """
    n, lanes = len(paid_array) - 1, paid_array.shape[1]
    free, first_row, sizes, hexadecimal = places
    best, winner = np.full((n + 1, lanes), np.inf), np.zeros((n + 1, lanes), np.int64)
    second = best.copy()
    listed = [(0, 0) for _ in range(0)]
    rest, blocks, code = np.zeros(n + 1, np.int64), np.zeros(n + 1, np.int64), np.zeros(n + 1, np.int64)
    for block in range(1, 1 << n):
        price[(1 << n) + block] = table[first_row[block]]
    depth, rest[0], blocks[0] = 0, (1 << n) - 1, 1 << n

    while depth >= 0:
        block = blocks[depth] = (blocks[depth] - 1) & rest[depth]
        left = rest[depth] ^ block
        if block < left:  # the block no longer holds the first free observation
            depth -= 1
            continue
        if shares > 1 and depth == 1 and (7 * blocks[0] + block) % shares != share:
            continue
        here, size = 1 << n >> depth, depth + 1
        loss = paid[depth] + price[here + block]
        if not any_at_most(loss + unavoidable[left], bar[size + (left > 0)]):
            continue
        labels = code[depth] + depth * hexadecimal[block]

        if left:
            paid[size], other, reached[share] = loss, left, blocks[0]
            rank = ranks = _rank(left, free[block], sizes)
            while other:
                price[(here >> 1) + other] = price[here + other] + table[first_row[block] + rank]
                other, rank = (other - 1) & left, (rank - 1) & ranks
            depth, rest[size], blocks[size], code[size] = size, left, left + 1, labels
            continue

        for i in range(size if has_more else 0):
            loss += np.log(size) * guessed[blocks[i]]
            loss += added[first_row[blocks[i]]]
            for j in range(i):
                loss += added[first_row[blocks[j]] + _rank(blocks[i], free[blocks[j]], sizes)]
        if not any_at_most(loss, bar[size]):
            continue
        paid[size] = loss
        if listing:
            for j in range(lanes):
                if paid_array[size, j] <= bar_array[size, j]:
                    listed.append((labels, j))
            continue
        for j in range(lanes):
            margin = paid_array[size, j] - best[size, j]
            second[size, j] = min(second[size, j], max(paid_array[size, j], best[size, j]))
            if (margin < -TIE) | ((margin <= TIE) & (labels < winner[size, j])):
                best[size, j], winner[size, j] = paid_array[size, j], labels
        bar[size] = minimum(bar[size], loss * (1 + rounding) + 2 * TIE)  # the same size may still tie
        for smaller in range(size):
            bar[smaller] = minimum(bar[smaller], loss * reach[0] + reach[1])
        for larger in range(size + 1, n + 1):
            bar[larger] = minimum(bar[larger], loss * (1 - rounding) - TIE)
    return best, second, winner, listed

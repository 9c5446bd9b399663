"""The compiled loops of the exact search. They share a file, since numba's cache misses edits elsewhere.

A block of observations is a bit mask, with observation 0 as the highest bit. A table has one row for each
block and for each unordered pair of disjoint blocks, and one column, or lane, for each objective. Inner
loops run along lanes, so that they compile to vector instructions.
"""

import numpy as np
from numba import njit
from numba.cpython.unsafe.numbers import trailing_zeros
from numpy.typing import NDArray

TIE = 1e-12  # nats: losses this close are equal but for rounding
_FAST = {"contract", "arcp", "nsz"}
kernel = njit(cache=True, nogil=True, error_model="numpy", fastmath=_FAST)
inlined = njit(inline="always", error_model="numpy", fastmath=_FAST)


@kernel
def digits(n: int, base: int) -> NDArray:
    """Each mask of n bits, read as digits in another base."""
    values = np.zeros(1 << n, np.int64)
    for mask in range(1, 1 << n):
        values[mask] = base * values[mask >> 1] + (mask & 1)
    return values


@kernel
def layout(n: int) -> tuple[NDArray, NDArray]:
    """The pair B > C is in row `major[B] + minor[C]`; C = 0 gives the row of B with itself.

    That is the pair's base-3 number, less the numbers with a leading 2, which never occur.
    """
    major = digits(n, 3)
    minor = 2 * major
    for top in range(n):
        major[1 << top : 2 << top] -= (3**top + 1) // 2
    return major, minor


@inlined
def _log_ratio(numerator: float, denominator: float) -> float:
    """To about 1e-14, with no call to the C library, which would stop a loop from vectorising."""
    bits = np.float64(denominator).view(np.int64)
    power = (np.float64(numerator).view(np.int64) - bits + (1 << 51)) >> 52
    near = np.int64(bits + (power << 52)).view(np.float64)  # denominator * 2**power
    s = (numerator - near) / (numerator + near)  # log(numerator / near) = 2 atanh(s), and |s| < 0.21
    z = s * s
    z2 = z * z
    low = (2 + z * (2 / 3)) + z2 * (2 / 5 + z * (2 / 7))
    high = (2 / 9 + z * (2 / 11)) + z2 * (2 / 13 + z * (2 / 15) + z2 * (2 / 17))
    return s * (low + z2 * z2 * high) + np.int32(power) * np.log(2.0)


@inlined
def _surprise(count: float, total: float, if_no_count: float, if_no_total: float) -> float:
    value = _log_ratio(total, count)
    fallback = if_no_count if total > 0 else if_no_total
    return value if count > 0 else fallback


@kernel
def fill_tables(
    flows: NDArray, tried: NDArray, floor: float, inverse: NDArray, forward: NDArray, share: int, shares: int
) -> None:
    """Fill this share of the rows of both losses' tables.

    flows[x, y] holds the training counts of each action and then the validation shares of each action, as
    lanes (direction, k, data set), with x and y as bits. tried[block, action, data set] counts the training
    steps out of a block. `inverse` gets the mean over k = 1...K for as many of the last K as it has room for.
    """
    n, actions, lanes, sets = len(flows), flows.shape[2] // 2, flows.shape[3], forward.shape[1]
    half = lanes // 2
    kept = inverse.shape[1]
    major, minor = layout(n)
    never, uniform = -np.log(floor), np.log(actions)
    weights = 1.0 / (np.arange(half) // sets + 1)
    rows = np.empty((n, 2 * actions, lanes))  # between this block and each observation
    sums = np.zeros((n + 2, 2 * actions, lanes))  # between this block and another, by the other's size
    total, cost = np.empty(lanes), np.empty(lanes)
    flat_flows, flat_rows, flat_sums = flows.reshape(n, n, -1), rows.reshape(n, -1), sums.reshape(n + 2, -1)
    sizes = digits(n, 1)
    width = flat_rows.shape[1]

    for block in range(1 + share, 1 << n, shares):
        rows[:] = 0
        free = 0  # the other block comes from the lower bits that this one leaves
        for x in range(n):
            if block >> x & 1:
                flat_rows += flat_flows[x]
            elif block >> x:
                free |= 1 << x
        other = 0
        while True:
            if other:  # counting upward, the latest smaller set is `other` without its lowest bit
                at, y = sizes[other], trailing_zeros(other)
                for j in range(width):
                    flat_sums[at, j] = flat_sums[at - 1, j] + flat_rows[y, j]
            else:
                at = n + 1
                sums[at] = 0
                for y in range(n):
                    if block >> y & 1:
                        flat_sums[at] += flat_rows[y]
                sums[at, actions:] /= 2  # a block with itself is counted in both directions

            for j in range(lanes):
                total[j], cost[j] = sums[at, 0, j], 0.0
            for a in range(1, actions):
                for j in range(lanes):
                    total[j] += sums[at, a, j]
            for a in range(actions):
                for j in range(lanes):
                    cost[j] += sums[at, actions + a, j] * _surprise(sums[at, a, j], total[j], never, uniform)
            for j in range(half):
                total[j] = cost[j] + cost[np.uint64(half + j)]
            for j in range(half - sets):
                total[np.uint64(j + sets)] += total[j]
            row = major[block] + minor[other]
            for j in range(kept):
                lane = np.uint64(half - kept + j)
                inverse[row, j] = total[lane] * weights[lane]

            for j in range(sets):
                forward[row, j] = 0.0
            for offset, source in ((0, block), (half, other if other else block)):
                for a in range(actions):
                    for j in range(sets):
                        lane = np.uint64(offset + j)
                        step = _surprise(sums[at, a, lane], tried[source, a, j], never, 0.0)
                        forward[row, j] += sums[at, actions + a, lane] * step

            other = (other - free) & free
            if other == 0:
                break


@kernel
def walk(
    table: NDArray,
    guessed: NDArray,
    unavoidable: NDArray,
    ceiling: NDArray,
    relative: float,
    absolute: float,
    listed_size: int,
    share: int,
    shares: int,
) -> tuple[NDArray, NDArray, list[int]]:
    """Search this share of the partitions, depth first, one block at a time.

    A partition into m blocks costs the rows of its blocks and their pairs, plus log m for each unit of
    `guessed[block]` (which may have no rows). `unavoidable[rest]` bounds from below the cost of all pairs
    that touch the observations `rest`. A branch is cut once it must end above `ceiling` in every lane; the
    ceiling falls to within the tolerance of the best loss found.

    Returns the best loss and its partition for each size and lane, and every partition of `listed_size`
    under lane 0's ceiling. A partition is coded as its labels, written as the digits of a base-16 number.
    """
    n, lanes = trailing_zeros(len(unavoidable)), table.shape[1]
    major, minor = layout(n)
    hexadecimal = digits(n, 16)
    best, winner = np.full((n + 1, lanes), np.inf), np.zeros((n + 1, lanes), np.int64)
    listed = [np.int64(0) for _ in range(0)]
    ceiling, loss = ceiling.copy(), np.empty(lanes)
    # At depth d, d blocks are placed. Row `(1 << n >> d) + B` of `price` is what placing B next would add.
    price, paid = np.empty((2 << n, lanes)), np.zeros((n + 1, lanes))
    rest, blocks, code = np.zeros(n + 1, np.int64), np.zeros(n + 1, np.int64), np.zeros(n + 1, np.int64)
    for block in range(1, 1 << n):
        price[(1 << n) + block] = table[major[block]]
    depth, rest[0], blocks[0] = 0, (1 << n) - 1, 1 << n

    while depth >= 0:
        block = blocks[depth] = (blocks[depth] - 1) & rest[depth]
        left = rest[depth] ^ block
        if block < left:  # the block no longer holds the first free observation
            depth -= 1
            continue
        if depth == 1 and (7 * blocks[0] + block) % shares != share:
            continue
        here = (1 << n >> depth) + block
        labels = code[depth] + depth * hexadecimal[block]
        size = depth + 1
        hopeful = False
        for j in range(lanes):
            loss[j] = paid[depth, j] + price[here, j]
            hopeful |= loss[j] + unavoidable[left, j] <= ceiling[j]
        if not hopeful:
            continue

        if left:
            for j in range(lanes):
                paid[size, j] = loss[j]
            other = left
            while other:
                old, new, row = (1 << n >> depth) + other, (1 << n >> size) + other, major[block] + minor[other]
                for j in range(lanes):
                    price[new, j] = price[old, j] + table[row, j]
                other = (other - 1) & left
            depth, rest[size], blocks[size], code[size] = size, left, left + 1, labels
            continue

        if len(guessed):
            guess = np.log(size)
            for placed in range(size):
                for j in range(lanes):
                    loss[j] += guess * guessed[blocks[placed], j]
        for j in range(lanes):
            margin = loss[j] - best[size, j]
            if (margin < -TIE) | ((margin <= TIE) & (labels < winner[size, j])):
                best[size, j], winner[size, j] = loss[j], labels
        for j in range(lanes):
            ceiling[j] = min(ceiling[j], loss[j] * (1 + relative) + absolute + 2 * TIE)
        if size == listed_size and loss[0] <= ceiling[0]:
            listed.append(labels)
    return best, winner, listed

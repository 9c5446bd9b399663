"""Frames as labels, if they repeat exactly; and as a few features, for a statistical test."""

from dataclasses import dataclass
from functools import cached_property, lru_cache
from hashlib import blake2b

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.labels import canonical
from acdfrepro.core.trajectories import Trajectories, row_chunks

MAX_FRAMES, SKETCH = 12_000, 256  # frames and features in one test or linear fit, which then takes about a second
MAX_UNSEEN = 0.0025  # the share of new frames that a table of frames may fail to know
KEPT_BYTES = 2**25  # of recent frames, whose digests are remembered


def digests(frames: NDArray) -> list[str]:
    """A short text for each frame, which depends on its values and not on their type."""

    @lru_cache(min(KEPT_BYTES // max(frames[:1].nbytes, 1), MAX_FRAMES))  # a frame that repeats is only looked up
    def digest(raw: bytes) -> str:
        exact = np.frombuffer(raw, frames.dtype)
        single = exact.astype(np.float32) + 0  # adding zero makes -0.0 plain
        is_kept = exact.dtype.kind == "f" or np.array_equal(single, exact)
        return blake2b((single if is_kept else exact.astype(np.int64)).tobytes(), digest_size=12).hexdigest()

    return [digest(frame.tobytes()) for rows in row_chunks(frames) for frame in frames[rows]]


def frame_labels(*batches: NDArray) -> NDArray:
    """A number for each frame of each batch in turn. Equal frames get equal numbers."""
    return canonical([digest for frames in batches for digest in digests(frames)])


def repeat(labels: NDArray) -> bool:
    """Whether the next label will almost surely be an old one, by Good and Turing's estimate."""
    return bool(np.sum(np.bincount(labels) == 1) <= MAX_UNSEEN * len(labels))


def as_labels(data: Trajectories) -> Trajectories | None:
    """The data with a label for each observation; or None, if those are frames that do not repeat exactly."""
    if not data.has_frames:
        return data
    head = data.observations[:MAX_FRAMES]
    if len(head) < len(data) and len(set(digests(head))) == len(head):  # so as not to read a large file in vain
        return None
    names, labels = np.unique(digests(data.observations), return_inverse=True)
    if len(names) == 1 or not repeat(labels):
        return None
    labelled = data.relabelled(labels)
    labelled.observation_names = tuple(names.tolist())
    return labelled


@dataclass(frozen=True, eq=False)
class FrameTable:
    """An encoder of frames that repeat exactly: the code of each, by its digest. Any other frame gets -1."""

    digests: list[str]
    codes: NDArray

    def __call__(self, frames: NDArray) -> NDArray:
        return np.array([self._code_of.get(digest, -1) for digest in digests(frames)])

    @cached_property
    def _code_of(self) -> dict[str, int]:
        return dict(zip(self.digests, self.codes.tolist(), strict=True))


def whitened_sketch(frames: NDArray, rng: np.random.Generator) -> NDArray:
    """At most `SKETCH` uncorrelated features of unit variance, from sums of random pixels with random signs.

    The last have the most variance before whitening.
    """
    from scipy.sparse import csr_array  # slow to import, and loading a machine does not need it

    flat = frames.reshape(len(frames), -1)
    low, high = flat.min(axis=0).astype(float), flat.max(axis=0).astype(float)
    varying = rng.permutation(np.flatnonzero(high > low))
    width = min(len(varying), SKETCH)
    if width == 0:
        return np.empty((len(frames), 0))
    weights = rng.choice([-1, 1], len(varying)) / (high - low)[varying]  # a faint pixel counts as much as a bright one
    summing = csr_array((weights, (varying, np.arange(len(varying)) % width)), shape=(flat.shape[1], width))
    sketch = np.vstack([(flat[rows] - low) @ summing for rows in row_chunks(flat)])
    sketch -= sketch.mean(axis=0)
    variances, directions = np.linalg.eigh(sketch.T @ sketch / len(sketch))
    damping = 1e-3 * variances[-1] + 1e-30  # a direction that hardly varies would only magnify rounding
    return (sketch @ (directions / np.sqrt(variances + damping))).astype(np.float32)

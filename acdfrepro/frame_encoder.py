"""The encoder of a machine that was learned from frames: a few features of single pixels, and a linear rule."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acdfrepro.base import require

_CHUNK_VALUES = 2**22


def row_chunks(frames: NDArray) -> Iterator[slice]:
    """Slices of rows small enough to convert to floats, so that memory stays near the size of the data."""
    rows = max(_CHUNK_VALUES // max(frames[0].size, 1), 1)
    return (slice(start, start + rows) for start in range(0, len(frames), rows))


@dataclass(frozen=True, eq=False)
class Features:
    """Each feature is one entry of the flattened frame: its value, or whether it is at least a threshold.

    Attributes:
        pixels: The entry that each feature reads.
        thresholds: Each feature's threshold; empty if the features are the values themselves.
    """

    pixels: NDArray
    thresholds: NDArray

    def __len__(self) -> int:
        return len(self.pixels)

    def __getitem__(self, kept: NDArray) -> "Features":
        return Features(self.pixels[kept], self.thresholds[kept] if len(self.thresholds) else self.thresholds)

    def __call__(self, frames: NDArray) -> NDArray:
        values = frames.reshape(len(frames), -1)[:, self.pixels]
        return (values >= self.thresholds if len(self.thresholds) else values).astype(float)


@dataclass(frozen=True, eq=False)
class FrameEncoder:
    """A frame's code is the one with the highest score, `features(frame) @ weights + bias`.

    Attributes:
        shape: The shape of one frame.
        features: What it reads.
        weights: Of shape (features, codes).
        bias: One for each code.
        importance: How much each feature matters; they sum to one.
        states: The state of each code. Codes that differ only by a clock share one.
    """

    shape: tuple[int, ...]
    features: Features
    weights: NDArray
    bias: NDArray
    importance: NDArray
    states: NDArray

    def __call__(self, frames: ArrayLike) -> NDArray:
        """The state of one frame, or of each of several."""
        array = np.asarray(frames)
        several = array.shape[: array.ndim - len(self.shape)]
        require(array.shape == (*several, *self.shape), f"a frame must have shape {self.shape}, not {array.shape}")
        require(array.dtype.kind in "biuf" and array.size, "a frame must hold numbers")
        array = array.reshape(-1, *self.shape)
        scores = np.vstack([self.features(array[rows]) @ self.weights + self.bias for rows in row_chunks(array)])
        require(np.isfinite(scores).all(), "a frame holds NaN or an infinite value")
        return self.states[scores.argmax(axis=1)].reshape(several)

    def pixel_map(self) -> NDArray:
        """How much each pixel matters, in the shape of a frame."""
        return np.bincount(self.features.pixels, self.importance, int(np.prod(self.shape))).reshape(self.shape)

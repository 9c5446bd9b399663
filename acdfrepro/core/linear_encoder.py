"""The encoder that the `linear` learner returns: a few features of single pixels, and a linear rule."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.base import require
from acdfrepro.core.trajectories import row_chunks

OFFER = "These pictures may be beyond a linear encoder: try --learner neural, or learner='neural'."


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
class LinearEncoder:
    """A frame's code is the one with the highest score, `features(frame) @ weights + bias`.

    Attributes:
        features: What it reads.
        weights: Of shape (features, codes).
        bias: One for each code.
        importance: How much each feature matters; they sum to one.
        states: The state of each code. Codes that differ only by a clock share one.
    """

    features: Features
    weights: NDArray
    bias: NDArray
    importance: NDArray
    states: NDArray

    def __call__(self, frames: NDArray) -> NDArray:
        """The state of each of a batch of frames."""
        return self.states[np.concatenate([self._codes(frames[rows]) for rows in row_chunks(frames)])]

    def _codes(self, frames: NDArray) -> NDArray:
        scores = self.features(frames) @ self.weights + self.bias
        require(np.isfinite(scores).all(), "a frame holds NaN or an infinite value")
        return scores.argmax(axis=1)

    def pixel_map(self, shape: tuple[int, ...]) -> NDArray:
        """How much each pixel matters, in the shape of a frame."""
        return np.bincount(self.features.pixels, self.importance, int(np.prod(shape))).reshape(shape)

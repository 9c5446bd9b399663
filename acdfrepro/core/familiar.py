"""Is a frame like those that an encoder was fitted to? An encoder gives a state to any frame, however strange."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from acdfrepro.core.trajectories import row_chunks

MEASURES = ("lowest value", "highest value", "mean", "distance from the mean frame")
MOST_VALUES = 1024  # of the mean frame that are kept
SLACK = 0.5  # of a measure's range in the data, by which a new frame may pass it on either side


@dataclass(frozen=True, eq=False)
class Familiar:
    centre: NDArray  # the mean frame, at `_sampled` places
    low: NDArray  # the least of each measure
    high: NDArray

    @classmethod
    def of(cls, frames: NDArray) -> "Familiar":
        centre = _sampled(frames).mean(axis=0, dtype=float)
        measures = _measures(frames, centre)
        return cls(centre, measures.min(axis=0), measures.max(axis=0))

    def complaint(self, frames: NDArray) -> str | None:
        measures = _measures(frames, self.centre)
        # A measure that never varied still may, by a twentieth of its size.
        slack = SLACK * (self.high - self.low) + 0.05 * np.abs(self.high) + 1e-9
        strange = (measures < self.low - slack) | (measures > self.high + slack)
        if not strange.any():
            return None
        frame, which = np.argwhere(strange)[0]
        return (
            f"a frame is unlike the training data, so its state may be wrong: its {MEASURES[which]} is "
            f"{measures[frame, which]:.3g}, and theirs ran from {self.low[which]:.3g} to {self.high[which]:.3g}"
        )


def _sampled(frames: NDArray) -> NDArray:
    flat = frames.reshape(len(frames), -1)
    return flat[:, np.linspace(0, flat.shape[1] - 1, min(flat.shape[1], MOST_VALUES)).round().astype(int)]


def _measures(frames: NDArray, centre: NDArray) -> NDArray:
    def of_chunk(flat: NDArray) -> NDArray:
        distance = np.sqrt(np.mean((_sampled(flat) - centre) ** 2, axis=1))
        return np.column_stack([flat.min(axis=1), flat.max(axis=1), flat.mean(axis=1, dtype=float), distance])

    return np.vstack([of_chunk(frames[rows].reshape(len(frames[rows]), -1)) for rows in row_chunks(frames)])

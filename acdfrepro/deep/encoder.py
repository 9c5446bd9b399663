"""A trained encoder: frozen, deterministic, and on the CPU."""

from collections.abc import Iterator
from copy import deepcopy
from dataclasses import asdict

import numpy as np
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from acdfrepro.core.base import require
from acdfrepro.deep.network import Trainable
from acdfrepro.deep.replay import as_input, as_tensor
from acdfrepro.deep.settings import Recipe, Settings
from acdfrepro.deep.tensors import write_tensors
from acdfrepro.io.files import PathLike

_BATCH = 256  # frames at once, which bounds the memory of the activations


class TrainedEncoder(nn.Module):
    """A copy of a network's encoder and codebook. Call it on one observation or several to get their codes.

    Args:
        network: What to copy.
        settings: How it is trained.
        shape: The shape of one observation; empty for labels.
    """

    def __init__(self, network: Trainable, settings: Settings | Recipe, shape: tuple[int, ...]) -> None:
        super().__init__()
        self.settings, self.shape, self.precision = settings, shape, network.precision
        self.encoder, self.quantiser = deepcopy(network.encoder), deepcopy(network.quantiser)
        self.to("cpu", self.precision).eval().requires_grad_(False)

    def copy_weights(self, network: Trainable) -> None:
        self.encoder.load_state_dict(network.encoder.state_dict())
        self.quantiser.load_state_dict(network.quantiser.state_dict())

    def forward(self, frames: ArrayLike) -> NDArray:
        array = np.asarray(frames)
        several = array.shape[: max(array.ndim - len(self.shape), 0)]
        one = array.shape[len(several) :]
        require(one == self.shape, f"frames must have shape {self.shape}, not {one}")
        rows = array.reshape(-1, *self.shape)
        codes = np.empty(len(rows), np.int64)
        for batch, latents in self.batches(rows):
            codes[batch] = self.quantiser.choose(latents).numpy()
        return codes.reshape(several)

    def batches(self, frames: NDArray) -> Iterator[tuple[slice, Tensor]]:
        """Some rows at a time, and their latents."""
        for start in range(0, len(frames), _BATCH):
            rows = slice(start, start + _BATCH)
            yield rows, self.encoder(as_input(as_tensor(frames[rows]), self.precision))

    def save(self, path: PathLike) -> None:
        """Write the weights as safetensors, for `load_encoder`."""
        write_tensors(path, "encoder", self.state_dict(), {"settings": asdict(self.settings), "shape": self.shape})

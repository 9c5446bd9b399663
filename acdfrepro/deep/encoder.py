"""A trained encoder: frozen, deterministic, and on the CPU."""

from copy import deepcopy
from dataclasses import asdict

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from torch import Tensor, nn

from acdfrepro.core.base import require
from acdfrepro.deep.network import Trainable
from acdfrepro.deep.replay import as_input, as_tensor
from acdfrepro.deep.settings import Recipe, Settings
from acdfrepro.deep.tensors import write_tensors
from acdfrepro.io.files import PathLike

_BATCH = 256  # frames at once, which bounds the memory of the activations
_BATCH_VALUES = 2**18  # a batch that fits the cache is faster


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
        for start in range(0, len(rows), _BATCH):
            batch = as_input(as_tensor(rows[start : start + _BATCH]), self.precision)
            codes[start : start + _BATCH] = self.quantiser.choose(self.encoder(batch)).numpy()
        return codes.reshape(several)

    def save(self, path: PathLike) -> None:
        """Write the weights as safetensors, for `load_encoder`."""
        write_tensors(path, "encoder", self.state_dict(), {"settings": asdict(self.settings), "shape": self.shape})


def latents_of(encoder: nn.Module, frames: NDArray) -> Tensor:
    """For a frozen encoder on the CPU. Only a few frames are floats at any time."""
    size = min(_BATCH, max(_BATCH_VALUES // frames[0].size, 1))
    latents = torch.empty(0)
    for start in range(0, len(frames), size):
        some = encoder(as_input(as_tensor(frames[start : start + size])))
        if start == 0:  # small results that outlive large activations would fragment the heap
            latents = some.new_empty(len(frames), some.shape[1])
        latents[start : start + size] = some
    return latents

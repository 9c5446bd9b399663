"""Taking in a user's own network."""

from collections.abc import Callable
from copy import deepcopy

import torch
from numpy.typing import NDArray
from torch import nn

from acdfrepro.core.base import require
from acdfrepro.deep.replay import as_input, as_tensor

Module = nn.Module | Callable[[], nn.Module]


def own_module(network: Module, sample: NDArray) -> tuple[nn.Module, int]:
    """A copy that is ready to train, and the width of its vectors, which a `sample` of observations shows."""
    module = deepcopy(network) if isinstance(network, nn.Module) or not callable(network) else network()
    require(isinstance(module, nn.Module), f"the network must be a torch.nn.Module, not {type(module).__name__}")
    if not module.training:  # a part that was frozen with `eval()`, inside a module that was not, stays frozen
        module.train()
    modes = {part: part.training for part in module.modules()}
    with torch.no_grad():
        vectors = module.to("cpu", torch.float32).eval()(as_input(as_tensor(sample)))
    for part, training in modes.items():
        part.training = training
    shape = tuple(vectors.shape) if isinstance(vectors, torch.Tensor) else type(vectors).__name__
    require(
        isinstance(shape, tuple) and len(shape) == 2 and shape[0] == len(sample),
        f"the network must give one vector for each observation, but for {len(sample)} it gave {shape}",
    )
    return module, vectors.shape[1]

"""A trained encoder: frozen, deterministic, and stored as safetensors, so loading runs no code."""

import json
from copy import deepcopy
from dataclasses import asdict
from typing import Any

import numpy as np
import torch
from numpy.typing import ArrayLike, NDArray
from safetensors import SafetensorError, safe_open
from safetensors.torch import save_file
from torch import Tensor, nn

from acdfrepro import catalog
from acdfrepro.base import InputError, require
from acdfrepro.deep.compact import CompactNetwork
from acdfrepro.deep.network import Network
from acdfrepro.deep.paper import PaperNetwork
from acdfrepro.deep.settings import Settings
from acdfrepro.deep.worlds import PANELS, SIDE
from acdfrepro.io.files import PathLike, check_stamp, replacing, stamped


def build_network(settings: Settings) -> Network:
    kind = PaperNetwork if settings.profile == "paper" else CompactNetwork
    return kind(settings, catalog.get(settings.environment).n_actions)


class Encoder(nn.Module):
    """A copy of a network's encoder and codebook, on the CPU. Call it on frames to get their codes."""

    def __init__(self, network: Network) -> None:
        super().__init__()
        self.settings = network.settings
        self.encoder, self.quantiser = deepcopy(network.encoder), deepcopy(network.quantiser)
        # In double precision, the rounding that varies with the batch is too small to change a code.
        self.cpu().double().eval().requires_grad_(False)

    def forward(self, frames: ArrayLike) -> NDArray:
        images = np.asarray(frames)
        shape = (SIDE, PANELS * SIDE)
        require(images.shape[-2:] == shape, f"frames must have shape {shape}, not {images.shape[-2:]}")
        batches = torch.from_numpy(images.reshape(-1, *shape).copy()).split(256)
        codes = torch.cat([self.quantiser.choose(self.encoder(batch.double())) for batch in batches])
        return codes.numpy().reshape(images.shape[:-2])

    def save(self, path: PathLike) -> None:
        write_tensors(path, "encoder", self.state_dict(), {"settings": asdict(self.settings)})


def load_encoder(path: PathLike) -> Encoder:
    """Open the `encoder.safetensors` of a finished run."""
    tensors, document = read_tensors(path, "encoder")
    with torch.random.fork_rng(devices=[]):
        encoder = Encoder(build_network(Settings(**document["settings"])))
    encoder.load_state_dict(tensors)
    return encoder


def write_tensors(path: PathLike, kind: str, tensors: dict[str, Tensor], document: dict[str, Any]) -> None:
    with replacing(path) as scratch:
        save_file(tensors, scratch, {"acdfrepro": json.dumps(stamped(kind, document))})


def read_tensors(path: PathLike, kind: str) -> tuple[dict[str, Tensor], dict[str, Any]]:
    try:
        with safe_open(path, "pt") as file:
            document = json.loads((file.metadata() or {}).get("acdfrepro", "{}"))
            return {name: file.get_tensor(name) for name in file.offset_keys()}, check_stamp(kind, document, path)
    except (OSError, SafetensorError) as error:
        raise InputError(f"cannot read the {kind} {path}: {error}") from error

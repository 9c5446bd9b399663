"""Saving and restoring a run in progress. Random numbers depend on the step, so none are stored."""

from collections import defaultdict
from dataclasses import asdict
from pathlib import Path

import torch
from torch import Tensor

from acdfrepro.base import require
from acdfrepro.deep.encoder import Encoder, read_tensors, write_tensors
from acdfrepro.deep.network import Network
from acdfrepro.deep.settings import Progress


def save_checkpoint(
    path: Path, network: Network, optimiser: torch.optim.Optimizer, kept: Encoder, progress: Progress
) -> None:
    parts = {"network": network.state_dict(), "kept": kept.state_dict(), **optimiser.state_dict()["state"]}
    tensors = {f"{part}/{name}": value for part, state in parts.items() for name, value in state.items()}
    write_tensors(path, "checkpoint", tensors, {"settings": asdict(network.settings), **asdict(progress)})


def restore_checkpoint(path: Path, network: Network, optimiser: torch.optim.Optimizer, kept: Encoder) -> Progress:
    tensors, document = read_tensors(path, "checkpoint")
    require(document["settings"] == asdict(network.settings), f"{path} belongs to a run with other settings")
    parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
    for key, value in tensors.items():
        part, name = key.split("/")
        parts[part][name] = value.clone()  # off the memory map, which must not outlive the file
    network.load_state_dict(parts.pop("network"))
    kept.load_state_dict(parts.pop("kept"))
    moments = {int(index): state for index, state in parts.items()}
    optimiser.load_state_dict({**optimiser.state_dict(), "state": moments})
    return Progress.from_document(document)

"""Saving and restoring a run in progress. Random numbers depend on the step, so none are stored."""

import hashlib
from collections import defaultdict
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import Tensor
from torch.optim import AdamW

from acdfrepro.core.base import require
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.deep.encoder import TrainedEncoder
from acdfrepro.deep.network import Trainable
from acdfrepro.deep.settings import Progress
from acdfrepro.deep.tensors import read_tensors, write_tensors
from acdfrepro.io.files import undamaged


@dataclass(frozen=True)
class Checkpoint:
    """The file of one run. `settings` holds all that decides the run's result, so no other run can resume from it."""

    path: Path
    settings: dict[str, Any]
    at_end: bool = False  # whether to save the finished run too, since more work follows it

    def save(self, network: Trainable, optimiser: AdamW, kept: TrainedEncoder, state: Progress) -> None:
        moments = {str(place): values for place, values in optimiser.state_dict()["state"].items()}
        parts = {"network": network.state_dict(), "kept": kept.state_dict(), **moments}
        tensors = {f"{part}/{name}": value for part, values in parts.items() for name, value in values.items()}
        write_tensors(self.path, "checkpoint", tensors, {"settings": self.settings, **asdict(state)})

    def restore(self, network: Trainable, optimiser: AdamW, kept: TrainedEncoder) -> Progress:
        tensors, document = read_tensors(self.path, "checkpoint")
        with undamaged(self.path, "checkpoint"):
            problem = f"{self.path} belongs to a run with other settings or data; delete it, or choose another folder"
            require(document["settings"] == self.settings, problem)
            parts: dict[str, dict[str, Tensor]] = defaultdict(dict)
            for key, value in tensors.items():
                part, name = key.split("/", 1)
                parts[part][name] = value
            _add_spare_logits(parts, network)
            network.load_state_dict(parts.pop("network"))
            kept.load_state_dict(parts.pop("kept"))
            moments = {int(place): values for place, values in parts.items()}
            optimiser.load_state_dict(optimiser.state_dict() | {"state": moments})
            for weight, saved in optimiser.state.items():
                shapes = {saved["exp_avg"].shape, saved["exp_avg_sq"].shape, weight.shape}
                require(len(shapes) == 1, f"{self.path} is a damaged checkpoint: its moments do not fit its weights")
            return Progress.from_document(document)


def _add_spare_logits(parts: dict[str, dict[str, Tensor]], network: Trainable) -> None:
    """Migrate a checkpoint of the paper's network whose inverse head has only one logit for each action.

    The new logits get a bias so low that they take no part in the loss, so the run goes on as it would have.
    """
    for place, (name, weight) in enumerate(network.named_parameters()):
        if name.startswith("inverse_head.2.") and (spare := len(weight) - len(parts["network"][name])) > 0:
            zeros, moments = torch.zeros(spare, *weight.shape[1:]), parts.get(str(place), {})
            parts["network"][name] = torch.cat([parts["network"][name], zeros - 1000 * name.endswith("bias")])
            moments |= {key: torch.cat([value, zeros]) for key, value in moments.items() if key != "step"}


def fingerprint(data: Trajectories) -> str:
    digest = hashlib.sha256()
    for array in (data.observations, data.actions, data.following):
        digest.update(np.ascontiguousarray(array).data)
    return digest.hexdigest()

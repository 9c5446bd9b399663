"""The training loop of both profiles."""

import math
import time
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np
import torch
from tqdm import tqdm

from acdfrepro.deep.checkpoint import restore_checkpoint, save_checkpoint
from acdfrepro.deep.encoder import Encoder, build_network
from acdfrepro.deep.network import Batch
from acdfrepro.deep.runtime import pick_device, repeatable, reseed
from acdfrepro.deep.settings import Progress, Settings
from acdfrepro.deep.worlds import World, get_world, machine_of
from acdfrepro.io.files import PathLike, writable_folder
from acdfrepro.machine import Machine
from acdfrepro.trajectories import Trajectories

LOSS_WINDOW = 20
CHECKPOINT_EVERY = 500


@dataclass(frozen=True)
class Run:
    """A finished run.

    Attributes:
        settings: What was run.
        status: `ok`, `collapsed codebook` (every frame has one code) or `non-finite loss`.
        evaluations: `step`, `planning_percent`, `codes_used` and `loss` at each evaluation.
        cpu_seconds: The time spent in the loop, evaluations included.
        encoder: From frames to codes.
        machine: The transitions between codes, counted on the training data.
    """

    settings: Settings
    status: str
    evaluations: list[dict[str, Any]]
    cpu_seconds: float
    encoder: Encoder
    machine: Machine

    @property
    def planning_percent(self) -> float:
        return self.evaluations[-1]["planning_percent"]


class Replay:
    """Draws t uniformly, and then k uniformly from 1 to min(K, steps left in the episode)."""

    def __init__(self, data: Trajectories, K: int, device: torch.device) -> None:
        ahead = np.full((len(data), K), -1)
        for k in range(K):
            first, last = data.pairs(k + 1)
            ahead[first, k] = last
        self.frames = torch.as_tensor(data.observations, dtype=torch.float32, device=device)
        self.actions, self.ahead, self.starts = (
            torch.as_tensor(array, device=device) for array in (data.actions, ahead, data.pairs()[0])
        )

    def draw(self, size: int) -> Batch:
        device = self.frames.device
        t = self.starts[torch.randint(len(self.starts), (size,), device=device)]
        gap = (torch.rand(size, device=device) * (self.ahead[t] >= 0).sum(1)).long()
        frames = (self.frames.index_select(0, rows) for rows in (t, self.ahead[t, gap], self.ahead[t, 0]))
        return Batch._make([*frames, self.actions[t], gap])


def train(settings: Settings, *, device: str = "auto", folder: PathLike | None = None, progress: bool = False) -> Run:
    """Train and evaluate an encoder. With a `folder`, keep a checkpoint there and resume from it."""
    target = pick_device(device)
    checkpoint = None if folder is None else writable_folder(folder) / "checkpoint.safetensors"
    with repeatable():
        return _train(settings, target, checkpoint, progress)


def _train(settings: Settings, device: torch.device, checkpoint: Path | None, show: bool) -> Run:
    world = get_world(settings.environment)
    data, _ = world.collect(settings.seed)
    replay = Replay(data, settings.K, device)
    reseed(settings.seed, 0)
    network = build_network(settings).to(device)
    network.prepare(replay.frames)
    schedule, optimiser, kept = network.schedule, network.optimiser(), Encoder(network)
    rates = [group["lr"] for group in optimiser.param_groups]
    state = Progress()
    if checkpoint and checkpoint.exists():
        state = restore_checkpoint(checkpoint, network, optimiser, kept)
    started = time.process_time() - state.cpu_seconds

    with tqdm(total=settings.steps, initial=state.step, desc="training", unit="step", disable=not show) as bar:
        while state.status == "running":
            reseed(settings.seed, state.step + 1)
            for group, rate in zip(optimiser.param_groups, rates, strict=True):
                group["lr"] = rate * network.rate_factor(state.step)
            loss = network.loss(replay.draw(schedule.batch), state.step)
            if not math.isfinite(loss.item()):
                state.status = "non-finite loss"
                state.evaluations.append({"step": state.step, "planning_percent": 0.0, "codes_used": 0, "loss": None})
                break
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            state.step += 1
            bar.update()

            state.recent_losses = [*state.recent_losses, loss.item()][-LOSS_WINDOW:]
            average = fmean(state.recent_losses)
            selecting = schedule.select_after is not None and state.step > schedule.select_after
            if selecting and (state.lowest_loss is None or average < state.lowest_loss):
                kept, state.lowest_loss = Encoder(network), average

            finished = state.step == settings.steps
            if finished or (state.step > schedule.warm_up and state.step % schedule.evaluate_every == 0):
                kept = kept if selecting else Encoder(network)
                scores = _evaluate(kept, world, data, settings.seed)
                state.evaluations.append({"step": state.step, **scores, "loss": average})
            if finished:
                state.status = "ok" if state.evaluations[-1]["codes_used"] > 1 else "collapsed codebook"
            state.cpu_seconds = time.process_time() - started
            if checkpoint and not finished and state.step % CHECKPOINT_EVERY == 0:
                save_checkpoint(checkpoint, network, optimiser, kept, state)

    machine = machine_of(kept(data.observations), data)
    return Run(settings, state.status, state.evaluations, state.cpu_seconds, kept, machine)


def _evaluate(encoder: Encoder, world: World, data: Trajectories, seed: int) -> dict[str, Any]:
    codes = encoder(data.observations)
    percent = world.planning_percent(machine_of(codes, data), encoder, seed)
    return {"planning_percent": percent, "codes_used": len(np.unique(codes))}

"""The one training loop. It takes a network and trajectories, and knows nothing of any world."""

import math
import time
from collections.abc import Callable
from statistics import fmean
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray
from tqdm import tqdm

from acdfrepro.core.trajectories import Trajectories
from acdfrepro.deep.checkpoint import Checkpoint
from acdfrepro.deep.encoder import TrainedEncoder
from acdfrepro.deep.network import Trainable
from acdfrepro.deep.replay import Replay
from acdfrepro.deep.runtime import reseed
from acdfrepro.deep.settings import Progress

LOSS_WINDOW = 20  # batches in the running average, as in Appendix I.3
CURVE_EVERY = 50  # steps between the points of the loss curve
CHECKPOINT_EVERY = 500  # steps: under a minute of the paper's network on a CPU

Scores = Callable[[NDArray], dict[str, Any]]  # from the code of each row of the data to further measures


def optimise(
    network: Trainable,
    data: Trajectories,
    kept: TrainedEncoder,
    device: torch.device,
    checkpoint: Checkpoint | None,
    show: bool,
    scores: Scores = lambda codes: {},
    title: str = "training",
) -> Progress:
    """Train `network`, and leave the weights that its schedule selects in `kept`."""
    recipe, schedule = network.recipe, network.schedule
    optimiser, replay = network.to(device).optimiser(), Replay(data, recipe.K, device)
    state = Progress()
    if checkpoint and checkpoint.path.exists():
        state = checkpoint.restore(network, optimiser, kept)
    started = time.process_time() - state.cpu_seconds

    with tqdm(total=recipe.steps, initial=state.step, desc=title, unit="step", disable=not show) as bar:
        while state.status == "running":
            reseed(recipe.seed, state.step + 1, device=device)  # so that a resumed run draws what it would have
            batch_loss = network.loss(network.draw(replay), state.step)
            for group in optimiser.param_groups:
                group["lr"] = group["initial_lr"] * network.rate_factor(state.step)
            optimiser.zero_grad()
            batch_loss.backward()
            optimiser.step()
            loss = batch_loss.item()
            if not math.isfinite(loss):
                state.status = "non-finite loss"
                state.evaluations.append({"step": state.step, "codes_used": 0, "loss": None})
                break
            state.step += 1
            bar.update()

            state.recent_losses = [*state.recent_losses, loss][-LOSS_WINDOW:]
            average = fmean(state.recent_losses)
            if state.step % CURVE_EVERY == 0:
                state.loss_curve.append({"step": state.step, "loss": average})
            selecting = schedule.select_after is not None and state.step > schedule.select_after
            if selecting and (state.lowest_loss is None or average < state.lowest_loss):
                kept.copy_weights(network)
                state.lowest_loss = average

            finished = state.step == recipe.steps
            if schedule.evaluate_every is None:
                if finished:
                    kept.copy_weights(network)
                    state.status = "ok"
            elif finished or (state.step > schedule.warm_up and state.step % schedule.evaluate_every == 0):
                if not selecting:
                    kept.copy_weights(network)
                codes = kept(data.observations)
                used = len(np.unique(codes))
                state.evaluations.append({"step": state.step, **scores(codes), "codes_used": used, "loss": average})
                if finished:
                    state.status = "ok" if used > 1 else "collapsed codebook"
            state.cpu_seconds = time.process_time() - started
            if checkpoint and (checkpoint.at_end if finished else state.step % CHECKPOINT_EVERY == 0):
                checkpoint.save(network, optimiser, kept, state)
    return state

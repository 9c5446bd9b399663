"""`deep.fit`: `learn` with the neural learner, for those who want to set the training and to see how it went."""

import time
from typing import TYPE_CHECKING, Any

from numpy.typing import ArrayLike

from acdfrepro.core.base import DEFAULT_K, Method, require
from acdfrepro.core.encoder import Encoder
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.deep.settings import FIT_RATE, FIT_STEPS, MAX_CODES, Recipe
from acdfrepro.io.files import PathLike
from acdfrepro.pipeline.learning import drop_checkpoints, learn

if TYPE_CHECKING:
    from acdfrepro.deep.training import Run


def fit(
    network: Any,
    data: Any,
    method: Method = "acdf",
    *,
    actions: ArrayLike | None = None,
    episodes: ArrayLike | None = None,
    K: int = DEFAULT_K,
    codes: int = MAX_CODES,
    steps: int = FIT_STEPS,
    learning_rate: float = FIT_RATE,
    seed: int = 0,
    device: Any = "auto",
    folder: PathLike | None = None,
    progress: bool = False,
) -> "Run":
    """Train your own network with `ACDFLoss`, and count and diagnose its machine as `learn` does.

    It trains on the paper's two cross-entropies, but in rounds, and it finds the states by clustering and counting:
    see :ref:`the list of departures <departures>`. `learn(data, learner="neural", network=network)` runs the same code.

    Args:
        network: A module from a batch of observations to a batch of vectors. It gets frames as unscaled 32-bit
            floats, and labels as indices. A copy is trained, so yours stays as it is. Give a class, or any function
            that builds the module, and `seed` decides its first weights too.
        data: Whatever `learn` takes.
        method: `acdf` or `ac-state`. With `ac-state`, no step uses a forward loss or asks for determinism.
        actions: With an array of observations, the actions.
        episodes: With an array of observations, the episode of each.
        K: The horizon: the longest gap of the inverse loss.
        codes: The most states that it may use.
        steps: The most batches to train on by the loss. ACDF stops sooner once its states are deterministic and
            miss no effect of the actions. Up to 2,100 more then teach the network to give those states.
        learning_rate: For your network's weights.
        seed: Decides the batches and every other random draw.
        device: A `torch.device`, a name such as `cpu`, `cuda:1` or `mps`, or `auto` for CUDA if there is any.
        folder: Keep checkpoints there until the run ends. The same call resumes from them.
        progress: Whether to show progress on stderr.

    Returns:
        A `Run`. Its `machine` has a diagnosis, encodes frames, plans, and is saved like any other.
    """
    from acdfrepro.deep.training import Run
    from acdfrepro.learners.neural.learner import trained

    require(isinstance(method, str), "the third argument is the method; give the actions by name, as actions=")
    require(learning_rate > 0, f"the learning rate must be positive, not {learning_rate}")
    recipe, started = Recipe(method, seed, K, codes, steps), time.process_time()
    trainers: list[Any] = []

    def neural(training: Trajectories) -> Encoder:
        trainers.append(trained(training, recipe, network, learning_rate, device, folder, progress))
        return trainers[0].finish()

    machine = learn(data, actions, episodes, learner=neural, seed=seed, progress=progress)
    drop_checkpoints(folder)
    assert machine.diagnosis
    status = "doubtful" if machine.diagnosis.verdict == "doubtful" else "ok"
    status = "collapsed codebook" if machine.n_states == 1 else status
    trainer, seconds = trainers[0], time.process_time() - started
    return Run(recipe, status, trainer.evaluations, seconds, trainer.kept, machine, trainer.loss_curve)

"""`explore`, as a user calls it: with progress, a file of the steps, and an interrupt that loses nothing."""

import warnings
from pathlib import Path
from typing import Any, NamedTuple

import gymnasium
from tqdm import tqdm

from acdfrepro.core.base import plural, require, whole
from acdfrepro.core.encoder import Learner
from acdfrepro.core.machine import Machine
from acdfrepro.core.trajectories import Trajectories
from acdfrepro.io.files import PathLike, writable_folder
from acdfrepro.io.frames import write_steps
from acdfrepro.learners.exploring.loop import Explorer
from acdfrepro.worlds.gym import Walk, opened


class Explored(NamedTuple):
    machine: Machine
    data: Trajectories
    is_confirmed: bool
    was_interrupted: bool


def explore(
    env: gymnasium.Env | str,
    steps: int,
    *,
    seed: int = 0,
    learner: Learner | str | None = None,
    resets: bool = True,
    keep: PathLike | None = None,
    progress: bool = False,
    **options: Any,
) -> Machine:
    """Learn an environment's machine by turns: learn, and then go to the moves that are least tried or least certain.

    It stops early once fresh steps have confirmed every move, and only then can the verdict be `sound`. It sees no
    reward and no `info`. After an interrupt it warns, and returns the machine of the steps so far.

    Args:
        env: An environment, or its name, as for `collect`.
        steps: The most actions to take. A reset is not one.
        seed: Seeds the environment, the actions and our learners.
        learner: As for `learn`. It is called in every round.
        resets: Whether it may reset in order to reach a move, or to look for other starts. If not, it resets only to
            begin, and when the environment ends an episode.
        keep: An `.npz` file for the steps, which `learn` reads. It is written even if the environment or learner fails.
        progress: Whether to show progress on stderr.
        options: Passed to `gymnasium.make`, if `env` is a name.
    """
    return run(env, steps, seed, learner, resets, keep, progress, options).machine


def run(
    env: gymnasium.Env | str,
    steps: int,
    seed: int,
    learner: Learner | str | None,
    resets: bool,
    keep: PathLike | None,
    progress: bool,
    options: dict[str, Any],
) -> Explored:
    steps, seed, was_interrupted = whole(steps, "steps", 1), whole(seed, "the seed"), False
    if keep is not None:
        require(Path(keep).suffix == ".npz" and not Path(keep).is_dir(), f"keep must name an .npz file, not {keep}")
        writable_folder(Path(keep).parent)
    with opened(env, options) as ready:
        walk = Walk(ready, seed)
        explorer = Explorer(walk, steps, learner, resets, seed, progress)
        try:
            with tqdm(total=steps, desc="exploring", unit="step", disable=not progress) as bar:
                for machine in explorer.rounds(bar.update):
                    bar.set_postfix_str(plural(machine.n_states, "state"))
        except KeyboardInterrupt:
            if walk.steps == 0:
                raise
            was_interrupted = True
            warnings.warn(f"interrupted after {plural(walk.steps, 'step')}; learning from those", stacklevel=3)
        finally:
            if keep is not None and walk.steps:
                write_steps(walk.data(), keep)
    try:
        machine = explorer.result()
    except KeyboardInterrupt:
        if explorer.machine is None:
            raise
        warnings.warn("interrupted while learning; this is the last round's machine", stacklevel=3)
        machine, was_interrupted = explorer.unconfirmed(explorer.machine), True
    return Explored(machine, walk.data(), explorer.is_confirmed, was_interrupted)

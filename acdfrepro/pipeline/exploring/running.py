"""`explore`, as a user calls it: with progress, a file of the steps, and an interrupt that loses nothing."""

import warnings
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Any, NamedTuple

from tqdm import tqdm

from acdfrepro.core.base import plural, require, whole
from acdfrepro.core.encoder import Learner
from acdfrepro.core.machine import Machine
from acdfrepro.core.trajectories import END, Trajectories
from acdfrepro.io.files import PathLike
from acdfrepro.io.steps import StepFile, claimed
from acdfrepro.io.writing import writable_folder
from acdfrepro.learners.choice import learner_name
from acdfrepro.pipeline.exploring.loop import Explorer
from acdfrepro.worlds.gym import opened
from acdfrepro.worlds.spaces import all_actions
from acdfrepro.worlds.walk import Env, Row, description_of, single_spaces, walk_in


class Explored(NamedTuple):
    machine: Machine
    data: Trajectories
    stored_steps: int  # that an earlier run took
    is_confirmed: bool
    was_interrupted: bool


def explore(
    env: Env | str,
    steps: int,
    *,
    seed: int = 0,
    learner: Learner | str | None = None,
    network: Any = None,
    device: Any = None,
    resets: bool = True,
    keep: PathLike | None = None,
    progress: bool = False,
    **options: Any,
) -> Machine:
    """Learn an environment's machine by turns: learn, and then go to the moves that are least tried or least certain.

    It stops early once fresh steps have confirmed every move, and only then can the verdict be `sound`. It sees no
    reward, and of `info` only the `action_mask`, which it keeps to. After an interrupt it warns, and returns the
    machine of the steps so far.

    Args:
        env: An environment, a vector of them, or a name, as for `collect`.
        steps: The most actions to take, counting those that `keep` already holds. A reset is not one.
        seed: Seeds the environment, the actions and our learners.
        learner: As for `learn`. It is called in every round.
        network: For the `neural` learner, as for `learn`.
        device: Likewise.
        resets: Whether it may reset in order to reach a move, or to look for other starts. If not, it resets only to
            begin, and when the environment ends an episode.
        keep: An `.npz` file for the steps, which `learn` reads. Each is stored as it is taken, and a later run in
            the same environment goes on from them.
        progress: Whether to show progress on stderr.
        options: Passed to `gymnasium.make`, if `env` is a name.
    """
    return run(env, steps, seed, learner, resets, keep, progress, options, network=network, device=device).machine


def run(
    env: Env | str,
    steps: int,
    seed: int,
    learner: Learner | str | None,
    resets: bool,
    keep: PathLike | None,
    progress: bool,
    options: dict[str, Any],
    on_first_step: Callable[[], None] = lambda: None,
    **training: Any,
) -> Explored:
    steps, seed, was_interrupted = whole(steps, "steps", 1), whole(seed, "the seed"), False
    with ExitStack() as stack:
        ready = stack.enter_context(opened(env, options))
        file = None if keep is None else stack.enter_context(_recording(Path(keep), ready))
        earlier, confirmed = (file.rows, file.about.get("confirmed")) if file else ([], None)
        stored = sum(row.before != END for row in earlier)

        def on_row(row: Row) -> None:
            if file:
                file.add(row)
            if row.before != END:
                bar.update()
                if walk.steps == stored + 1:
                    on_first_step()

        walk = walk_in(ready, seed, earlier, on_row)
        explorer = Explorer(walk, steps, learner, resets, seed, progress, **training)
        bar = stack.enter_context(tqdm(None, "exploring", steps, initial=stored, unit="step", disable=not progress))
        try:
            # With no spec, two environments of one class look alike, so only fresh steps can confirm a machine.
            if confirmed and ready.spec and confirmed["resets"] == resets:
                explorer.recall(confirmed["states"])
            for machine in explorer.rounds():
                bar.set_postfix_str(plural(machine.n_states, "state"))
        except KeyboardInterrupt:
            if walk.steps == 0:
                raise
            was_interrupted = True
            warnings.warn(f"interrupted after {plural(walk.steps, 'step')}; learning from those", stacklevel=3)
        if file and explorer.machine and explorer.is_confirmed:
            file.about["confirmed"] = {"states": explorer.machine.n_states, "resets": resets}
    try:
        machine = explorer.result()
    except KeyboardInterrupt:
        if explorer.machine is None:
            raise
        warnings.warn("interrupted while learning; this is the last round's machine", stacklevel=3)
        machine, was_interrupted = explorer.last_machine(), True
    machine = replace(machine, learner=learner_name(learner, machine))
    return Explored(machine, walk.data(), stored, explorer.is_confirmed, was_interrupted)


@contextmanager
def _recording(path: Path, env: Env) -> Iterator[StepFile]:
    require(path.suffix == ".npz" and not path.is_dir(), f"keep must name an .npz file, not {path}")
    writable_folder(path.parent)
    with claimed(path) as file:
        file.adopt(description_of(env), list(all_actions(single_spaces(env)[1])))
        with file.recording():
            yield file

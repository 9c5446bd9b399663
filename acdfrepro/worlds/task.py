"""The one form in which a world is put to a learner."""

from typing import NamedTuple

from numpy.typing import NDArray

from acdfrepro.core.trajectories import Trajectories


class Task(NamedTuple):
    """Data to learn from, and the truth to be scored against. A learner is given `data` alone."""

    data: Trajectories
    states: NDArray  # the true state of each row of the data
    held_out: NDArray  # fresh observations, as `data.observations` holds them
    held_out_states: NDArray
    n_states: int
    table: NDArray  # the true next state (the likeliest, if moves slip), or -1 from a terminal one
    chances: NDArray | None = None  # of each (state, action, next state), if moves may slip
    columns: tuple[str, ...] | None = None  # if the observations are wide rows, the entries that the actions move

"""Logged experience: the one place that knows where episodes end and which pairs lie k steps apart."""

from collections.abc import Iterator, Sequence
from copy import copy
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike, NDArray

from acdfrepro.core.base import InputError, require
from acdfrepro.core.labels import tally

END = -1  # the "action" of an episode's last observation
MAX_ACTIONS = 256  # more distinct actions than this are almost surely measurements
_CHUNK_VALUES = 2**22  # 32 MB as doubles


class Trajectories:
    """Episodes laid end to end. An episode of T actions has T + 1 observations.

    Args:
        observations: N labels (numbers or text), or N frames of any shape.
        actions: The action taken after each observation: N labels, or N - 1 for one episode.
            An episode's last action is ignored. `None`, NaN or empty text also ends an episode.
        episodes: The episode of each observation. Episodes may be interleaved.
        terminated: For each observation, whether an episode ends there because the task is over.
        truncated: Whether it was cut short there, as by a time limit. With neither, the reason is unknown.
            Both count only at an episode's last observation.
        observation_names: If given, `observations` holds indices into these names.
        action_names: If given, `actions` holds indices into these names, or -1 to end an episode.

    Attributes:
        observations: Indices into `observation_names`, or the frames, in the order given.
        actions: Indices into `action_names`; -1 at the last observation of each episode.
        following: The row that follows each row in its episode; -1 at the last.
        terminated: True at the last observation of each episode that is known to have terminated.
        truncated: The same, for those known to have been cut short.
        notes: How a file's columns were read, in sentences.
        columns: The columns whose values each label joins, if they were named.
        masks: If the environment has an action mask, whether each row allows each action; or else `None`.
        source: The name of the file or the environment, if there was one.
    """

    def __init__(
        self,
        observations: ArrayLike,
        actions: ArrayLike,
        episodes: ArrayLike | None = None,
        *,
        terminated: ArrayLike | None = None,
        truncated: ArrayLike | None = None,
        observation_names: Sequence[str] | None = None,
        action_names: Sequence[str] | None = None,
    ) -> None:
        seen, taken = _array(observations, "observations"), _array(actions, "actions")
        require(seen.ndim >= 1 and len(seen) >= 2, "there must be at least two observations")
        require(taken.ndim == 1, f"actions must be one label for each step, not of shape {taken.shape}")
        rows = len(seen)
        episode = np.zeros(rows, int) if episodes is None else _array(episodes, "episodes")
        require(episode.shape == (rows,), f"there are {rows} observations but {episode.size} episode labels")
        episode, episode_names = indexed(episode, None, "episode")
        require(episode.min() >= 0, f"the episode at index {episode.argmin()} is missing")
        require(
            len(taken) == rows or (len(taken) == rows - 1 and len(episode_names) == 1),
            f"there are {rows} observations but {len(taken)} actions; give one action for each "
            "observation, or one fewer for a single episode",
        )
        self.observation_names: tuple[str, ...] = ()
        if seen.ndim == 1:
            seen, self.observation_names = indexed(seen, observation_names, "observation")
            require(seen.min() >= 0, f"the observation at index {seen.argmin()} is missing")
        taken, names = indexed(taken, action_names, "action")

        order = np.argsort(episode, kind="stable")
        following = np.full(rows, END)
        following[order[:-1]] = np.where(episode[order[:-1]] == episode[order[1:]], order[1:], END)
        taken = np.append(taken, END)[:rows]
        ends = (following == END) | (taken == END)
        require(not ends.all(), "there is no transition: every episode has a single observation")
        following[ends] = taken[ends] = END
        self.observations: NDArray = seen
        self.actions: NDArray = taken
        self.following: NDArray = following
        self.action_names: tuple[str, ...] = names
        self.terminated: NDArray = _flags(terminated, rows, "terminated") & ends
        self.truncated: NDArray = _flags(truncated, rows, "truncated") & ends & ~self.terminated
        self.notes: tuple[str, ...] = ()
        self.columns: tuple[str, ...] = ()
        self.masks: NDArray | None = None
        self.source = ""
        if action_names is None:
            self.drop_unused_actions()

    def __len__(self) -> int:
        return len(self.observations)

    def __repr__(self) -> str:
        return f"Trajectories({len(self.pairs()[0])} transitions, {np.sum(self.actions == END)} episodes)"

    @property
    def has_frames(self) -> bool:
        """Whether the observations are arrays rather than labels."""
        return self.observations.ndim > 1

    @property
    def n_observations(self) -> int:
        return len(self.observation_names)

    @property
    def n_actions(self) -> int:
        return len(self.action_names)

    def pairs(self, k: int = 1) -> tuple[NDArray, NDArray]:
        """The rows t and t + k of every pair that lies within one episode."""
        first = last = np.arange(len(self))
        for _ in range(k):
            last = self.following[last]
            first, last = first[last != END], last[last != END]
        return first, last

    @cached_property
    def steps(self) -> tuple[NDArray, NDArray, NDArray]:
        """The observation, the action and the next observation of every transition."""
        first, last = self.pairs()
        return self.observations[first], self.actions[first], self.observations[last]

    @cached_property
    def edges(self) -> NDArray:
        """For labels, one row (observation, action, next observation, count) for each distinct transition."""
        return tally(*self.steps)

    @property
    def ends_early(self) -> NDArray:
        """Whether each row ends an episode that was not cut short, and is not the longest, as at a time limit."""
        lengths = np.bincount(episode_numbers(self.following), minlength=len(self))  # at each episode's last row
        return (self.following == END) & ~self.truncated & (lengths < lengths.max())

    def require_few_actions(self) -> None:
        require(
            self.n_actions <= MAX_ACTIONS,
            f"{self.n_actions:,} distinct actions are past the limit of {MAX_ACTIONS}; continuous actions must be "
            "binned",
        )

    def require_numbers(self) -> None:
        """Frames must hold finite numbers."""
        frames = self.observations
        numeric = frames.dtype.kind in "biuf" and frames.size
        require(numeric, f"frames must hold numbers, not {frames.dtype} of shape {frames.shape[1:]}")
        for rows in row_chunks(frames):
            finite = np.isfinite(frames[rows]).reshape(len(frames[rows]), -1).all(axis=1)
            require(finite.all(), f"frame {rows.start + finite.argmin()} holds NaN or an infinite value")

    def drop_unused_actions(self) -> None:
        """Forget the names of actions that no transition takes, such as a placeholder on the last rows."""
        taken = self.actions != END
        used, self.actions[taken] = np.unique(self.actions[taken], return_inverse=True)
        self.action_names = tuple(self.action_names[action] for action in used)
        self.masks = None if self.masks is None else self.masks[:, used]

    def relabelled(self, labels: ArrayLike) -> "Trajectories":
        """The same episodes with each row's observation replaced by a whole number from 0."""
        other = self._with(self.following)
        other.observations, other.columns = np.asarray(labels), ()
        other.observation_names = tuple(map(str, range(other.observations.max() + 1)))
        return other

    def with_frames(self, frames: NDArray) -> "Trajectories":
        """The same episodes with each row's observation replaced by an array, such as a function of its frame."""
        other = self._with(self.following)
        other.observations, other.observation_names = frames, ()
        return other

    def only(self, keep: NDArray) -> "Trajectories":
        """The same rows, with only the transitions out of those where `keep` is true."""
        return self._with(np.where(keep, self.following, END))

    def compacted(self) -> "Trajectories":
        """Without the rows that are in no transition."""
        used = self.following != END
        used[self.following[used]] = True
        new_row = np.cumsum(used) - 1
        other = self._with(np.where(self.following == END, END, new_row[self.following]))
        return other._at(used)

    def head(self, rows: int) -> "Trajectories":
        """The first so many rows, as `head_rows` picks them."""
        return self.taking(self.head_rows(rows))

    def taking(self, kept: NDArray) -> "Trajectories":
        """Only these rows, given in rising order."""
        new_row = np.full(len(self) + 1, END)
        new_row[kept] = np.arange(len(kept))
        is_unbroken = kept[-1] == len(kept) - 1  # then no frame need be copied
        return self._with(new_row[self.following])._at(slice(len(kept)) if is_unbroken else kept)

    def head_rows(self, rows: int) -> NDArray:
        """So many rows, an episode at a time, since episodes may be interleaved. They go by their first rows."""
        place, episode = np.arange(len(self)), episode_numbers(self.following)
        np.minimum.at(place, episode, place.copy())
        return np.sort(np.argsort(place[episode], kind="stable")[:rows])

    def _at(self, rows: NDArray | slice) -> "Trajectories":
        """Cut a fresh copy down to some rows, to which its `following` already refers."""
        self.observations = self.observations[rows]
        self.actions, self.following = self.actions[rows], self.following[rows]
        self.terminated, self.truncated = self.terminated[rows], self.truncated[rows]
        self.masks = None if self.masks is None else self.masks[rows]
        return self

    def _with(self, following: NDArray) -> "Trajectories":
        other = copy(self)
        for cached in ("steps", "edges"):
            vars(other).pop(cached, None)
        other.following, other.actions = following, np.where(following == END, END, self.actions)
        other.truncated = self.truncated | ((following == END) & (self.following != END))
        return other


def episode_numbers(following: NDArray) -> NDArray:
    """Each row's episode, named by its last row. The jumps double, so a long episode takes few rounds."""
    last = np.where(following == END, np.arange(len(following)), following)
    while not np.array_equal(last, further := last[last]):
        last = further
    return last


def step_numbers(following: NDArray) -> NDArray:
    """For each row, how many steps its episode has made so far."""
    episodes = episode_numbers(following)
    order = np.argsort(episodes, kind="stable")
    return (np.arange(len(order)) - np.searchsorted(episodes[order], episodes[order]))[np.argsort(order)]


def concatenated(parts: Sequence[Trajectories]) -> Trajectories:
    """The episodes of several data sets, whose labels are matched by name."""
    shapes = {part.observations.shape[1:] for part in parts}
    require(len(shapes) == 1, "the files' observations must all be labels, or all be frames of one shape")
    seen = list(dict.fromkeys(name for part in parts for name in part.observation_names))
    taken = list(dict.fromkeys(name for part in parts for name in part.action_names))
    taken = taken if all(list(part.action_names) == taken for part in parts) else sorted(taken)

    def renumbered(indices: NDArray, old: Sequence[str], new: list[str]) -> NDArray:
        place = {name: index for index, name in enumerate(new)}
        return np.array([*(place[name] for name in old), END])[indices] if old else indices

    starts = np.cumsum([0, *map(len, parts)])
    whole = Trajectories(
        np.concatenate([renumbered(part.observations, part.observation_names, seen) for part in parts]),
        np.concatenate([renumbered(part.actions, part.action_names, taken) for part in parts]),
        np.concatenate([start + episode_numbers(part.following) for start, part in zip(starts, parts, strict=False)]),
        terminated=np.concatenate([part.terminated for part in parts]),
        truncated=np.concatenate([part.truncated for part in parts]),
        observation_names=seen,
        action_names=taken,
    )
    whole.columns, whole.source = parts[0].columns, ", ".join(part.source for part in parts)
    if any(part.masks is not None for part in parts):
        whole.masks = np.ones((len(whole), len(taken)), bool)
        for start, part in zip(starts, parts, strict=False):
            if part.masks is not None:
                whole.masks[start : start + len(part), list(map(taken.index, part.action_names))] = part.masks
    whole.notes = tuple(dict.fromkeys(note for part in parts for note in part.notes))
    return whole


def row_chunks(frames: NDArray) -> Iterator[slice]:
    """Slices of rows small enough to convert to floats, so that memory stays near the size of the data."""
    rows = max(_CHUNK_VALUES // max(frames[0].size, 1), 1)
    return (slice(start, start + rows) for start in range(0, len(frames), rows))


def _array(values: ArrayLike, what: str) -> NDArray:
    try:
        return np.asarray(values)
    except ValueError as error:
        raise InputError(f"the {what} do not all have the same shape") from error


def _flags(values: ArrayLike | None, rows: int, what: str) -> NDArray:
    flags = np.zeros(rows, bool) if values is None else _array(values, f"{what} flags")
    valid = flags.shape == (rows,) and (flags.dtype == bool or np.isin(flags, (0, 1)).all())
    require(valid, f"{what} must be true or false for each of the {rows} observations")
    return flags.astype(bool)


def indexed(values: NDArray, names: Sequence[str] | None, what: str) -> tuple[NDArray, tuple[str, ...]]:
    """Labels as indices into their sorted names, with -1 for a missing label."""
    if names is not None:
        valid = values.dtype.kind in "iu" and values.min() >= END and values.max() < len(names)
        require(valid, f"each {what} must be an index into its {len(names)} names")
        return values.astype(np.int64), tuple(names)
    if values.dtype.kind in "iub":
        labels, indices = np.unique(values, return_inverse=True)
        return indices, tuple(map(str, labels))
    import pandas as pd  # slow to import, and whole numbers do not need it

    indices, labels = pd.factorize(pd.Series(values).replace("", None), sort=True)
    # A gap turns a column of whole numbers into floats; its labels are still the whole numbers.
    whole = values.dtype.kind == "f" and bool(np.all(labels % 1 == 0))
    return indices, tuple(str(int(label) if whole else label) for label in labels)

"""Frames in NumPy's own files. Headers are checked before anything is loaded, and nothing is unpickled."""

import math
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import IO

import numpy as np
from numpy.lib import format as npy
from numpy.typing import NDArray

from acdfrepro.core.base import InputError, require
from acdfrepro.core.trajectories import END, Trajectories
from acdfrepro.io.arrays import SPARE, Shapes, decoded, leading_axes, rows_of
from acdfrepro.io.episodes import as_episodes
from acdfrepro.io.files import PathLike
from acdfrepro.io.roles import FLAGS, described, find_all, find_next, spare_names
from acdfrepro.io.rows import MAX_ROWS

MAX_BYTES = 2 * 10**9  # learning holds up to two more copies, and all must fit a laptop
MAX_FRAMES = 1_000_000  # a machine names and saves each one
MAX_FRAME_VALUES = 200_000  # a 256 x 256 colour image


def read_frames(path: PathLike, autoreset: str | None = None) -> Trajectories:
    """Read an `.npz` file with `observations` and `actions`, and whatever says where its episodes end."""
    from acdfrepro.io.steps import StepFile, is_step_file  # it loads Gymnasium

    if is_step_file(Path(path)):
        with _reading(path):
            stored = StepFile(Path(path))  # with its journal, which alone has the last steps of a killed run
        require(any(row.before != END for row in stored.rows), f"{path} holds no steps")
        return stored.data()
    with _reading(path), zipfile.ZipFile(path) as archive:
        members = {name.removesuffix(".npy"): name for name in archive.namelist()}
        return from_arrays(
            list(members),
            lambda name: _checked_shape(archive.open(members[name]), name),
            lambda name: npy.read_array(archive.open(members[name]), allow_pickle=False),
            autoreset,
        )


def from_arrays(
    names: list[str], shape_of: Callable[[str], tuple[int, ...]], load: Callable[[str], NDArray], autoreset: str | None
) -> Trajectories:
    """The episodes in a file of named arrays."""
    roles = find_all(names, ("observation", "action", "episode", *FLAGS, "environment"), "the file")
    for role in ("observation", "action"):
        require(role in roles, f"there is no array '{role}s'; the file has {', '.join(names[:8]) or 'none'}")
    if later := find_next(names, roles["observation"][0], "the file"):
        roles["next observation"] = [later]
    shapes = {role: shape_of(name) for role, (name,) in roles.items()}
    _require_within_limits(shapes)
    arrays = {role: load(name) for role, (name,) in roles.items()}
    for name in spare_names(names, roles):
        with suppress(InputError):  # what cannot be loaded has no role to play
            if math.prod(shape_of(name)) <= math.prod(shapes["observation"][: leading_axes(shapes)]):
                arrays[SPARE + name] = load(name)
    notes: list[str] = []
    data = as_episodes(rows_of({role: decoded(array) for role, array in arrays.items()}), notes, autoreset)
    if data.has_frames:  # one number for each step is a label if all are whole, which no header tells
        _require_at_most(MAX_FRAMES, len(data), "frames")
    data.notes = described(roles, names, notes)
    return data


def _require_within_limits(shapes: Shapes) -> None:
    shape, axes = shapes["observation"], leading_axes(shapes)
    rows, values = math.prod(shape[:axes]), math.prod(shape[axes:])
    most, what = (MAX_ROWS, "rows") if values == 1 else (MAX_FRAMES, "frames")
    _require_at_most(most, rows, what)
    require(values <= MAX_FRAME_VALUES, f"a frame has {values:,} values, past the limit of {MAX_FRAME_VALUES:,}")


def _require_at_most(most: int, count: int, what: str) -> None:
    require(count <= most, f"{count:,} {what} are past the limit of {most:,}")


def read_frame(path: PathLike) -> NDArray:
    """One frame, from an `.npy` file."""
    with _reading(path), open(path, "rb") as file:
        _checked_shape(file, "the frame")
        file.seek(0)
        return npy.read_array(file, allow_pickle=False)


def _checked_shape(file: IO[bytes], name: str) -> tuple[int, ...]:
    read_header = npy.read_array_header_1_0 if npy.read_magic(file) == (1, 0) else npy.read_array_header_2_0
    shape, _, dtype = read_header(file)
    return require_loadable(name, shape, dtype)


def require_loadable(name: str, shape: tuple[int, ...], dtype: np.dtype) -> tuple[int, ...]:
    require(
        not dtype.hasobject,
        f"{name} is an object array, which would have to be unpickled; save plain numbers",
    )
    require(
        dtype.kind in "biufUS" and len(shape) >= 1,
        f"{name} must be an array of real numbers, not {dtype} of shape {shape}",
    )
    size = math.prod(shape) * dtype.itemsize
    require(size <= MAX_BYTES, f"{name} takes {size / 1e9:.1f} GB, past the limit of {MAX_BYTES // 10**9} GB")
    return shape


@contextmanager
def _reading(path: PathLike) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise InputError(f"{path}: {error}") from error
    except (OSError, ValueError, EOFError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError(f"cannot read {path} as a NumPy file: {error}") from error

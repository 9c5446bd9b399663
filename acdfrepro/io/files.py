"""Atomic writing, versioned JSON, and the data that ships with the package."""

import json
import os
import tempfile
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any

from acdfrepro.core.base import InputError, require

FORMAT_VERSION = 1
STDIN = "-"
REPORT_FILES = ("machine.json", "assignment.csv", "transitions.csv", "machine.dot", "report.html")
PathLike = str | os.PathLike[str]

_PACKAGE = Path(__file__).parent.parent
# A wheel holds the data inside the package; a checkout holds it alongside.
DATA = _PACKAGE / "data" if (_PACKAGE / "data").is_dir() else _PACKAGE.parent / "data"


def writable_folder(path: PathLike) -> Path:
    """Create a folder and prove that it takes files, so that no work is done in vain."""
    folder = Path(path)
    require(not os.path.isfile(folder), f"cannot write to {folder}: it is a file, not a folder")
    try:
        folder.mkdir(parents=True, exist_ok=True)
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot write to {folder}: {error.strerror}") from error
    return folder


@contextmanager
def replacing(path: PathLike) -> Iterator[Path]:
    """Yield a scratch path that takes the place of `path` only if the block succeeds."""
    target = Path(path)
    scratch = target.with_name(f".{uuid.uuid4().hex}{target.suffix}")
    try:
        yield scratch
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: PathLike, text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")


def write_files(contents: dict[Path, str | bytes]) -> None:
    """No file is replaced until all are written, so a full disk leaves the old ones together."""
    with ExitStack() as written:
        for path, content in contents.items():
            require(not path.is_dir(), f"cannot write to {path}: it is a folder")
            scratch = written.enter_context(replacing(path))
            scratch.write_bytes(content.encode() if isinstance(content, str) else content)


def weights_beside(machine: Path) -> Path:
    return machine.with_name(machine.name.removesuffix(".json") + ".encoder.safetensors")


def require_spared(inputs: Iterable[PathLike], outputs: Iterable[Path]) -> None:
    read = [os.fstat(0) if path == STDIN else os.stat(path) for path in inputs if path == STDIN or os.path.exists(path)]
    for path in outputs:
        is_input = path.exists() and any(os.path.samestat(path.stat(), each) for each in read)
        require(not is_input, f"{path} is the input, and would be written over; choose another folder")


def read_json(path: PathLike) -> dict[str, Any]:
    try:
        document = json.loads(Path(path).read_bytes())
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from error
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} is not valid JSON: {error}") from error
    require(isinstance(document, dict), f"{path} must hold one JSON object")
    return document


@contextmanager
def undamaged(path: PathLike, kind: str) -> Iterator[None]:
    """A file of ours that was edited by hand can fail in any of these ways, as it is taken apart."""
    try:
        yield
    except InputError:
        raise
    except (LookupError, TypeError, ValueError, OverflowError, RuntimeError) as error:
        problem = f"it lacks {error}" if isinstance(error, KeyError) else str(error).partition("\n")[0]
        raise InputError(f"{path} is a damaged {kind} ({problem})") from error


def stamped(kind: str, document: dict[str, Any], version: int = FORMAT_VERSION) -> dict[str, Any]:
    """The document, headed by what it is and by its format version."""
    return {"format": f"acdfrepro-{kind}", "format_version": version, **document}


def check_stamp(kind: str, document: dict[str, Any], path: PathLike, newest: int = FORMAT_VERSION) -> dict[str, Any]:
    require(document.get("format") == f"acdfrepro-{kind}", f"{path} is not a saved {kind}")
    version = document.get("format_version")
    require(version in range(1, newest + 1), f"{path} has format version {version!r}; this release reads {newest}")
    return document

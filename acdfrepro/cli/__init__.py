"""The `acdfrepro` command. Heavy libraries load only inside the command that needs them."""

import atexit
import gc
import io
import os
import sys
import warnings
from collections.abc import Sequence

from acdfrepro.cli.parser import build_parser
from acdfrepro.core.base import InputError, WorkerLost

_EXTRAS = {
    "torch": "deep",
    "distributed": "cluster",
    "minari": "datasets",
    "h5py": "datasets",
    "ale_py": "atari",
    "minigrid": "rendered",
    "pygame": "rendered",
}


def main(argv: Sequence[str] | None = None) -> int:
    if argv is None:  # the process is ours, and a sixth of a short command is spent searching libraries for garbage
        gc.set_threshold(50_000)
        atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a console may lack the letters of a label
    try:
        arguments = build_parser().parse_args(argv)
        with warnings.catch_warnings():
            warnings.showwarning = lambda message, *_, **__: print("warning:", message, file=sys.stderr)
            status = arguments.run(arguments)
        sys.stdout.flush()
    except InputError as error:
        return _fail(str(error), 2)
    except ModuleNotFoundError as error:
        if error.name not in _EXTRAS:
            raise
        again = f'install acdfrepro again with that extra, as in: pip install ".[{_EXTRAS[error.name]}]"'
        return _fail(f"this needs {error.name}, from the '{_EXTRAS[error.name]}' extra; {again}", 2)
    except BrokenPipeError:  # the reader, such as `head`, has had enough
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
        return 1
    except OSError as error:
        return _fail(f"{error.filename2 or error.filename or 'a file'}: {error.strerror or error}", 1)
    except WorkerLost as error:
        return _fail(str(error), 1)
    except MemoryError:
        return _fail("there is not enough memory for this input", 1)
    except KeyboardInterrupt:
        return _fail("interrupted", 130)
    return status or 0


def _fail(message: str, status: int) -> int:
    print("acdfrepro: error:", " ".join(message.splitlines()), file=sys.stderr)
    return status

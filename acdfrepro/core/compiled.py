"""Compiling a loop with numba."""

import sys
from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import Any

from numba import njit
from numba.core import event
from tqdm import tqdm


def compiled(function: Callable, **options: Any) -> Any:
    """`njit`, with the machine code cached on disk if there is anywhere to write it."""
    try:
        return njit(cache=True, nogil=True, **options)(function)
    except RuntimeError:  # numba found no folder for its cache, so each process compiles afresh
        return njit(nogil=True, **options)(function)


def announcing_compilation() -> AbstractContextManager:
    """Within it, say once on stderr if anything is compiled. Loading from the cache says nothing."""
    return event.install_listener("numba:compile", _Notice())


class _Notice(event.Listener):
    is_given = False

    def on_start(self, _: Any) -> None:
        if not self.is_given:
            tqdm.write("Compiling for this processor. That takes some seconds, and is kept for next time.", sys.stderr)
        self.is_given = True

    def on_end(self, _: Any) -> None:
        pass

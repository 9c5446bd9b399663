"""Repeatable torch: the device, one thread, and random numbers that depend on the seed alone."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch

from acdfrepro.base import require

_TURN = threading.Lock()  # torch's generator and thread count belong to the whole process


def pick_device(name: str) -> torch.device:
    require(name in ("auto", "cpu", "cuda"), f"the device must be auto, cpu or cuda, not {name!r}")
    require(name != "cuda" or torch.cuda.is_available(), "this PyTorch sees no CUDA device; use the CPU")
    return torch.device("cuda" if name != "cpu" and torch.cuda.is_available() else "cpu")


@contextmanager
def repeatable() -> Iterator[None]:
    """Run on one thread, since sums depend on the thread count, and leave the caller's generator alone."""
    with _TURN, torch.random.fork_rng(devices=range(torch.cuda.device_count())):
        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        torch.set_flush_denormal(True)  # idle units' optimiser moments decay into denormals, which are slow
        try:
            yield
        finally:
            torch.set_flush_denormal(False)
            torch.set_num_threads(threads)


def reseed(*key: int) -> None:
    seed = int(np.random.SeedSequence(key).generate_state(1)[0])
    torch.default_generator.manual_seed(seed)
    if torch.cuda.is_available():
        torch.cuda.manual_seed(seed)

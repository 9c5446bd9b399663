"""Everything that `learn --out` writes."""

from numpy.typing import NDArray

from acdfrepro.core.machine import Machine
from acdfrepro.io.files import REPORT_FILES, PathLike, writable_folder, write_files
from acdfrepro.io.machines import assignment_csv, dot, machine_files, transitions_csv
from acdfrepro.report.page import page


def write_report(machine: Machine, folder: PathLike, frames: NDArray | None = None) -> None:
    """Write the saved machine, its two tables, a DOT graph and one self-contained page.

    `frames` are those that the machine was learned from, for the page to show examples.
    """
    out = writable_folder(folder)
    saved, *others = (out / name for name in REPORT_FILES)
    texts = assignment_csv(machine), transitions_csv(machine), dot(machine), page(machine, frames)
    write_files(machine_files(machine, saved) | dict(zip(others, texts, strict=True)))

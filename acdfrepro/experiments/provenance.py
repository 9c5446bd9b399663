"""What a result was computed with."""

import platform
import shutil
import subprocess
from importlib.metadata import PackageNotFoundError, version
from pathlib import Path

from joblib import cpu_count
from llvmlite.binding import get_host_cpu_name

from acdfrepro import __version__

_LIBRARIES = ("numpy", "scipy", "numba", "torch", "scikit-learn", "polars")


def _commit() -> dict[str, str]:
    """That of the checkout which holds this package. An installed copy has none."""
    root = Path(__file__).parents[2]
    if not ((root / ".git").exists() and shutil.which("git")):
        return {}
    described = subprocess.run(["git", "describe", "--always", "--dirty"], cwd=root, capture_output=True, text=True)
    return {"commit": described.stdout.strip()} if described.returncode == 0 else {}


_COMMIT = _commit()  # read as the code is loaded, since the checkout may change during a long run


def versions() -> dict[str, str]:
    found = {"python": platform.python_version(), "acdfrepro": __version__}
    for library in _LIBRARIES:
        try:
            found[library] = version(library)
        except PackageNotFoundError:
            continue
    return found | _COMMIT


def hardware() -> str:
    """The processor goes by LLVM's name for its design, since a cloud gives one brand name to several designs."""
    return f"{get_host_cpu_name()} processor, {cpu_count()} cores, {platform.system()} {platform.machine()}"

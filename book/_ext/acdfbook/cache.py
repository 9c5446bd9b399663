"""The cache of executed chapters. CI fills it from the tests, so that each chapter runs once."""

import hashlib
from datetime import datetime
from pathlib import Path

import nbformat
from jupyter_cache import get_cache
from jupyter_cache.base import CacheBundleIn


def cache_folder(root: Path, build: Path) -> Path:
    """A chapter runs again when its cells change. With this, all do when the package or its data changes."""
    digest = hashlib.sha256()
    for path in sorted([*root.glob("acdfrepro/**/*.py"), *root.glob("data/**/*.*")]):
        digest.update(path.read_bytes())
    return build / ".jupyter_cache" / digest.hexdigest()[:12]


def keep_tested(root: Path = Path(), build: Path = Path("_build")) -> None:
    """The tests must just have passed, with nbmake's `--overwrite` and with ACDFREPRO_BOOK set."""
    cache = get_cache(cache_folder(root, build))
    for path in sorted(build.glob("notebooks/book/**/*.ipynb")):
        notebook = nbformat.read(path, 4)
        timings = [cell.metadata.pop("execution") for cell in notebook.cells if cell.cell_type == "code"]
        moments = [datetime.fromisoformat(moment) for timing in timings for moment in timing.values()]
        seconds = (max(moments) - min(moments)).total_seconds()
        bundle = CacheBundleIn(notebook, str(path), data={"execution_seconds": seconds})
        cache.cache_notebook_bundle(bundle, check_validity=False, overwrite=True)

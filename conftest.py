"""Let `pytest --nbmake` execute the chapters, which are MyST text, where nbmake collects only notebooks."""

from pathlib import Path

import pytest

ROOT = Path(__file__).parent
collect_ignore_glob = ["*.ipynb"]  # a notebook saved beside its chapter would run a second time


class Chapter(pytest.File):
    def collect(self):
        import jupytext
        from nbmake.pytest_items import NotebookItem

        notebook = ROOT / "_build" / "notebooks" / self.path.relative_to(ROOT).with_suffix(".ipynb")
        notebook.parent.mkdir(parents=True, exist_ok=True)
        jupytext.write(jupytext.read(self.path), notebook)
        yield NotebookItem.from_parent(self, filename=str(notebook))


def pytest_collect_file(file_path, parent):
    wanted = file_path.suffix == ".md" and parent.config.getoption("nbmake", False)
    if wanted and file_path.read_text(encoding="utf-8").startswith("---\njupytext:"):
        return Chapter.from_parent(parent, path=file_path)

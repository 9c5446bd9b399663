"""A page as a notebook for plain Jupyter, which knows none of MyST's roles and directives.

The prose is taken from the finished HTML, where the numbers, citations and theorems are already filled in.
"""

import posixpath
from copy import copy, deepcopy
from functools import cache, partial
from pathlib import Path
from urllib.parse import quote, urlsplit

import nbformat
from bs4 import BeautifulSoup, Tag
from docutils import nodes
from nbformat import NotebookNode
from nbformat.v4 import new_code_cell, new_markdown_cell, new_notebook
from sphinx.application import Sphinx

from acdfbook.downloads import how_to_run, notebook_path
from acdfbook.prose import as_markdown

CELL = "ACDFBOOKCELL"  # holds a code cell's place while the prose is converted
FOLDED = {"hide-input", "remove-input", "remove-cell", "hide-cell"}
FIRST_LINES = {  # a folded cell shows only its first line
    "remove-cell": "# The numbers that the text quotes, and checks of what it says\n",
    "hide-cell": "# Solution\n",
}
EXPLORER = "book/start/explorer"  # its scripts cannot run in a notebook
KERNEL = {"name": "python3", "display_name": "Python 3", "language": "python"}


def write(app: Sphinx, page: str, body: BeautifulSoup, code: list[NotebookNode]) -> None:
    if page == EXPLORER:
        return
    body, relink = copy(body), partial(_relinked, app, page)
    for block in body.select("div.cell"):
        block.replace_with(BeautifulSoup(f"<p>{CELL}</p>", "html.parser"))
    if code:
        body.h1.insert_after(how_to_run(app, page))
    opening, *between = as_markdown(relink(body)).split(CELL)

    cells, prose = [new_markdown_cell(opening.strip())], ""
    for cell in code:
        if "remove-cell" in cell.metadata.get("tags", []):
            cells.append(_code_cell(cell, relink))  # ahead of the prose, which may be an exercise before its solution
            continue
        caption = cell.metadata.get("mystnb", {}).get("figure", {}).get("caption")
        cells += [*_text_cells(prose), _code_cell(cell, relink), *_text_cells(caption and f"*{caption}*")]
        prose = between.pop(0).strip()
    cells += _text_cells(prose)
    assert not between, f"the cells of {page} do not match its HTML"
    for number, cell in enumerate(cells):
        cell.id = str(number)

    path = Path(app.outdir) / notebook_path(page)
    path.parent.mkdir(parents=True, exist_ok=True)
    nbformat.write(new_notebook(cells=cells, metadata={"kernelspec": KERNEL}), path)


def _text_cells(text: str | None) -> list[NotebookNode]:
    return [new_markdown_cell(text)] if text else []


def _code_cell(cell: NotebookNode, relink: partial) -> NotebookNode:
    tags = set(cell.metadata.get("tags", []))
    outputs = [output for output in deepcopy(cell.outputs) if _is_shown(output) and "remove-cell" not in tags]
    for output in outputs:
        output.get("metadata", {}).pop("svg", None)
        if "<a " in output.get("data", {}).get("text/html", ""):
            output.data["text/html"] = str(relink(BeautifulSoup(output.data["text/html"], "html.parser")))
    return new_code_cell(
        "".join(FIRST_LINES.get(tag, "") for tag in sorted(tags)) + cell.source,
        outputs=outputs,
        execution_count=cell.execution_count,
        metadata={"jupyter": {"source_hidden": bool(tags & FOLDED), "outputs_hidden": "hide-cell" in tags}},
    )


def _is_shown(output: NotebookNode) -> bool:
    return "scrapbook" not in output.get("metadata", {}) and output.get("name") != "stderr"


def _relinked(app: Sphinx, page: str, html: Tag) -> Tag:
    """Point each link within the book at the target's notebook, and at the heading over the target."""
    for link in html.select("a[href]:not([href*='://'], .headerlink)"):
        address = urlsplit(link["href"])
        relative = address.path.removesuffix(".html")
        target = posixpath.normpath(posixpath.join(posixpath.dirname(page), relative)) if relative else page
        has_notebook = target in app.env.found_docs and target != EXPLORER
        if has_notebook:
            link["href"] = f"{relative}.ipynb" * bool(relative) + _heading(app, target, address.fragment)
            del link["title"]
        if target == EXPLORER:
            link.insert_after(" (in the book's HTML)")
        if not has_notebook or not link["href"]:
            link.unwrap()
    return html


def _heading(app: Sphinx, page: str, anchor: str) -> str:
    """Jupyter can jump only to a heading, which it names by its words."""
    node = _nodes_by_id(app, page).get(anchor) if anchor else None
    while node is not None and not (isinstance(node, nodes.section) and isinstance(node[0], nodes.title)):
        node = node.parent
    return "" if node is None else "#" + quote(node[0].astext().replace(" ", "-"))


@cache  # Sphinx would unpickle the page anew for each link to it
def _nodes_by_id(app: Sphinx, page: str) -> dict[str, nodes.Element]:
    return app.env.get_doctree(page).ids

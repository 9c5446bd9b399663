"""Pages in a real browser. These tests run only with `-m browser`, which `make browser` passes."""

import shutil
import zipfile
from pathlib import Path

import pytest
from built import HTML
from playwright.sync_api import sync_playwright

VIEWS = {
    f"{device}-{scheme}": {"viewport": {"width": width, "height": 844}, "has_touch": touch, "color_scheme": scheme}
    for device, width, touch in (("phone", 390, True), ("desktop", 1280, False))
    for scheme in ("light", "dark")
}


@pytest.fixture(scope="session")
def launch():
    """`launch(*preferred)` starts the first of those programs that is installed, or else a whole Chromium."""

    def start(*preferred, **options):
        programs = map(shutil.which, (*preferred, "chromium", "chromium-browser", "google-chrome"))
        assert (program := next(filter(None, programs), None)), "the browser tests need chromium on the PATH"
        return playwright.chromium.launch(executable_path=program, **options)

    with sync_playwright() as playwright:
        yield start


@pytest.fixture(scope="session")
def browser(launch):
    return launch("chromium-headless-shell")  # it builds no window round each page, which takes most of a short test


@pytest.fixture(scope="session")
def notebooks(tmp_path_factory):
    """The book's download, unpacked far from the checkout."""
    place = tmp_path_factory.mktemp("reader")
    zipfile.ZipFile(HTML / "notebooks.zip").extractall(place)
    return place / "notebooks"


@pytest.fixture(params=VIEWS)
def view(request):
    """Runs a test at both widths, in light and in dark."""
    return request.param


@pytest.fixture
def visit(browser):
    """`visit(path, view)` opens a file, offline. The test fails if the page logs an error or asks for the network."""
    contexts, problems = [], []

    def open_page(path, view="desktop-light", query="", **options):
        contexts.append(browser.new_context(offline=True, **VIEWS[view], **options))
        page = contexts[-1].new_page()
        page.set_default_timeout(15_000)
        page.on("pageerror", lambda error: problems.append(str(error)))
        page.on("console", lambda message: message.type == "error" and problems.append(message.text))
        page.on("request", lambda request: request.url.startswith("http") and problems.append(request.url))
        page.goto(Path(path).as_uri() + query)
        return page

    yield open_page
    for context in contexts:
        context.close()
    assert not problems

"""Back, reload and a copied link all show what the reader chose, with the back/forward cache on and off."""

import json
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer

import pytest
from built import HTML

from acdfrepro import learn, write_report
from acdfrepro.io.files import DATA

pytestmark = pytest.mark.browser

# All that a reader can see of a part of the page.
LOOK = """selector => {
    const part = document.querySelector(selector);
    const all = (selector) => [...part.querySelectorAll(selector)];
    return JSON.stringify([
        part.innerText.split("\\n"),
        all("input, select").map((field) => field.value),
        all("[aria-pressed]").map((button) => button.ariaPressed),
        all("svg").map((drawing) => drawing.innerHTML),
    ]);
}"""


@pytest.fixture(scope="module", params=[True, False], ids=["cache", "no cache"])
def tabs(request, launch):
    """A browser, and whether it has the cache, which Playwright turns off unless it is told otherwise."""
    browser = launch(ignore_default_args=["--disable-back-forward-cache"] if request.param else [])
    yield browser, request.param
    browser.close()


class QuietHandler(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


class Tab:
    """A page from a server of our own, since one from a disk is never cached."""

    def __init__(self, browser, is_cached, address):
        self.browser, self.is_cached, self.page = browser, is_cached, browser.new_page()
        self.page.add_init_script("addEventListener('pageshow', event => (window.wasCached = event.persisted))")
        self.page.goto(address)

    def assert_survives(self, selector):
        """Playwright loses hold of a page that comes out of the cache, so this asks Chromium directly."""
        page, tools = self.page, self.page.context.new_cdp_session(self.page)

        def ask(script):
            return tools.send("Runtime.evaluate", {"expression": script})["result"].get("value")

        chosen, address = page.evaluate(LOOK, selector), page.url
        page.goto(address.partition("?")[0].rpartition("/")[0] + "/")
        # Chromium fails a script that is in flight when the page changes, so none is sent until it has.
        arrivals = []
        tools.on("Page.frameNavigated", lambda event: arrivals.append(event["frame"]["url"]))
        tools.send("Page.enable")
        history = tools.send("Page.getNavigationHistory")
        tools.send("Page.navigateToHistoryEntry", {"entryId": history["entries"][history["currentIndex"] - 1]["id"]})
        for _ in range(300):
            if arrivals and ask("location.href") == address and ask("window.wasCached") is self.is_cached:
                break
            page.wait_for_timeout(50)
        assert ask("wasCached") == self.is_cached
        assert json.loads(ask(f"({LOOK})({selector!r})")) == json.loads(chosen)

        self.page = self.browser.new_page()
        for load in (partial(self.page.goto, address), self.page.reload):
            load()
            assert json.loads(self.page.evaluate(LOOK, selector)) == json.loads(chosen)


@pytest.fixture
def tab(tabs):
    servers = []

    def open_tab(folder, name):
        servers.append(ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietHandler, directory=folder)))
        threading.Thread(target=servers[-1].serve_forever, daemon=True).start()
        return Tab(*tabs, f"http://127.0.0.1:{servers[-1].server_port}/{name}")

    yield open_tab
    for context in tabs[0].contexts:
        context.close()
    for server in servers:
        server.shutdown()
        server.server_close()


def test_the_lookup(tab):
    reader = tab(HTML, "book/tabular/results.html")
    form = reader.page.locator("form.lookup")
    for menu, value in zip(form.locator("select").all(), ("prime-loop", "ACDF", "3", "800"), strict=True):
        menu.select_option(value)
    assert form.locator("tbody tr:visible").first.locator("td:visible").all_inner_texts()[1:3] == ["100", "100"]
    reader.assert_survives("form.lookup")


def test_the_explorer(tab):
    reader = tab(HTML, "book/start/explorer.html")
    explorer = reader.page.locator("#explorer")
    explorer.locator("select").select_option("prime-loop")
    explorer.get_by_role("slider").fill("7")
    for name in (
        "State 1:",
        "State 2:",
        "Rewire",
        "Add state",
        "State 4:",
        "State 1:",
        "Witness",
        "State 0:",
        "State 3:",
    ):
        explorer.get_by_role("button", name=name).click()
    explorer.get_by_role("button", name="Step").click()
    assert "Step 1 of" in explorer.inner_text()
    reader.assert_survives("#explorer")


def test_the_report(tab, tmp_path):
    write_report(learn(DATA / "examples" / "periodic.csv"), tmp_path)
    reader = tab(tmp_path, "report.html")
    for field, text in {"query": "d", "state-number": "3", "from-name": "a0", "to-name": "e1"}.items():
        reader.page.fill(f"#{field}", text)
    reader.page.click("#view-neighbours")
    assert "takes 2 actions" in reader.page.inner_text("#outcome")
    reader.assert_survives("main")


def test_back_within_one_page_draws_the_earlier_choice(visit):
    page = visit(HTML / "book/start/explorer.html", query="?K=9")
    before = page.evaluate(LOOK, "#explorer")
    page.evaluate("location.hash = 'explorer'")
    page.get_by_role("slider").fill("2")
    assert page.evaluate(LOOK, "#explorer") != before
    page.go_back()
    assert page.evaluate(LOOK, "#explorer") == before

"""Every page of the book can be read on a phone and on a desk, in light and in dark."""

import re
from pathlib import Path
from urllib.parse import urlsplit
from urllib.request import url2pathname

import pytest
from built import HTML, PAGES, page_file
from playwright.sync_api import expect

from acdfrepro.cli import main

pytestmark = pytest.mark.browser

AUDIT = (Path(__file__).parent / "audit.js").read_text("utf-8")
MIN_FIGURE_TEXT = 8.5  # pixels; the figures' usual text is 12, and their smallest, in heat maps, 10


def settled(page):
    page.evaluate("async () => { await window.MathJax?.startup?.promise; await document.fonts.ready; }")
    return page


def smallest_text(address, shown_width):
    """In pixels on the screen. An SVG in an `img` is closed to the page's scripts, so its file is read."""
    svg = Path(url2pathname(urlsplit(address).path)).read_text("utf-8")
    width = float(re.search(r'viewBox="0 0 ([\d.]+)', svg)[1])
    sizes = re.findall(r'<text style="[^"]*?font(?:-size)?:[^";]*?([\d.]+)px', svg)
    assert len(sizes) >= svg.count("<text style")
    return min(map(float, sizes), default=width) * shown_width / width


def faults(page):
    found = page.evaluate(AUDIT)
    sizes = {figure["alt"]: smallest_text(figure["source"], figure["width"]) for figure in found.pop("figures")}
    found["smallFigureText"] = {alt: size for alt, size in sizes.items() if size < MIN_FIGURE_TEXT}
    return {kind: cases for kind, cases in found.items() if cases}


@pytest.mark.parametrize("name", PAGES)
def test_a_page_reads_well_at_both_widths_in_dark_and_in_light(visit, name):
    page = settled(visit(page_file(name), "phone-dark"))
    page.add_style_tag(content="* { transition: none !important }")
    for width, scheme in (390, "dark"), (390, "light"), (1280, "light"), (1280, "dark"):
        page.set_viewport_size({"width": width, "height": 844})
        page.emulate_media(color_scheme=scheme)
        expect(page.locator("html")).to_have_attribute("data-theme", scheme)
        assert faults(page) == {}, (width, scheme)
    assert "An independent reproduction" in page.locator("footer.bd-footer-content").inner_text()


@pytest.mark.parametrize("name", ["genindex", "_modules/index", "_modules/acdfrepro/experiments/benchmark"])
def test_sphinxs_own_pages_fit_a_phone(visit, name):
    assert faults(visit(HTML / f"{name}.html", "phone-dark")) == {}


def test_the_audit_finds_each_fault(visit):
    page = settled(visit(page_file("start/tour"), "phone-dark"))
    page.evaluate(
        """document.querySelector("article").insertAdjacentHTML("beforeend", `
        <p style="color: #222">dim</p> <p>{cite}\\`x\\`</p> <mjx-merror>bad</mjx-merror> <img src="data:," width=9>
        <div style="overflow-x: auto"><table style="width: 900px"><tr><td>wide</table></div>
        <div class="math"><mjx-container><p style="width: 900px">wide</p></mjx-container></div>`);
        document.body.insertAdjacentHTML("beforeend", `<div style="width: 900px">wider</div>`)"""
    )
    assert [kind for kind, cases in page.evaluate(AUDIT).items() if not cases] == []


def test_a_figure_can_be_enlarged_by_keyboard_and_closed(visit, view):
    page = visit(page_file("start/tour"), view)
    figure = page.locator("a.enlarge").first
    before = figure.locator("img").bounding_box()["width"]
    figure.press("Enter")
    assert page.locator("dialog.enlarged img").bounding_box()["width"] > 1.5 * before
    page.get_by_role("button", name="Close", exact=True).click()
    page.locator("dialog.enlarged").wait_for(state="detached")


def test_the_copy_button_leaves_out_the_prompts(visit):
    page = visit(page_file("start/how-to"))
    page.evaluate("document.addEventListener('copy', () => (window.copied = document.activeElement.value))")
    block = page.locator(".highlight-console").first
    block.hover()
    block.locator("button.copybtn").click()
    shown = block.locator("pre").inner_text().splitlines()
    assert all(line.startswith("$ ") for line in shown)
    assert page.evaluate("window.copied").splitlines() == [line[2:] for line in shown]


def test_a_table_too_wide_for_a_phone_is_stacked_under_its_headings(visit):
    page = visit(page_file("reference/formats"), "phone-light")
    holds = page.locator("#what-we-write tbody tr").first.locator("td").last
    expect(page.locator("#what-we-write table")).to_contain_class("stacked")
    box = holds.bounding_box()
    assert box["width"] > 300 and box["x"] + box["width"] <= 390
    assert holds.evaluate("cell => getComputedStyle(cell, '::before').content") == '"Holds"'
    page.set_viewport_size({"width": 1280, "height": 844})
    expect(page.locator("#what-we-write thead")).to_be_visible()


def test_each_options_help_stands_under_its_name(visit, capsys):
    with pytest.raises(SystemExit):
        main(["learn", "--help"])
    printed = capsys.readouterr().out
    help_ = visit(page_file("reference/commands"), "phone-light").locator("#learn .help")
    assert "".join(help_.inner_text().lower().split()) == "".join(printed.lower().split()[1:])
    names = help_.locator("dt").all()
    assert [name.inner_text().split()[0] for name in names] == re.findall(r"^  (\S+)", printed, re.M)
    for name, words in zip(names, help_.locator("dd").all(), strict=True):
        above, below = name.bounding_box(), words.bounding_box()
        assert below["y"] >= above["y"] + above["height"] - 1 and below["x"] > above["x"]


def test_the_contents_drawer_closes_when_a_heading_is_tapped(visit):
    page = visit(page_file("reference/formats"), "phone-light")
    page.locator(".secondary-toggle:visible").tap()
    page.locator("dialog[open]").get_by_role("link", name="What we write").tap()
    expect(page.locator("dialog[open]")).to_have_count(0)
    expect(page.get_by_role("heading", name="What we write")).to_be_in_viewport()


@pytest.mark.parametrize("motion", ["reduce", "no-preference"])
def test_the_film_is_as_large_as_the_still_shows_actions_and_can_be_stopped(visit, motion):
    page = visit(
        page_file("deep/worlds"), "phone-light" if motion == "reduce" else "desktop-light", reduced_motion=motion
    )
    film, shown = page.locator("figure.film"), page.locator("figure.film img:visible")
    assert shown.bounding_box()["width"] >= page.locator("article img").first.bounding_box()["width"] - 1
    if motion == "reduce":
        expect(shown).to_have_attribute("alt", re.compile("step 0"))
        film.get_by_role("button", name="Play").click()
    expect(shown).to_have_attribute("alt", re.compile("after the action"))
    film.get_by_role("button", name="Step").click()
    film.get_by_role("button", name="Play").click()
    film.get_by_role("button", name="Pause").click()
    paused = shown.get_attribute("alt")
    page.wait_for_timeout(1200)  # longer than a still is shown
    assert shown.get_attribute("alt") == paused
    film.get_by_role("button", name="Step").click()
    assert shown.get_attribute("alt") != paused


@pytest.mark.parametrize("scheme", ["dark", "light"])
@pytest.mark.parametrize(
    "target", ["book/reference/api.html#acdfrepro.learn", "_modules/acdfrepro/core/model.html#ExBMDP"]
)
def test_what_a_link_leads_to_can_be_read(visit, scheme, target):
    name, anchor = target.split("#")
    page = visit(HTML / name, f"desktop-{scheme}", f"#{anchor}")
    assert page.locator(":target").count() == 1
    assert page.evaluate(AUDIT, {"within": ":target", "leastContrast": 4.5})["faint"] == []

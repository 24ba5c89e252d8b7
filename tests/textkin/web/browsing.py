"""What the tests of the pages share. Their fixtures are in conftest.py."""

import re
from urllib.parse import quote

from playwright.sync_api import expect

from tests.team import wait_until

MARKUP = "<img src=x onerror=alert(1)>"
PATIENCE_MS = 180_000
PHONE = {"width": 360, "height": 700}
FLAG_OR_COMMAND = re.compile(r"(?<![\w-])--[a-z]|`textkin|\btextkin (serve|ingest|train|run)\b")
PAINTED_HEIGHT = """drawing => Math.max(...[...drawing.querySelectorAll("canvas")].map(canvas => {
    const { width, height } = canvas;
    if (!width || !height) return 0;
    const pixels = new Uint32Array(
        canvas.getContext("2d").getImageData(0, 0, width, height).data.buffer
    );
    return (pixels.findLastIndex(Boolean) - pixels.findIndex(Boolean)) / width;
}))"""


def visit(page, address, project, where):
    """Open a page, such as "why&id=n3", and wait until it has settled."""
    name, _, params = where.partition("&")
    page.goto(f"{address}#/{name}?project={quote(project.name)}&{params}")
    expect(page.locator("nav [aria-current]")).to_have_text(name.title())
    settle(page)


def settle(page):
    """Wait until nothing loads and no job runs. Nothing may have failed, or name a flag."""
    expect(page.locator("main h1, main h2").first).to_be_visible()
    expect(page.locator(".loading, progress")).to_have_count(0)
    assert page.get_by_role("alert").all_inner_texts() == []
    assert page.locator("main img").count() == 0
    assert not FLAG_OR_COMMAND.search(page.locator(".sheet").inner_text())


def open_tab(page, name):
    if page.get_by_role("button", name="Menu").is_visible():
        page.get_by_role("button", name="Menu").click()
    page.get_by_role("navigation").get_by_role("link", name=name, exact=True).click()
    expect(page.locator("nav [aria-current]")).to_have_text(name)
    settle(page)


def downloaded(page, button):
    """Press a button, and return the path of the file that it saves."""
    with page.expect_download() as download:
        button.click()
    return download.value.path()


def expect_a_graph(page, taller_than=120):
    """Wait until the canvas is painted over a height, by default more than one node has."""
    expect(page.locator(".drawing canvas").first).to_be_visible()
    wait_until(lambda: page.locator(".drawing").evaluate(PAINTED_HEIGHT) > taller_than)

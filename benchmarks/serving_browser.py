"""Times the pages in Chromium, on the largest of the projects that serving_pages makes."""

import shutil
from functools import partial
from pathlib import Path
from statistics import median

from playwright.sync_api import Page, sync_playwright

from benchmarks.results import Results
from benchmarks.serving_client import TOKEN, serving
from benchmarks.serving_pages import pages_store
from benchmarks.serving_projects import PROJECT, Size

_PATIENCE_MS = 600_000
#: These pages are timed with a parameter, or with several.
_VIEWS = {
    "results": ["", "show=unlabelled", "search=love", "tab=figures", "tab=audit"],
    "why": ["text=what+a+day"],
}
_OPENED = """() => new Promise(resolve => (function look() {
    const isOpen = document.querySelector("main :is(h1, h2)")
        && !document.querySelector(".loading, progress");
    isOpen ? resolve(performance.now()) : requestAnimationFrame(look);
})())"""
#: The clock stops at the first frame that has both the server's consent and the next text.
_LABELLED = """key => new Promise(resolve => {
    const shown = () => document.querySelector("p.subject");
    const [before, began] = [shown(), performance.now()];
    const look = () => shown() && shown() !== before
        ? resolve(performance.now() - began) : requestAnimationFrame(look);
    addEventListener("written", () => requestAnimationFrame(look), { once: true });
    document.body.dispatchEvent(new KeyboardEvent("keydown", { key, bubbles: true }));
})"""


def browser(data: Path, stores: Path, size: Size, results: Results) -> None:
    count = size.pages[-1]
    with (
        pages_store(data, stores, count) as settings,
        serving(settings) as port,
        sync_playwright() as playwright,
        playwright.chromium.launch(executable_path=shutil.which("chromium")) as chromium,
    ):
        page = chromium.new_page(extra_http_headers={"Authorization": f"Bearer {TOKEN}"})
        page.set_default_timeout(_PATIENCE_MS)
        opening = partial(opened, page, f"http://127.0.0.1:{port}/")
        opening("start")
        links = page.locator("nav a[href^='#']").evaluate_all("all => all.map(a => a.hash)")
        names = [link[2:].partition("?")[0] for link in links]
        places = [(name, view) for name in names for view in _VIEWS.get(name, [""])]
        # A first visit may start a job or load the model, and is reported apart.
        times = {" ".join(place).strip(): [opening(*place)] for place in places}
        for place, taken in zip(places, times.values(), strict=True):
            taken += [opening(*place) for _ in range(size.openings)]
        opening("label")
        labelled = [page.evaluate(_LABELLED, str(1 + n % 9)) for n in range(size.labels)]
        # The store is kept, so its labels must be as they were.
        for _ in labelled:
            page.evaluate(_LABELLED, "u")
        results["browser"] = {"texts": count, "label": median(labelled), "slowest": max(labelled)}
        results["browser first"] = {name: taken[0] for name, taken in times.items()}
        results["browser pages"] = {name: median(taken[1:]) for name, taken in times.items()}


def opened(page: Page, address: str, name: str, view: str = "") -> float:
    """Load a page afresh, and return the milliseconds until nothing on it is still loading."""
    page.goto("about:blank")
    page.goto(f"{address}#/{name}?project={PROJECT}&{view}", wait_until="commit")
    time = page.evaluate(_OPENED)
    assert not (faults := page.get_by_role("alert").all_inner_texts()), faults
    return float(time)

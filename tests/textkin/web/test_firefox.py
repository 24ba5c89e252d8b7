"""The main way through the pages in Firefox.

Playwright cannot drive a Firefox that it has not built, so Mozilla's Marionette does.
"""

import shutil

import pytest
from marionette_driver import By
from marionette_driver.keys import Keys
from marionette_driver.marionette import Marionette

from tests.corpus import QUICK, made_up, new_name, read_csv, stored, write_csv
from tests.team import free_port, wait_until
from tests.textkin.web.browsing import PAINTED_HEIGHT, PATIENCE_MS
from textkin import Project
from textkin.web.access import opening_page

pytestmark = pytest.mark.slow

NOTE_FAULTS = """
window.faults = [];
for (const kind of ["error", "unhandledrejection", "securitypolicyviolation"]) {
    addEventListener(kind, e => faults.push(`${e.message ?? e.reason ?? e.violatedDirective}`));
}
"""


@pytest.fixture
def firefox(require, tmp_path):
    require("firefox-esr")
    browser = Marionette(
        bin=shutil.which("firefox-esr"),
        port=free_port(),
        headless=True,
        workspace=str(tmp_path),
        gecko_log=str(tmp_path),
        prefs={"browser.download.folderList": 2, "browser.download.dir": str(tmp_path)},
    )
    try:
        browser.start_session()
        browser.set_window_rect(width=1280, height=1000)
        browser.timeout.implicit = PATIENCE_MS / 1000
        yield browser
    finally:
        browser.cleanup()


def test_from_signing_in_to_a_download(firefox, address, settings, tmp_path):
    name, records = new_name(), made_up(30, 9)

    def find(selector):
        return firefox.find_element(By.CSS_SELECTOR, selector)

    def saying(words, tag="*"):
        return firefox.find_element(By.XPATH, f"//{tag}[starts-with(text(), '{words}')]")

    def press(keys):
        firefox.get_active_element().send_keys(keys)

    with opening_page(settings, address) as file:
        firefox.navigate(file)
        wait_until(lambda: firefox.get_url() == address)
    firefox.navigate(f"{address}#/start?new=1")
    saying("Drop a file here")
    firefox.execute_script(NOTE_FAULTS, sandbox=None)
    find("input[type=file]").send_keys(str(write_csv(tmp_path / f"{name}.csv", records)))
    saying("Settings", "summary").click()
    find("details option[value=none]").click()
    find("[placeholder^=topics]").send_keys(
        " ".join(f"{k}={v}" for k, v in QUICK["options"].items())
    )
    saying("Store and train").click()
    saying("Look through the results").click()

    find("[aria-label^='Labels of n0']").click()
    press("1")
    find("[aria-label='Labels of n0: birds']")
    saying("The model is behind")
    saying("Why", "td//a").click()
    drawing = find(".drawing:has(canvas)")
    painted = f"return ({PAINTED_HEIGHT})(arguments[0])"
    wait_until(lambda: firefox.execute_script(painted, [drawing], sandbox=None) > 120)

    find("nav [href^='#/label?']").click()
    text = find("p.subject").text
    # Firefox has a use of its own for the slash.
    press("/")
    press(f"nuts{Keys.ENTER}")
    wait_until(lambda: dict(stored(Project(name)).values())[text] == ["nuts"])

    saying("Start", "a").click()
    find(f"[aria-label='Download {name}.csv']").click()
    saved = tmp_path / f"{name}.labelled.csv"
    rows = wait_until(lambda: saved.exists() and read_csv(saved))
    assert [{column: row[column] for column in records[0]} for row in rows] == records
    assert all(row["predicted_label"] for row in rows)
    assert firefox.execute_script("return faults", sandbox=None) == []

import shutil
from functools import partial

import pytest
from playwright.sync_api import expect, sync_playwright

from tests.corpus import THOROUGH, made_up, new_project
from tests.models.pathwalk.walks import quick
from tests.textkin.web.axe import fetch_script, serious_findings
from tests.textkin.web.browsing import PATIENCE_MS
from tests.textkin.web.client import Api, running
from textkin.web.access import server_token
from textkin.web.app import create_app

QUIET = ["--disable-gpu", "--disable-quic", "--disable-background-networking"]


@pytest.fixture(scope="session")
def app(settings, store):
    return create_app(settings)


@pytest.fixture(scope="session")
def address(app):
    with running(app) as address:
        yield address


@pytest.fixture(scope="session")
def api(address):
    with Api(address) as api:
        yield api


def _trained(api, records, training):
    project = new_project(records)
    body = training | {"evaluate": True, "classify": True}
    api.finish(api.post(f"/api/projects/{project.name}/train", json=body))
    return project


@pytest.fixture(scope="session")
def trained(api):
    """This project is cross-validated and classified. Tests leave its texts and labels alone."""
    return _trained(api, made_up(), THOROUGH)


@pytest.fixture(scope="session")
def walked(api):
    """This project is like `trained`, but its method is PathWalk."""
    return _trained(api, made_up(90, 60), quick())


@pytest.fixture(scope="session")
def browser(require):
    require("chromium")
    expect.set_options(timeout=PATIENCE_MS)
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        yield browser
        browser.close()


@pytest.fixture(scope="session")
def axe(require, tmp_path_factory):
    """Given a page, this lists axe-core's serious findings on it."""
    require("npm")
    return partial(serious_findings, fetch_script(tmp_path_factory.mktemp("axe")))


@pytest.fixture
def bare_page(browser):
    with browser.new_context() as context:
        context.set_default_timeout(PATIENCE_MS)
        yield context.new_page()


@pytest.fixture
def page(bare_page, address, settings):
    """It fails its test if a script throws, the policy is broken or another host is asked."""
    page, faults = bare_page, []
    page.context.set_extra_http_headers({"Authorization": f"Bearer {server_token(settings)}"})
    # Chromium takes a moment to begin intercepting, so a test's first route could miss a request.
    page.route("**/never-requested", lambda route: route.abort())
    page.on("pageerror", lambda error: faults.append(error.stack))
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on(
        "console",
        lambda line: (
            line.type == "error"
            and "Failed to load resource" not in line.text
            and faults.append(line.text)
        ),
    )
    page.on(
        "request", lambda r: r.url.startswith((address, "data:", "blob:")) or faults.append(r.url)
    )
    yield page
    assert faults == []

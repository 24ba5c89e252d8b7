"""No page has a serious finding from axe-core, in either theme and at either width."""

import json
import subprocess
import tarfile

import pytest

from tests.textkin.web.browsing import PHONE, settle, visit

pytestmark = pytest.mark.slow

AXE = "axe-core@4.14.1"
SHA512 = "FHfa+lmNjQZfJz1q8wKqIDwC6DExcHt/pkjNQb09a3NPjCKg2rhu5qb2S4r76ASyFNNtuFooJpZe37OgudVGtQ=="
SERIOUS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .map(({ id, nodes }) => `${id}: ${nodes.slice(0, 3).map(node => node.html).join(" ")}`);
}"""
LOOKS = {"light": {"width": 1280, "height": 800}, "dark": PHONE}


@pytest.fixture(scope="session")
def axe(require, tmp_path_factory):
    """This is axe-core's script, from its makers' package."""
    require("npm")
    folder = tmp_path_factory.mktemp("axe")
    command = ["npm", "pack", "--json", "--prefer-offline", AXE]
    (packed,) = json.loads(subprocess.check_output(command, cwd=folder))
    assert packed["integrity"] == f"sha512-{SHA512}"
    with tarfile.open(folder / packed["filename"]) as archive:
        return archive.extractfile("package/axe.min.js").read().decode()


@pytest.fixture
def findings(page, axe):
    """This lists the serious findings on the page as it stands, with its folded parts open."""

    def findings():
        if not page.evaluate("'axe' in window"):
            page.evaluate(f"() => {{ {axe} }}")
        page.locator("main details").evaluate_all("all => all.forEach(one => one.open = true)")
        found = []
        for theme, size in reversed(LOOKS.items()):
            page.emulate_media(color_scheme=theme)
            page.set_viewport_size(size)
            found += [f"{page.url} ({theme}) {one}" for one in page.evaluate(SERIOUS)]
        return found

    return findings


def test_no_page_has_a_serious_finding(page, address, trained, findings):
    visit(page, address, trained, "results")
    links = page.locator("nav a[href^='#'], main .tabs a")
    places = links.evaluate_all("links => links.map(link => link.href)")
    assert len(places) > 8
    found = []
    for place in [*places, f"{address}#/why?id=n30", f"{address}#/start?new=1"]:
        page.goto(place)
        settle(page)
        found += findings()
    assert found == []

    # The check can fail: an empty button has no name.
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert any("button-name" in one for one in findings())

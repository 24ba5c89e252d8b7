"""Checks a page with axe-core, which is fetched from its makers' package."""

import json
import subprocess
import tarfile

from tests.textkin.web.browsing import PHONE

AXE = "axe-core@4.14.1"
SHA512 = "FHfa+lmNjQZfJz1q8wKqIDwC6DExcHt/pkjNQb09a3NPjCKg2rhu5qb2S4r76ASyFNNtuFooJpZe37OgudVGtQ=="
SERIOUS = """async () => {
    const { violations } = await axe.run({ resultTypes: ["violations"], preload: false });
    return violations
        .filter(({ impact }) => impact === "serious" || impact === "critical")
        .map(({ id, nodes }) => `${id}: ${nodes.slice(0, 3).map(node => node.html).join(" ")}`);
}"""
LOOKS = {"dark": PHONE, "light": {"width": 1280, "height": 800}}


def fetch_script(folder):
    command = ["npm", "pack", "--json", "--prefer-offline", AXE]
    (packed,) = json.loads(subprocess.check_output(command, cwd=folder))
    assert packed["integrity"] == f"sha512-{SHA512}"
    with tarfile.open(folder / packed["filename"]) as archive:
        return archive.extractfile("package/axe.min.js").read().decode()


def serious_findings(script, page):
    """Check the page as it stands, with its folded parts open, in both themes and widths."""
    if not page.evaluate("'axe' in window"):
        page.evaluate(f"() => {{ {script} }}")
    page.locator("main details").evaluate_all("all => all.forEach(one => one.open = true)")
    found = []
    for theme, size in LOOKS.items():
        page.emulate_media(color_scheme=theme)
        page.set_viewport_size(size)
        found += [f"{page.url} ({theme}) {one}" for one in page.evaluate(SERIOUS)]
        if page.evaluate("document.documentElement.scrollWidth") > size["width"]:
            found.append(f"{page.url} is wider than {size['width']} pixels")
    return found

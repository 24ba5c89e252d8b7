"""No page has a serious finding from axe-core, in either theme and at either width."""

import pytest

from tests.textkin.web.browsing import settle, visit

pytestmark = pytest.mark.slow


def test_no_page_has_a_serious_finding(page, address, trained, axe):
    visit(page, address, trained, "results")
    links = page.locator("nav a[href^='#'], main .tabs a")
    places = links.evaluate_all("links => links.map(link => link.href)")
    assert len(places) > 8
    found = []
    for place in [*places, f"{address}#/why?id=n30", f"{address}#/start?new=1"]:
        page.goto(place)
        settle(page)
        found += axe(page)
    assert found == []

    # The check can fail: an empty button has no name.
    page.evaluate("document.querySelector('main').append(document.createElement('button'))")
    assert any("button-name" in one for one in axe(page))

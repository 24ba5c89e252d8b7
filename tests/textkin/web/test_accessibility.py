"""No page has a serious finding from axe-core, in either theme and at either width."""

import pytest
from playwright.sync_api import expect

from tests.corpus import QUICK, made_up, new_project, write_csv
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


def test_nor_has_what_a_page_opens_nor_a_wide_table_nor_the_report(
    page, address, api, axe, tmp_path
):
    records = [
        one | {"label": one["label"] and f"{one['label']}_of_kind_{at % 4}", "day": "2025-01-15"}
        for at, one in enumerate(made_up(60, 48))
    ]
    project, found = new_project(records), []
    project.train(**QUICK | {"evaluate": True})
    wide = ", ".join(f"{number} AS column_{number}" for number in range(30))
    for where, button, shown in [
        ("results", "Labels of n1", "dialog"),
        ("labels", "Add a label", "dialog"),
        ("results&tab=audit", "Run the audit", "h2:text('Doubtful')"),
        (f"explore&query=RETURN {wide}", "Run", "td"),
        ("results&tab=figures", None, ".matrix"),
        ("volumes", None, "canvas"),
    ]:
        visit(page, address, project, where)
        if button:
            page.get_by_role("button", name=button).first.click()
        expect(page.locator(shown).first).to_be_visible()
        found += axe(page)
        page.keyboard.press("Escape")
    visit(page, address, project, "start")
    page.locator("input[type=file]").set_input_files(write_csv(tmp_path / "more.csv", records))
    expect(page.get_by_role("button", name="Classify this file")).to_be_visible()
    found += axe(page)
    page.goto(f"{address}docs")
    expect(page.locator("[data-path]").first).to_be_visible()
    found += axe(page)
    page.goto("about:blank")
    page.set_content(api.get(f"/api/projects/{project.name}/report").text)
    assert found + axe(page) == []

"""The Results page: its list of texts, and the audit."""

import pytest
from playwright.sync_api import expect

from tests.corpus import QUICK, made_up, new_project, stored
from tests.textkin.web.browsing import settle, visit

pytestmark = pytest.mark.slow


def test_a_list_has_each_text_once_while_its_texts_are_labelled(page, address):
    records = [one | {"text": f"{one['text']} today"} for one in made_up(123, 3)]
    project = new_project(records)
    for where in ("results&show=unlabelled", "results&show=unlabelled&search=today"):
        unlabelled = [id for id, (_, labels) in stored(project).items() if not labels]
        visit(page, address, project, where)
        expect(page.get_by_text(f"Showing 50 of {len(unlabelled)}")).to_be_visible()
        editors = page.get_by_role("button", name="Labels of")
        for row in (0, 20, 49):
            editors.nth(row).click()
            page.keyboard.press("1")
            expect(editors.nth(row)).to_have_text("birds")
        for shown in (100, len(unlabelled)):
            page.get_by_role("button", name="Show more").click()
            expect(page.get_by_text(f"Showing {shown} of {len(unlabelled)}")).to_be_visible()
        ids = page.locator("td.prose span").evaluate_all("all => all.map(one => one.title)")
        assert sorted(ids) == sorted(unlabelled)


def test_texts_are_found_and_their_several_labels_edited(page, address):
    project = new_project(
        [{"id": "T-17", "text": "I don't know", "label": "fruit|tools"}, *made_up(3)]
    )
    visit(page, address, project, "results")
    for search in ("don’t", "T-17"):
        page.get_by_label("Search").fill("nothing")
        expect(page.get_by_role("heading", name="No text matches")).to_be_visible()
        page.get_by_label("Search").fill(search)
        expect(page.locator("td.prose")).to_have_text(["I don't know"])

    editor = page.get_by_label("Labels of T-17")
    for key in ("ArrowDown", "Enter", "ArrowDown", "Escape"):
        editor.press(key) if key == "Enter" else page.keyboard.press(key)
    assert stored(project)["T-17"][1] == ["fruit", "tools"]
    editor.press("Enter")
    page.keyboard.type("13/nuts\n\n")
    expect(editor.locator(".chip")).to_have_text(["birds", "fruit", "nuts"])
    assert stored(project)["T-17"][1] == ["birds", "fruit", "nuts"]

    project.texts.relabel("T-17", labels="tools")
    editor.click()
    page.get_by_role("button", name="No label").click()
    expect(page.get_by_role("alert")).to_contain_text("now has 'tools'")
    page.get_by_role("button", name="No label").click()
    expect(editor).to_have_text("Add label")
    assert stored(project)["T-17"][1] == []


def test_an_audit_lists_all_that_it_found_as_it_is_now(page, address):
    records = made_up(240, 240)
    for one in records[::7]:
        one["label"] = {"fruit": "tools", "tools": "birds", "birds": "fruit"}[one["label"]]
    twins = [
        {"id": f"twin{n}", "text": "my dog", "label": ("fruit", "tools")[n % 2]} for n in range(7)
    ]
    project = new_project(records + twins)
    project.train(**QUICK)
    visit(page, address, project, "results&tab=audit")
    page.get_by_role("button", name="Run the audit").click()
    doubtful = page.locator("section", has=page.get_by_role("heading", name="Doubtful labels"))
    total = int(doubtful.get_by_role("heading").inner_text().split("(")[1][:-1])
    assert 25 < total <= 50
    doubtful.get_by_role("button", name="Show more").click()
    expect(doubtful.locator(".finding")).to_have_count(total)

    first = doubtful.locator(".finding").first
    text_id = first.locator("[title]").get_attribute("title")
    first.get_by_role("button", name="Change to").click()
    truth = next(one["truth"] for one in records if one["id"] == text_id)
    expect(first.locator(".editor")).to_have_text(truth)

    copies = page.locator(".finding", has=page.get_by_role("heading", name="7 texts"))
    expect(copies.get_by_role("heading")).to_have_text("7 texts under different labels")
    for twin in ("twin1", "twin3", "twin5"):
        copies.get_by_label(f"Labels of {twin}").click()
        page.get_by_role("dialog").get_by_role("button", name="fruit").click()
    expect(copies.get_by_role("heading")).to_have_text("7 texts")
    page.reload()
    expect(first.locator(".editor")).to_have_text(truth)
    expect(copies.locator(".editor")).to_have_text(["fruit"] * 7)
    settle(page)

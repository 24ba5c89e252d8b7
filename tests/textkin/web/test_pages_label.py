"""The Label and Labels pages."""

import pytest
from playwright.sync_api import expect

from tests.corpus import QUICK, made_up, new_project, stored
from tests.team import wait_until
from tests.textkin.web.browsing import MARKUP, open_tab, settle, visit

pytestmark = pytest.mark.slow


def keys(page):
    """Map each key on the Label page to its label."""
    buttons = page.get_by_role("group", name="Labels").get_by_role("button").all_inner_texts()
    return dict(reversed(one.rsplit("\n", 1)) for one in buttons)


def writing(page):
    return page.expect_response(lambda response: response.request.method == "PATCH")


def test_keys_do_what_the_page_says_and_a_mistyped_label_goes(page, address):
    records = [one | {"label": one["label"].replace("birds", "not urgent")} for one in made_up(40)]
    project = new_project(records)
    project.train(**QUICK)
    visit(page, address, project, "label")
    subject = page.locator("p.subject")

    def give(*strokes):
        text = subject.inner_text()
        with writing(page):
            for stroke in strokes:
                page.keyboard.type(stroke) if stroke[0] == "/" else page.keyboard.press(stroke)
        return dict(stored(project).values())[text]

    for button in ("Skip", "Skip", "Undo"):
        page.get_by_role("button", name=button).click()
        (guess,) = project.classify([subject.inner_text()])
        assert give("Enter") == guess.labels
        page.get_by_role("button", name="Skip").click()

    assert give("/too", "Enter") == ["tools"]
    assert give("/urgent", "ArrowDown", "Enter") == ["not urgent"]
    assert give("/urgent", "Enter") == ["urgent"]
    assert give("/too", "Shift+Enter") == ["too"]
    assert list(keys(page).values()) == ["fruit", "not urgent", "tools", "urgent", "too"]
    with writing(page):
        page.keyboard.press("u")
    assert "too" not in {*keys(page).values(), *project.labels.list()}
    assert give("/a first", "Enter") == ["a first"]
    page.reload()
    settle(page)
    assert keys(page) == dict(
        zip("12345", ["fruit", "not urgent", "tools", "urgent", "a first"], strict=True)
    )


def test_more_texts_are_fetched_before_they_run_out(page, address):
    project = new_project(made_up(60, 9))
    project.train(**QUICK)
    first = [one.text for one in project.suggest(16).texts]
    visit(page, address, project, "label")
    with page.expect_request("**/suggest"):
        page.keyboard.press("s")
    page.keyboard.type("s" * 14)
    expect(page.locator("p.subject")).to_have_text(first[-1])
    page.keyboard.press("s")
    assert page.locator("p.subject").inner_text() not in first


def test_labels_are_edited_merged_deleted_and_restored_under_their_keys(page, address):
    project = new_project(made_up(12, 9))
    visit(page, address, project, "labels")
    dialog, new = page.get_by_role("dialog"), f"wings{MARKUP}"

    def expect_keys(**names):
        expect(page.locator(".entry .chip")).to_have_text(list(names.values()))
        expect(page.locator(".entry kbd")).to_have_text([key[1] for key in names])

    page.get_by_role("button", name="Edit birds").click()
    dialog.get_by_label("Name").fill("FRUIT")
    page.keyboard.press("Enter")
    expect(dialog.get_by_role("alert")).to_have_text(
        "There is a label 'fruit' already. To make the two one, merge them."
    )
    dialog.get_by_label("Name").fill(new)
    dialog.get_by_label("Description").fill("what flies")
    page.keyboard.press("Enter")
    expect_keys(k1=new, k2="fruit", k3="tools")
    assert project.labels.descriptions() == {new: "what flies"}

    page.get_by_role("button", name=f"Delete {new}").click()
    expect_keys(k2="fruit", k3="tools")
    page.get_by_role("button", name="Merge fruit").click()
    dialog.get_by_role("button", name="Merge").click()
    expect_keys(k3="tools")
    assert project.labels.list() == {"tools": 6}
    page.get_by_role("button", name="Undo").click()
    expect_keys(k2="fruit", k3="tools")
    page.get_by_role("button", name="Undo").click()
    expect_keys(k1=new, k2="fruit", k3="tools")

    page.get_by_role("button", name="Add a label").click()
    page.keyboard.type("animals\n")
    expect_keys(k1=new, k2="fruit", k3="tools", k4="animals")
    assert project.labels.list() == {"animals": 0, "fruit": 3, "tools": 3, new: 3}
    settle(page)


def test_texts_that_run_out_during_a_refill_share_it(page, address):
    project = new_project(made_up(60, 9))
    project.train(**QUICK)
    project.suggest(count=1)
    visit(page, address, project, "start")
    page.get_by_role("button", name="Classify them").click()
    expect(page.get_by_role("link", name="Look through the results")).to_be_visible()

    open_tab(page, "Label")
    held = []
    page.route("**/suggest", lambda route: held.append(route))
    with page.expect_request("**/suggest"):
        page.keyboard.press("r")
    # The second key finds no text on screen.
    page.keyboard.type("s1")
    expect(page.locator("p.subject")).to_have_count(0)
    wait_until(lambda: page.title() and held)
    held[0].continue_()
    text = page.locator("p.subject").inner_text()
    with page.expect_response(lambda response: response.request.method == "PATCH"):
        page.keyboard.press("1")
    given = [one for id, one in stored(project).items() if one[1] and int(id[1:]) >= 9]
    assert (given, len(held)) == ([(text, ["birds"])], 1)


def test_two_tabs_neither_overwrite_nor_undo_each_others_labels(page, address):
    project = new_project(made_up(30, 9))
    project.train(**QUICK)
    first, second = page.context.new_page(), page
    for tab in (first, second):
        visit(tab, address, project, "label")
    on_show = second.locator("p.subject")

    def labels_of(text):
        return dict(stored(project).values())[text]

    def press(tab, keys):
        with tab.expect_response(lambda response: response.request.method == "PATCH") as sent:
            tab.keyboard.type(keys)
        return sent.value.status

    # The undo is pressed before the refusal has come, and both tabs have chosen the same label.
    text, held = on_show.inner_text(), []
    assert press(first, "1") == 204
    second.route("**/texts", lambda route: held.append(route), times=1)
    second.keyboard.type("1u")
    wait_until(lambda: second.title() and held)
    held[0].continue_()
    expect(second.get_by_role("alert")).to_contain_text("now has 'birds'")
    expect(on_show).not_to_have_text(text)
    assert labels_of(text) == ["birds"]

    text = on_show.inner_text()
    project.labels.rename("fruit", "produce")
    assert press(second, "2") == 409
    expect(second.get_by_role("alert")).to_contain_text("'fruit' has been renamed")
    expect(second.get_by_role("button", name="produce")).to_be_visible()
    expect(on_show).to_have_text(text)
    assert (press(second, "2"), labels_of(text)) == (204, ["produce"])
    assert (press(second, "u"), labels_of(text)) == (204, [])

    assert press(second, "2") == 204
    (text_id,) = (one.id for one in project.texts.list(contains=text))
    project.texts.relabel(text_id, labels="tools")
    assert (press(second, "u"), labels_of(text)) == (409, ["tools"])
    assert project.labels.list() == {"birds": 4, "produce": 3, "tools": 4}

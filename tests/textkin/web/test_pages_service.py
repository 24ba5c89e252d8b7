"""Discover, Models, Drift and Volumes in a real browser. Each is also checked with axe-core."""

import zipfile

import pytest
from playwright.sync_api import expect

from tests.corpus import QUICK, made_up, new_project, write_csv
from tests.textkin.test_drift import NEW, batch
from tests.textkin.web.browsing import MARKUP, downloaded, open_tab, settle, visit
from textkin import ExportedModel

pytestmark = pytest.mark.slow


def tile(page, title):
    return page.locator(".tile", has_text=title).locator("b")


def test_models_are_compared_promoted_rolled_back_and_exported(page, address, axe, tmp_path):
    project = new_project(made_up())
    project.train(**QUICK)
    # The second model has two labels the wrong way round.
    swapped = {"fruit": "tools", "tools": "fruit"}
    for one in made_up(18):
        project.texts.relabel(one["id"], labels=swapped.get(one["label"], one["label"]))
    project.train(**QUICK)
    visit(page, address, project, "models")

    def press(button, heading, answer):
        page.get_by_role("button", name=button).click()
        expect(page.get_by_role("heading", name=heading)).to_be_visible()
        assert project.classify(["a plum and a pear"])[0].labels == [answer]

    press("Promote model 1", "Model 1 is in service", "fruit")
    press("Promote model 2", "Model 2 is in service", "tools")
    press("Roll back to model 1", "Model 1 is in service", "fruit")
    open_tab(page, "Why")
    page.locator(".pick").first.click()
    expect(page.get_by_text("Answered by model 1")).to_be_visible()
    open_tab(page, "Models")
    press("Let the newest answer", "Model 2 answers", "tools")

    fresh = [
        {"words": f"{one['text']} {MARKUP}", "kind": one["truth"]} for one in made_up(30, seed=5)
    ]
    page.get_by_label("A file to compare").set_input_files(write_csv(tmp_path / "new.csv", fresh))
    page.get_by_label("Labels are in").fill("kind")
    page.get_by_role("button", name="Compare", exact=True).click()
    expect(page.get_by_text("Model 1 is the better.")).to_be_visible()
    expected = project.models.compare(1, 2, tmp_path / "new.csv", label_column="kind")
    expect(tile(page, "They agree")).to_have_text(f"{expected.agreed / 30:.1%}")
    expect(page.get_by_text(MARKUP).first).to_be_visible()
    settle(page)
    assert axe(page) == []

    saved = downloaded(page, page.get_by_role("button", name="Export model 1"))
    zipfile.ZipFile(saved).extractall(tmp_path / "export")
    (folder,) = (tmp_path / "export").iterdir()
    assert ExportedModel(folder).predict(["a plum and a pear"]) == [["fruit"]]


def test_volumes_count_each_label_and_month(page, address, axe):
    records = [
        one | {"opened": f"2025-{1 + at % 12:02}-15", "closed": f"2026-03-{1 + at % 9:02}"}
        for at, one in enumerate(made_up(120, 60))
    ]
    project = new_project(records)
    project.train(**QUICK | {"evaluate": True})
    visit(page, address, project, "volumes")
    expected = project.volumes()
    expect(tile(page, "Routed by the model")).to_have_text("60")
    for label, texts in expected.labels.items():
        row = page.locator(".card", has_text="Each label").last.get_by_role("row", name=label)
        expect(row.get_by_role("cell").nth(1)).to_have_text(str(texts))

    page.get_by_label("Dates are in").select_option("opened")
    settle(page)
    page.get_by_text("The figures", exact=True).click()
    expect(page.get_by_role("row", name="Jan 2025").get_by_role("cell").nth(1)).to_have_text("10")
    page.get_by_label("Dates are in").select_option("closed")
    expect(page.get_by_role("heading", name="Texts by day")).to_be_visible()
    with page.expect_request("**/volumes") as asked:
        page.get_by_label("Texts that the model answers").select_option("0.8")
    assert asked.value.post_data_json == {"target_precision": 0.8, "date_column": "closed"}
    expect(page.get_by_text("It routes those that score")).to_be_visible()
    page.reload()
    expect(page.get_by_role("heading", name="Texts by day")).to_be_visible()
    settle(page)
    assert axe(page) == []


def test_proposals_are_renamed_merged_and_accepted(page, address, axe):
    project = new_project([one | {"text": f"{one['text']} {MARKUP}"} for one in made_up(90, 0)])
    # The page's jobs go on with this graph's encoder, and so download none.
    project.build_graph(encoder="none")
    visit(page, address, project, "discover")
    page.get_by_label("Number of classes").fill("3")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="3 classes proposed")).to_be_visible()
    page.get_by_role("button", name="More").click()
    names = page.get_by_label("Name of class")
    expect(names.nth(3)).to_be_visible()
    proposed = [one.input_value() for one in names.all()]
    page.reload()
    expect(names).to_have_count(len(proposed))
    settle(page)
    assert axe(page) == []

    page.get_by_label("All", exact=True).uncheck()
    expect(page.get_by_role("button", name="Accept 0 classes")).to_be_disabled()
    for number in (1, 2, 3):
        page.get_by_label(f"Accept class {number}").check()
    for at in (0, 1):
        names.nth(at).fill("both")
    page.get_by_role("button", name="Accept 3 classes").click()
    expect(page.get_by_role("heading", name="2 labels accepted")).to_be_visible()
    assert project.labels.list().keys() == {"both", proposed[2]}


def test_explore_builds_a_graph_before_there_is_a_model(page, address):
    project = new_project(made_up(30, 0))
    visit(page, address, project, "explore")
    page.route("**/graph", lambda route: route.continue_(post_data='{"encoder": "none"}'))
    page.get_by_role("button", name="Build the graph").click()
    page.get_by_role("button", name="The largest topics").click()
    expect(page.get_by_role("columnheader", name="words")).to_be_visible()
    expect(page.get_by_role("button", name="Build the graph")).to_have_count(0)


def test_drift_shows_a_new_kind_of_text_and_no_change_in_the_old(
    page, address, api, trained, axe, tmp_path
):
    def check(records):
        page.get_by_label("A file of new").set_input_files(write_csv(tmp_path / "new.csv", records))
        page.get_by_role("button", name="Check").click()

    visit(page, address, trained, "drift")
    check(batch(made_up(30, seed=1)))
    expect(page.get_by_role("heading", name="No change was found")).to_be_visible()
    check(batch([*made_up(30, seed=1), *NEW]))
    expect(page.get_by_role("heading", name="The texts have changed")).to_be_visible()
    # A check changes nothing, so the strip of every page does not take it for a classification.
    assert "drift" not in {job["kind"] for job in api.read("/activity.json", project=trained.name)}
    page.reload()
    expect(page.locator(".groups h3")).to_contain_text([f"({len(NEW)} texts)"])
    settle(page)
    assert axe(page) == []

    # A file that cannot be read is refused in the page's own words, and the findings stay.
    page.get_by_label("A file of new").set_input_files(tmp_path / "new.csv")
    page.get_by_label("Texts are in").fill("absent")
    page.get_by_role("button", name="Check").click()
    expect(page.get_by_role("alert")).to_contain_text("absent")
    expect(page.get_by_role("alert")).not_to_contain_text("--")
    expect(page.locator(".groups h3")).to_have_count(1)

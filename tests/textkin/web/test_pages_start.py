"""The Start page: files come in, and go out as the same tables."""

import openpyxl
import pytest
from playwright.sync_api import expect

from tests.corpus import QUICK, made_up, new_name, new_project, read_csv, stored, write_csv
from tests.textkin.web.browsing import downloaded, open_tab, visit
from textkin import Project, Projects

pytestmark = pytest.mark.slow


def drop(page, path):
    page.locator("input[type=file]").set_input_files(path)
    expect(page.get_by_role("heading", name=f"Check the columns of {path.name}")).to_be_visible()


def forecast(page):
    return page.locator(".forecast")


def test_a_second_file_is_classified_downloaded_and_removed(page, address, tmp_path):
    records = made_up(42, 9)
    project = new_project(write_csv(tmp_path / "march.csv", records[:30]))
    project.train(**QUICK)
    visit(page, address, project, "start")
    again = [records[9] | {"label": "fruit"}, records[10], records[11] | {"text": ""}]
    drop(page, write_csv(tmp_path / "april.csv", [*again, *records[30:]]))
    expect(forecast(page)).to_have_text("12 new 1 changed 1 unchanged 1 left out")
    expect(page.locator(".preview .primary")).to_have_text("Classify this file")
    page.locator(".preview .primary").click()

    rows = read_csv(downloaded(page, page.get_by_role("button", name="Download april.csv")))
    assert list(rows[0]) == [*records[0], "predicted_label", "predicted_score"]
    assert [row["predicted_label"] for row in rows[2:]] == [""] + [r["truth"] for r in records[30:]]
    assert [model.number for model in project.models.list()] == [1]
    expect(page.get_by_text("The model is behind")).to_be_visible()

    page.get_by_role("button", name="Remove april.csv").click()
    expect(page.get_by_role("dialog")).to_contain_text("removes the 12 texts")
    page.get_by_role("dialog").get_by_role("button", name="Remove").click()
    expect(page.locator(".file h3")).to_have_text(["march.csv", "All texts"])
    expect(page.get_by_text("The model is behind")).to_be_hidden()
    assert len(stored(project)) == 30
    open_tab(page, "Labels")
    page.get_by_role("button", name="Undo").click()
    expect(page.get_by_text("Removed april.csv")).to_be_hidden()
    open_tab(page, "Start")
    expect(page.locator(".file h3")).to_have_text(["april.csv", "march.csv", "All texts"])


def test_a_choice_of_one_column_leaves_the_others_to_be_detected(page, address, tmp_path):
    page.goto(f"{address}#/start?new=1")
    records = [
        {"id": one["id"], "text": one["text"], "category": one["label"], "topic": "x"}
        for one in made_up(9, 6)
    ]
    drop(page, write_csv(tmp_path / "two.csv", records))
    expect(page.get_by_role("alert")).to_contain_text("the right one with “Labels are in”")
    expect(page.get_by_role("button", name="Store and")).to_have_count(0)
    page.get_by_label("Labels are in").select_option("category")
    first = page.locator("tbody tr").first.get_by_role("cell")
    expect(first).to_have_text([records[0]["text"], "fruit", "n0", "x"])
    further = page.get_by_role("group", name="Further labels are in")
    further.get_by_label("topic").click()
    expect(first).to_have_text([records[0]["text"], "fruit", "n0"])
    expect(further.get_by_label("topic")).to_be_checked()

    (header := tmp_path / "header.csv").write_text("id,text,label\n")
    drop(page, header)
    expect(page.get_by_role("alert")).to_contain_text("header.csv has no rows")
    expect(page.get_by_role("button", name="Store and")).to_have_count(0)

    (old := tmp_path / "old.csv").write_bytes("text\nмой заказ не пришёл\n".encode("cp1251"))
    drop(page, old)
    page.get_by_label("Encoding").select_option("cp1252")
    expect(first.first).to_contain_text("ìîé")
    page.get_by_label("Encoding").select_option("cp1251")
    expect(first.first).to_have_text("мой заказ не пришёл")


def test_a_sheet_two_text_columns_and_no_ids_can_be_chosen(page, address, tmp_path):
    book, name = openpyxl.Workbook(), new_name()
    for row in (["text", "label"], ["not this sheet at all", "a"]):
        book.active.append(row)
    sheet = book.create_sheet("May")
    sheet.append(["id", "about", "text"])
    for number in range(3):
        sheet.append([7, f"order {number}", "has not come yet"])
    book.save(path := tmp_path / f"{name}.xlsx")
    page.goto(f"{address}#/start?new=1")
    drop(page, path)
    page.get_by_label("Sheet").select_option("May")
    expect(forecast(page)).to_have_text("1 new 2 left out")
    page.get_by_label("Ids are in").select_option("No column")
    expect(forecast(page)).to_have_text("3 new 0 left out")
    page.get_by_role("checkbox", name="about").click()
    expect(page.get_by_role("cell", name="order 2 has not come yet")).to_be_visible()
    page.route("**/suggest", lambda route: route.abort())
    page.get_by_role("button", name="Store and label").click()
    expect(page.locator("nav [aria-current]")).to_have_text("Label")
    texts = sorted(text for text, _ in stored(Project(name)).values())
    assert texts == [f"order {number} has not come yet" for number in range(3)]


def test_a_bad_name_and_a_deleted_project_get_plain_messages(page, address, tmp_path):
    page.goto(f"{address}#/start?new=1")
    drop(page, write_csv(tmp_path / "dots.csv", made_up(6, 0)))
    for name in (".", ".."):
        page.get_by_role("textbox", name="Project").fill(name)
        page.get_by_role("button", name="Store and label").click()
        expect(page.get_by_role("alert")).to_have_text(f"“{name}” cannot be a project's name here.")

    project = new_project(made_up(3))
    visit(page, address, project, "start")
    Projects().delete(project.name)
    page.get_by_role("button", name="Download all texts").click()
    expect(page.get_by_role("alert")).to_contain_text("It may have been deleted.")


def test_an_unclear_upload_asks_and_then_shows_what_came_of_it(page, address, tmp_path):
    def month(start):
        return [{"id": n, "text": f"my order {start + n} has still not come"} for n in range(6)]

    project = new_project(write_csv(tmp_path / "in.csv", month(100)))
    visit(page, address, project, "start")
    page.locator("input[type=file]").set_input_files(write_csv(tmp_path / "in.csv", month(200)))
    page.get_by_role("button", name="They are other texts").click()
    page.get_by_role("button", name="Store and label").click()
    expect(page.get_by_text("6 new texts had ids that were taken.")).to_be_visible()
    assert len(stored(project)) == 12

"""Why, Map and Explore in a real browser, and the report that shares the map's colours."""

import re
from itertools import combinations
from math import dist

import pytest
from playwright.sync_api import expect

from tests.corpus import QUICK, made_up, new_project
from tests.team import wait_until
from tests.textkin.web.browsing import MARKUP, PHONE, expect_a_graph, open_tab, settle, visit

pytestmark = pytest.mark.slow

LINES = f"😀 my old\r\nHAMMER\n\n{MARKUP} the big one"
#: This counts the opaque pixels of a drawing that have one of the theme's colours.
PIXELS_OF = """(drawing, name) => {
    const hex = getComputedStyle(drawing).getPropertyValue(`--${name}`).trim();
    const wanted = [1, 3, 5].map(at => parseInt(hex.slice(at, at + 2), 16));
    let count = 0;
    for (const canvas of drawing.querySelectorAll("canvas")) {
        if (!canvas.width || !canvas.height) continue;
        const { data } = canvas.getContext("2d").getImageData(0, 0, canvas.width, canvas.height);
        for (let at = 0; at < data.length; at += 4)
            count += data[at + 3] > 150 && wanted.every((v, c) => Math.abs(data[at + c] - v) < 6);
    }
    return count;
}"""


def test_why_explains_a_text_as_it_is_stored_with_its_words_marked(page, address):
    records = [*made_up(45, 24), {"id": "mail", "text": LINES, "label": "tools"}]
    project = new_project([one | {"desk": "AB"[at % 2]} for at, one in enumerate(records)])
    project.train(**QUICK, link="desk")
    project.texts.relabel("mail", labels="birds")
    expected = project.explain(id="mail")
    assert "hammer" in expected.deciding_words
    visit(page, address, project, "why&id=mail")
    quoted, box = page.locator("blockquote"), page.get_by_label("Text to explain")

    def asked_by(press):
        with page.expect_request("**/explain") as request:
            press()
        settle(page)
        return request.value.post_data_json

    assert asked_by(page.get_by_role("button", name="Explain").click) == {"id": "mail"}
    expect(page.locator(".reason")).to_have_text(expected.summary)
    assert quoted.text_content() == expected.prediction.text
    assert quoted.inner_text().count("\n") == 3
    expect(quoted.locator("mark.backs", has_text="HAMMER")).to_have_text("HAMMER")
    expect(page.locator(".about")).to_contain_text(re.compile("Id mail.*Labelled birds"))
    kinds, shares = {"word", "the text itself"}, page.locator("div.score")
    # This model has no similar texts and no topics.
    assert (expected.type_attention["Text"], expected.type_attention["Topic"]) == (0, 0)
    assert set(shares.locator("> :first-child").all_inner_texts()) == kinds | {"column value: desk"}
    terms = set(page.locator("dt").all_inner_texts())
    assert terms == kinds | {"column value", "effect", "attention"}

    # A word that the reason names is listed, however slight its own effect is.
    slight = min(expected.words, key=lambda one: abs(one.effect)).word
    told = expected.model_copy(update={"deciding_words": ["hammer", slight]}).model_dump_json()
    page.route("**/explain", lambda r: r.fulfill(body=told, content_type="text/json"), times=1)
    asked_by(page.get_by_role("button", name="Explain").click)
    assert set(page.locator("td b").all_inner_texts()) == {"hammer", slight}

    box.fill("owl")
    box.press("Shift+Enter")
    box.press_sequentially("wren")
    page.route("**/explain", lambda route: route.abort(), times=1)
    box.press("Enter")
    again = page.get_by_role("button", name="Try again")
    expect(again).to_be_visible()
    box.press_sequentially(" gull")
    assert asked_by(again.click) == {"text": "owl\nwren gull"}
    expect(page.locator(".about")).not_to_contain_text("Id")
    page.reload()
    expect(box).to_have_value("owl\nwren gull")

    settle(page)
    box.fill("half a tho")
    page.get_by_role("button", name="Retrain").click()
    expect(page.locator("#status")).to_be_hidden()
    settle(page)
    expect(box).to_have_value("half a tho")


@pytest.mark.parametrize("which", ["trained", "walked"])
def test_on_a_phone_the_answer_comes_first_and_the_text_is_whole(page, address, request, which):
    text = "the old hammer and a big drill, my new wrench and one small chisel with the pliers"
    page.set_viewport_size(PHONE)
    visit(page, address, request.getfixturevalue(which), f"why&text={text}")
    expect_a_graph(page)
    parts = [page.locator(one).first for one in (".reason", "blockquote", ".kin", ".drawing")]
    tops = [part.bounding_box()["y"] for part in parts]
    assert tops == sorted(tops)
    expect(parts[0]).to_be_in_viewport(ratio=1)
    expect(parts[1]).to_have_text(text)
    expect(parts[1]).to_be_in_viewport(ratio=1)
    assert page.evaluate("document.documentElement.scrollWidth") <= PHONE["width"]


def test_every_drawing_follows_a_change_of_theme(page, address, trained):
    for where, colour in [
        ("why&id=n30", "ink"),
        ("explore", "ink"),
        ("map", "ink"),
        ("results&tab=figures", "soft"),
    ]:
        page.emulate_media(color_scheme="light")
        visit(page, address, trained, where)
        drawing = page.locator(".drawing").first

        def has_captions(drawing=drawing, colour=colour):
            return drawing.evaluate(PIXELS_OF, colour) > 50

        wait_until(has_captions)
        page.emulate_media(color_scheme="dark")
        wait_until(has_captions)


def test_explore_runs_the_query_in_the_editor_and_shows_values_whole(page, address, trained):
    visit(page, address, trained, "explore&query=RETRUN 1")
    page.get_by_role("button", name="Run").click()
    expect(page.get_by_role("alert")).to_be_visible()
    values = {
        "12345.67": "12345.67",
        "0.1 + 0.2": "0.30000000000000004",
        "9007199254740993": "9007199254740993",
        "[[1, 2.5], [], ['a, b', null]]": '[[1, 2.5], [], ["a, b", null]]',
        "{a: {b: 1e-9}}": "{a: {b: 1e-9}}",
        r"'one\ntwo'": "one\ntwo",
    }
    page.get_by_label("Cypher query").fill(f"RETURN {', '.join(values)}")
    page.get_by_role("button", name="Try again").click()
    expect(page.get_by_role("cell")).to_have_count(len(values))
    assert page.get_by_role("cell").all_inner_texts() == list(values.values())

    page.get_by_label("Cypher query").fill(f"RETURN '{'long ' * 200}end' AS text")
    page.get_by_role("button", name="Run").click()
    page.locator("td summary").click()
    assert page.get_by_role("cell").inner_text().endswith("long end")


def test_the_map_brings_matches_into_view_and_back_finds_the_place(page, address, api, trained):
    visit(page, address, trained, "map")
    canvas, search = page.locator(".drawing canvas"), page.get_by_label("Find on the map")
    points = api.read(f"/api/projects/{trained.name}/map")["points"]
    far = max(points, key=lambda point: point["x"])

    for _ in range(5):
        page.get_by_role("button", name="Zoom in").click()
    search.fill("MANGO")
    mangoes = sum("mango" in point["text"] for point in points)
    expect(page.get_by_text(f"Found {mangoes} of {len(points)} texts.")).to_be_visible()
    search.fill("no such words")
    expect(page.get_by_text("Found 0 of")).to_be_visible()

    # The one match is brought to the middle, and a drag takes it along.
    search.fill(far["id"])
    expect(page.get_by_text(f"Id {far['id']}")).to_be_visible()
    box = canvas.bounding_box()
    x, y = box["x"] + box["width"] / 2, box["y"] + box["height"] / 2
    page.mouse.move(x, y)
    expect(page.locator(".tip")).to_contain_text(far["text"])
    page.mouse.down()
    page.mouse.move(x + 60, y, steps=2)
    page.mouse.up()
    page.mouse.move(x, y)
    expect(page.locator(".tip")).to_be_hidden()
    page.mouse.move(x + 60, y)
    expect(page.locator(".tip")).to_contain_text(far["text"])

    hidden = next(name for name in ("birds", "fruit") if name != far["predicted"])
    page.get_by_role("button", name=hidden).click()
    page.get_by_role("link", name="See why").click()
    expect(page.locator("blockquote")).to_have_text(far["text"])
    page.go_back()
    expect(search).to_have_value(far["id"])
    expect(page.get_by_role("button", name=hidden)).to_have_attribute("aria-pressed", "false")
    page.mouse.move(x + 60, y)
    expect(page.locator(".tip")).to_contain_text(far["text"])


def test_a_first_report_has_a_map_with_the_pages_distinct_colours(page, address, api):
    names = [f"kind {number:02}" for number in range(24)]
    records = [one | {"label": names[at % 24]} for at, one in enumerate(made_up(48))]
    project = new_project(records)
    project.train(**QUICK)
    report = api.get(f"/api/projects/{project.name}/report").text
    assert report.count("<circle") == len(records)
    legend = re.findall(r'color: (#\w{6})">●</b>&nbsp;([^<]+)', report)
    assert [name for _, name in legend] == names
    assert (
        min(dist(*(bytes.fromhex(c[1:]) for c, _ in two)) for two in combinations(legend, 2)) > 35
    )

    visit(page, address, project, "why")
    open_tab(page, "Map")
    colour_of = "chips => chips.map(chip => chip.style.getPropertyValue('--colour'))"
    assert page.locator(".legend .chip").evaluate_all(colour_of) == [c for c, _ in legend]

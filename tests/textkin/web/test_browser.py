"""The pages in a real Chromium."""

import re
import secrets
import subprocess
import sys

import pytest
from playwright.sync_api import expect
from starlette.applications import Starlette
from starlette.responses import Response
from starlette.routing import Route

from tests.corpus import QUICK, made_up, new_project, read_csv, stored, write_csv
from tests.team import wait_until
from tests.textkin.web.browsing import MARKUP, downloaded, expect_a_graph, open_tab, settle, visit
from tests.textkin.web.client import running
from textkin import Project, Settings
from textkin.web.access import opening_page, server_token
from textkin.web.app import create_app

pytestmark = pytest.mark.slow

PAGES = [
    "start",
    "label",
    "labels",
    "results",
    "results&tab=figures",
    "why&id=n30",
    "map",
    "explore",
]


def test_from_a_file_to_its_download(page, address, tmp_path):
    name, odd = f"web {secrets.token_hex(4)}", f"birds{MARKUP}"
    records = [
        {"id": one["id"], "words": f"{one['text']} {MARKUP}", "kind": one["label"]}
        for one in made_up(60, 12)
    ]
    records = [one | {"kind": one["kind"].replace("birds", odd)} for one in records]
    page.goto(f"{address}#/start?new=1")
    page.locator("input[type=file]").set_input_files(write_csv(tmp_path / f"{name}.csv", records))
    expect(page.get_by_role("checkbox", name="words")).to_be_checked()
    page.get_by_label("Labels are in").select_option("kind")
    expect(page.get_by_text("60 rows, with 12 labels given.")).to_be_visible()
    expect(page.get_by_role("cell", name=odd).first).to_be_visible()
    page.get_by_text("Settings", exact=True).click()
    page.get_by_label("Encoder").select_option("none")
    page.get_by_label("Options").fill(" ".join(f"{k}={v}" for k, v in QUICK["options"].items()))
    page.get_by_role("button", name="Store and train").click()
    expect(page.get_by_role("link", name="Look through the results")).to_be_visible()
    settle(page)

    project, given = Project(name), {}
    open_tab(page, "Label")

    def label_by(keys, labels):
        subject = page.locator("p.subject")
        expect(subject).to_contain_text(MARKUP)
        text = subject.inner_text()
        for key in keys:
            page.keyboard.press(key) if key == "Enter" else page.keyboard.type(key)
        expect(subject).not_to_have_text(text)
        given[text] = labels
        return text

    label_by("1", [odd])
    undone = label_by("2", ["fruit"])
    page.keyboard.press("u")
    expect(page.locator("p.subject")).to_have_text(undone)
    label_by("s", [])
    label_by(["/", "<b>new</b>", "Enter"], ["<b>new</b>"])
    label_by(["m23", "Enter"], ["fruit", "tools"])
    page.keyboard.press("r")
    expect(page.get_by_role("img", name=re.compile("with 15 labelled texts"))).to_be_visible()
    settle(page)
    labels = dict(stored(project).values())
    assert {text: labels[text] for text in given} == given

    open_tab(page, "Results")
    page.get_by_label("Search").fill("mango")
    mangoes = sum("mango" in one["words"] for one in records)
    expect(page.locator("tbody tr")).to_have_count(mangoes)
    page.get_by_role("link", name="Why").last.click()
    expect(page.get_by_role("heading", name="Evidence on")).to_be_visible()
    expect_a_graph(page)
    page.get_by_label("Text to explain").fill(f"an owl, a wren and a gull {MARKUP}")
    page.keyboard.press("Enter")
    expect(page.get_by_role("heading", name="Evidence on")).to_contain_text(odd)
    expect(page.locator(".reason")).to_contain_text(f"This is {odd} (")
    expect(page.get_by_role("cell", name=re.compile("^(owl|wren|gull)$")).first).to_be_visible()
    settle(page)

    open_tab(page, "Explore")
    expect_a_graph(page)
    query, nodes = page.get_by_label("Cypher query"), page.get_by_label("Node", exact=True)
    query.fill("MATCH (l:Label {project: $project, name: 'fruit'}) RETURN l")
    query.press("Control+Enter")
    expect(nodes.get_by_role("option")).to_have_count(1)
    # A lone node is drawn in the middle, and a click on it adds its neighbours.
    expect_a_graph(page, taller_than=5)
    # Cytoscape hears of a scroll in the next frame, and would misplace a click before that.
    page.locator(".drawing").scroll_into_view_if_needed()
    page.evaluate("new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)))")
    page.locator(".drawing").click()
    expect(nodes.get_by_role("option", name="Text:").first).to_be_attached()
    query.fill("MATCH (t:Text) DETACH DELETE t")
    query.press("Control+Enter")
    expect(page.get_by_role("alert")).to_contain_text("only reading")
    query.fill("MATCH (t:Text {project: $project, id: 'n2'})-[:LABELED]->(l) RETURN l.name")
    query.press("Control+Enter")
    expect(page.get_by_role("cell")).to_have_text([odd])
    settle(page)

    page.get_by_role("link", name="Start").click()
    own = read_csv(downloaded(page, page.get_by_role("button", name=f"Download {name}.csv")))
    assert [{column: row[column] for column in records[0]} for row in own] == records
    assert all(row["predicted_label"] for row in own)
    rows = read_csv(downloaded(page, page.get_by_role("button", name="Download all texts")))
    assert [row["text"] for row in rows] == [one["words"] for one in records]
    assert sum(bool(row["labels"]) for row in rows) == 15
    assert all(row["predicted_label"] for row in rows)


def test_every_page_fits_a_narrow_window(page, address, trained, walked):
    page.set_viewport_size({"width": 360, "height": 700})
    for project, where in [*((trained, where) for where in PAGES), (walked, "why&id=n3")]:
        visit(page, address, project, where)
        if where.startswith("why"):
            expect_a_graph(page)
        assert page.evaluate("document.documentElement.scrollWidth") <= 360, where


def test_the_map_the_audit_and_a_correction_work_by_keyboard(page, address, trained):
    visit(page, address, trained, "map")
    page.get_by_role("application").press("ArrowLeft")
    expect(page.get_by_role("link", name="See why")).to_be_visible()
    visit(page, address, trained, "results&tab=audit")
    page.get_by_role("button", name="Run the audit").press("Enter")
    expect(page.get_by_role("heading", name="Doubtful labels")).to_be_visible()
    settle(page)

    project = new_project(made_up(6, 3))
    visit(page, address, project, "results")
    page.get_by_label("Labels of n4").press("Enter")
    page.keyboard.press("1")
    wait_until(lambda: stored(project)["n4"][1] == ["birds"])


def test_pages_say_what_is_missing_and_what_has_failed(page, address, trained):
    bare = new_project(["one text"])
    for where in ("results&tab=figures", "why", "map"):
        visit(page, address, bare, where)
        expect(page.get_by_role("heading", name="No model yet")).to_be_visible()
    visit(page, address, bare, "start")
    page.get_by_role("button", name="Train").click()
    expect(page.get_by_role("alert")).to_contain_text("nothing to learn from")
    page.goto(f"{address}#/label?project=absent")
    expect(page.get_by_role("heading", name="There is no project")).to_be_visible()

    visit(page, address, trained, "label")
    text = page.locator("p.subject").inner_text()
    page.route("**/api/**", lambda route: route.abort())
    page.keyboard.press("1")
    expect(page.get_by_role("alert")).to_contain_text("not stored")
    expect(page.locator("p.subject")).to_have_text(text)
    page.get_by_role("link", name="Results").click()
    expect(page.get_by_role("button", name="Try again")).to_be_visible()
    page.unroute("**/api/**")
    page.get_by_role("button", name="Try again").click()
    expect(page.locator("tbody tr")).to_have_count(50)


def test_a_browser_gives_the_token_as_a_password(browser, trained):
    login = {"username": "", "password": "a-long-enough-token"}
    with (
        running(create_app(Settings(token=login["password"]))) as address,
        browser.new_context(http_credentials=login) as context,
    ):
        visit(page := context.new_page(), address, trained, "explore")
        expect_a_graph(page)


def test_the_opening_page_signs_in_to_its_own_port_and_no_other(bare_page, address, settings):
    page, asked, overheard = bare_page, [], []
    page.on("request", lambda request: asked.append(request.url))
    with opening_page(settings, address) as file:
        page.goto(file, wait_until="commit")
        expect(page.locator("nav [aria-current]")).to_have_text("Start")
    assert page.url == address
    assert page.evaluate("fetch('/api/projects').then(response => response.status)") == 200
    assert server_token(settings) not in f"{asked}"
    assert page.context.new_page().goto(f"{address}api/projects").status == 200

    def listen(request):
        overheard.extend(request.headers)
        return Response("Another user's server")

    with running(Starlette(routes=[Route("/", listen)])) as elsewhere:
        page.goto(elsewhere)
    assert {"host", "cookie", "authorization"} & set(overheard) == {"host"}


def test_the_api_page_needs_no_other_host(page, address):
    page.goto(f"{address}docs")
    expect(page.locator("[data-path='/api/projects/{project}/classify']")).to_be_visible()


def test_neo4j_browser_signs_in_to_the_managed_store(bare_page, store):
    page, command = bare_page, [sys.executable, "-m", "textkin", "db", "browser"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as server:
        try:
            address, password = (server.stdout.readline().split()[-1] for _ in range(2))
            page.goto(address)
            page.get_by_test_id("password").fill(password)
            page.get_by_test_id("connect").click()
            expect(page.get_by_text("You are connected")).to_be_visible()
        finally:
            server.terminate()
    assert server.returncode == 0

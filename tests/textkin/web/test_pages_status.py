"""What every page shows of the server: its jobs, a model that is behind, and its messages."""

import ast
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

import textkin
from tests.corpus import QUICK, made_up, new_project, stored, write_csv
from tests.team import Team, wait_until
from tests.textkin.web.browsing import FLAG_OR_COMMAND, settle, visit
from tests.textkin.web.client import running
from textkin import Jobs, Settings
from textkin.client.verbs import Verbs
from textkin.web.access import server_token
from textkin.web.app import create_app
from textkin_workers.runner.holding import ALL_JOBS, holding

pytestmark = pytest.mark.slow

ROOT = Path(textkin.__file__).parent.parent
REWORD = "async all => all.map((await import('/static/wording.js')).forPages)"


def strip(page):
    return page.locator("#status")


def model_tile(page):
    return page.locator(".tile", has_text="Model")


def trainings(project):
    return [job.state for job in Jobs().list(project.name, kind="run-stored")]


def test_a_training_follows_an_upload_that_a_reload_has_cut_off(page, address, store, tmp_path):
    records = made_up(36, 18)
    project = new_project(records[:9])
    project.train(**QUICK)
    visit(page, address, project, "start")
    page.locator("input[type=file]").set_input_files(write_csv(tmp_path / "more.csv", records[9:]))
    with holding(store, project.name, "a backup", ALL_JOBS):
        page.get_by_role("button", name="Store and train").click()
        wait_until(lambda: page.title() and len(Jobs().list(project.name, kind="ingest")) == 2)
        page.reload()
        expect(strip(page)).to_contain_text("Storing the texts")
    expect(page.get_by_role("link", name="Look through the results")).to_be_visible()
    expect(model_tile(page)).to_contain_text("2")
    assert project.models.list()[-1].labelled == 18


def test_a_lost_connection_and_a_late_cancel_leave_the_true_state(page, address, store):
    project = new_project(made_up(30, 9))
    visit(page, address, project, "start")
    with Verbs(store, project.name).retrain(QUICK, then_classify=True) as job:
        # The page has yet to learn of this job, and must not start another.
        page.get_by_role("button", name="Train", exact=True).dispatch_event("click")
        expect(strip(page)).to_contain_text("Training")
        page.route("**/activity.json*", lambda route: route.abort())
        expect(strip(page)).to_contain_text("The server does not answer")
        expect(page.get_by_role("button", name="Train", exact=True)).to_be_disabled()
        job.complete("train")
        page.unroute("**/activity.json*")
        expect(strip(page)).not_to_contain_text("The server does not answer")
        strip(page).get_by_role("button", name="Cancel").click()
        expect(strip(page)).to_be_hidden()
    assert trainings(project) == ["cancelled"]
    expect(model_tile(page)).to_contain_text("hgat")
    page.get_by_role("button", name="Classify them").click()
    expect(page.get_by_role("link", name="Look through the results")).to_be_visible()

    visit(page, address, project, "results&tab=audit")
    page.route("**/api/jobs/*", lambda route: route.abort(), times=2)
    page.get_by_role("button", name="Run the audit").click()
    expect(page.get_by_role("heading", name="Doubtful labels")).to_be_visible()


def test_every_page_says_when_the_model_is_behind_and_retrains(page, address):
    project = new_project(made_up(30, 9))
    project.train(**QUICK)
    project.suggest()
    visit(page, address, project, "start")
    expect(strip(page)).to_be_hidden()
    # The counts stay as they were.
    project.texts.relabel("n0", labels="tools")
    project.texts.relabel("n1", labels="fruit")
    for name in page.locator("nav a[href^='#']").all_inner_texts()[::-1]:
        page.get_by_role("navigation").get_by_role("link", name=name, exact=True).click()
        expect(page.locator("nav [aria-current]")).to_have_text(name)
        expect(strip(page)).to_contain_text("The model is behind")
    strip(page).get_by_role("button", name="Retrain").click()
    expect(model_tile(page)).to_contain_text("2")
    expect(strip(page)).to_be_hidden()


def test_labels_given_while_a_worker_trains_are_kept(bare_page, settings, tmp_path, require):
    require("redis-server")
    page, team, project = bare_page, Team(tmp_path, {}), new_project(made_up(30, 9))
    page.context.set_extra_http_headers({"Authorization": f"Bearer {server_token(settings)}"})
    project.suggest(encoder="none")
    team.start_redis()
    try:
        with running(create_app(Settings(broker_url=team.url))) as address:
            visit(page, address, project, "start")
            training = QUICK | {"classify": True, "options": QUICK["options"] | {"steps": 300}}
            page.request.post(f"{address}api/projects/{project.name}/train", data=training)
            expect(strip(page)).to_contain_text("Ask whoever runs this server to start one.")
            page.get_by_role("link", name="Label", exact=True).click()
            text = page.locator("p.subject").inner_text()
            team.start_worker("worker", "--threads", "1")
            # This warning comes once the worker has read the labels.
            wait_until(lambda: "fewer than 5 labelled" in team.log.read_text())
            with team.frozen():
                page.keyboard.press("3")
                page.get_by_role("link", name="Results", exact=True).click()
                page.get_by_label("Labels of n0").click()
                page.keyboard.press("1")
                expect(page.get_by_label("Labels of n0")).to_have_text("birds")
                assert trainings(project) == ["running"]
            expect(strip(page)).to_contain_text("The model is behind")
            expect(page.get_by_role("link", name="Why").nth(30)).to_be_visible()
            settle(page)
    finally:
        team.close()
        # Another test's worker would take up a job that is left open.
        for job in Jobs().list(project.name):
            job.ended or Jobs().cancel(job.id)
    assert (trainings(project), project.models.list()[-1].labelled) == (["done"], 9)
    assert (stored(project)["n0"][1], dict(stored(project).values())[text]) == (
        ["birds"],
        ["tools"],
    )


def messages():
    """Yield each sentence in the source, outside the command line, with a flag or a command."""
    for folder in ("textkin", "workers", "graphstore", "models", "schema"):
        for path in (ROOT / folder).rglob("*.py"):
            if "cli" not in path.parts:
                yield from _messages_in(ast.parse(path.read_text("utf-8")))


def _messages_in(node):
    if isinstance(node, ast.JoinedStr | ast.Constant):
        parts = node.values if isinstance(node, ast.JoinedStr) else [node]
        text = "".join(str(one.value) if isinstance(one, ast.Constant) else "X" for one in parts)
        if FLAG_OR_COMMAND.search(text) and text.endswith("."):
            yield text
    elif not (isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant)):
        for child in ast.iter_child_nodes(node):
            yield from _messages_in(child)


def test_no_message_of_the_servers_names_a_flag_or_a_command_on_a_page(page, address):
    page.goto(f"{address}#/start?new=1")
    written = sorted(set(messages()))
    assert len(written) > 100
    for before, after in zip(written, page.evaluate(REWORD, written), strict=True):
        assert after and not FLAG_OR_COMMAND.search(after), before
        cause = re.split(r"(?<=\.) ", before)[0]
        assert after.startswith(cause) or re.search("--|`|TEXTKIN|command|[Jj]ob", cause), before
    examples = {
        "'--a, b' was read as one label. If it is several, pass --label-separator ','.": (
            "'--a, b' was read as one label. If it is several, set “Several in a cell” to ','."
        ),
        "A header was seen. If that is a row of data, pass --no-header.": (
            "A header was seen. If that is a row of data, choose “Is data” under “First row”."
        ),
        "The project's model 2 is pinned. Run `textkin models unpin 2` first.": (
            "The project's model 2 is pinned."
        ),
        "The download failed. Connect to the network, or give a folder with --encoder.": (
            "The download failed. Connect to the network."
        ),
        "Two columns were read as classes. To change that, pass --label-column.": (
            "Two columns were read as classes. To change that, use “Labels are in”."
        ),
        "--target-precision needs scores. Label more, and train without --no-evaluate.": (
            "Keeping a share of the answers right needs scores. Label more, and train again."
        ),
    }
    assert page.evaluate(REWORD, list(examples)) == list(examples.values())

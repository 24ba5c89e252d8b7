"""serve and report, as commands."""

import re
import stat
import subprocess
import sys
from html.parser import HTMLParser
from pathlib import Path
from urllib.request import url2pathname

import pytest

from tests.corpus import ENDLESS, QUICK, made_up, new_project
from tests.textkin.web.client import Api
from textkin import InputError, Jobs
from textkin_models.evaluation.metrics import evaluate

MARKUP = '</title><script>alert("x")</script>'


class Parts(HTMLParser):
    def __init__(self, page):
        super().__init__()
        self.tags, self.attributes, self.text = [], set(), ""
        self.feed(page)

    def handle_starttag(self, tag, attributes):
        self.tags.append(tag)
        self.attributes |= dict(attributes).keys()

    def handle_data(self, data):
        self.text += data


@pytest.mark.slow
def test_serve_says_where_it_is_and_leaves_no_job_running_when_it_ends(command):
    project = new_project(made_up())
    serve = [sys.executable, "-m", "textkin", "serve", "--port", "0"]
    with subprocess.Popen(serve, stdout=subprocess.PIPE, text=True) as server:
        try:
            address = re.search(r"http://127.0.0.1:(\d+)/", server.stdout.readline())
            opening = server.stdout.readline()
            page = Path(url2pathname(opening.split("file://")[1].strip()))
            token = command("serve", "--print-token")[1].strip()
            assert token in page.read_text() and stat.S_IMODE(page.stat().st_mode) == 0o600
            with Api(address[0], token) as api:
                job = api.post(f"/api/projects/{project.name}/train", json=ENDLESS).json()
            status, _, error = command("serve", "--port", address[1])
            assert (status, "another --port" in error) == (2, True)
        finally:
            server.terminate()
        assert token not in address.string + opening + server.stdout.read()
    assert (server.returncode, page.exists()) == (0, False)
    assert "interrupted" in Jobs().get(job["id"]).error


def test_a_report_is_one_file_in_which_texts_are_only_text(command, tmp_path, monkeypatch):
    records = [one | {"text": f"{one['text']} {MARKUP}"} for one in made_up(45, 15)]
    project = new_project(
        [one | {"label": one["label"] and one["label"] + MARKUP} for one in records]
    )
    project.train(**QUICK | {"evaluate": True})
    project.ingest([{"id": "late", "text": "a plum that came after the training"}])
    monkeypatch.chdir(tmp_path)
    page = Parts(project.report().read_text("utf-8"))
    assert not {"script", "link", "img", "iframe"} & set(page.tags)
    assert not {"src", "href"} & page.attributes
    for expected in (f"fruit{MARKUP}", "Confusion matrix", "a plum that came", "46 texts"):
        assert expected in page.text

    project.texts.delete("late")
    assert command("report", "--project", project.name, "--out", "again.html")[0] == 0
    assert "a plum that came" not in (tmp_path / "again.html").read_text("utf-8")
    (tmp_path / "mine.html").write_text("mine")
    for out, remedy in (("mine.html", "--force"), ("report.csv", ".html")):
        with pytest.raises(InputError, match=remedy):
            project.report(out)


def test_no_confusion_is_left_out():
    outcomes = {((f"{a}",), (f"{b}",)): 1 for a in range(6) for b in range(6)}
    assert len(evaluate(outcomes).confusions) == 30

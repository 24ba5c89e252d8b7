import json

import pytest

from tests.corpus import QUICK, made_up, new_project, stored, write_csv
from tests.snapshots import snapshot
from textkin_graphstore.upkeep import transfer


@pytest.fixture
def textkin(trained, command, monkeypatch, tmp_path):
    monkeypatch.setenv("TEXTKIN_PROJECT", trained.name)
    monkeypatch.chdir(tmp_path)
    return command


def test_destructive_commands_ask_first(textkin, trained, store):
    name = trained.name
    assert textkin("backup", "--out", "b")[0] == 0
    for command in (
        ["labels", "merge", "fruit", "--into", "tools"],
        ["labels", "delete", "birds"],
        ["texts", "delete", "n0"],
        ["models", "delete", "1"],
        ["restore", "b", "--replace"],
        ["projects", "delete", name],
    ):
        before = snapshot(store, name)
        status, _, error = textkin(*command)
        assert (status, "Pass --yes" in error) == (2, True), error
        assert textkin(*command, answer="n")[0] == 2
        assert snapshot(store, name) == before
        agreed = (
            textkin(*command, answer="y") if "delete" in command else textkin(*command, "--yes")
        )
        assert agreed[0] == 0, agreed
        assert snapshot(store, name) != before


def test_every_report_is_also_json(textkin, trained, tmp_path):
    def report(*command):
        status, out, error = textkin(*command, "--json")
        assert status == 0, error
        return json.loads(out)

    trained.train(**QUICK, seed=1)
    write_csv(tmp_path / "test.csv", made_up(9, seed=3))
    listed = {"labels": trained.labels.list(), "descriptions": {}}
    assert report("labels") == report("labels", "list") == listed
    assert report("labels", "rename", "birds", "fowl")["labels"]["fowl"] == 6
    assert report("texts", "relabel", "n29", "--label", "fowl") == {"relabelled": 1}
    assert [t["id"] for t in report("texts", "--label", "fowl", "--offset", "6")["texts"]] == [
        "n29"
    ]
    assert report("texts", "show", "n29")["predictions"][0]["label"] == "fowl"
    assert report("models", "pin", "1")["pinned"]
    assert [model["pinned"] for model in report("models")["models"]] == [True, False]
    assert report("models", "compare", "1", "2", "test.csv")["scores"]["texts"] == 9
    written = report("backup")["output"]
    assert report("restore", written, "--dry-run")["models"] == [1, 2]

    assert "Model 2 is behind the project: the labels have changed" in textkin("status")[1]
    assert "agree on 9 of 9" in textkin("models", "compare", "1", "2", "test.csv")[1]
    status, _, error = textkin("restore", written, "--project", "other")
    assert (status, "cannot be restored as 'other'" in error) == (2, True)


def test_text_stays_text_and_a_misplaced_flag_is_refused(textkin, trained):
    trained.ingest([{"id": "odd", "text": "[red]\x1b[2Jhello", "label": "\x1b[31mx"}])
    for command in (["texts", "--contains", "hello"], ["texts", "show", "odd"], ["labels"]):
        out = textkin(*command)[1]
        assert "\\x1b[31mx" in out
        assert "\x1b" not in out
    assert textkin("texts", "--project", "other", "delete", "odd", "--yes")[0] == 2
    assert "odd" in stored(trained)


def test_ctrl_c_ends_a_backup_quietly_even_if_the_driver_then_fails(command, tmp_path, monkeypatch):
    def interrupted(*_):
        try:
            raise KeyboardInterrupt
        finally:
            raise BufferError("Existing exports of data: object cannot be re-sized")

    monkeypatch.setattr(transfer, "read_pages", interrupted)
    name = new_project(["a text"]).name
    status, _, error = command("backup", "--project", name, "--out", str(tmp_path / "backup"))
    assert (status, "Error" in error, list(tmp_path.iterdir())) == (130, False, [])

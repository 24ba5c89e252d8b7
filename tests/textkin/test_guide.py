"""The guide's commands run on its files, and do what it says of them."""

import shlex
import shutil

import pytest

from tests.corpus import EXAMPLES, new_name, read_csv
from tests.test_docs import blocks
from textkin import Project

# The encoder is the real one. Entities are slow to load, and the steps are cut for time.
QUICKER = ["--entities", "none", "--set", "steps=40", "--set", "self_training_steps=10"]


@pytest.mark.slow
def test_the_guide_leads_to_a_router_that_knows_the_new_class(command, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(EXAMPLES / "router", tmp_path / "router"))
    first, *lines = "".join(blocks("docs/guide.md", "sh")).splitlines()
    assert first == "export TEXTKIN_PROJECT=inbox"
    monkeypatch.setenv("TEXTKIN_PROJECT", name := new_name())
    said = {}
    for line in lines:
        _, *typed = shlex.split(line.replace("inbox:", f"{name}:"), comments=True)
        status, said[typed[0]], error = command(*typed, *(QUICKER if typed[0] == "train" else []))
        assert status == int(line.partition("# exits with ")[2] or 0), (line, error)

    assert "New group" in said["drift"] and "Model 1 stays in service" in said["train"]
    assert read_csv(tmp_path / "router" / "next.csv")[0]["suggested_cluster"] in said["drift"]
    returns = [
        row for row in read_csv(EXAMPLES / "tickets-answers.csv") if row["label"] == "returns"
    ]
    assert any(row["text"] in said["discover"] for row in returns), said["discover"]
    assert "created, by week" in said["volumes"]
    project = Project(name)
    assert project.models.list()[0].graph == Project(f"{name}:urgency").models.list()[0].graph
    routed, offline = (
        read_csv(tmp_path / "router" / file) for file in ("routed.csv", "offline.csv")
    )
    assert {row["urgency:predicted_label"] for row in routed} == {"high", "low", ""}
    pairs = [
        (a["predicted_label"], b["predicted_label"]) for a, b in zip(routed, offline, strict=True)
    ]
    assert {stored == exported for stored, exported in pairs if stored} == {True}
    unseen = {row["id"] for row in read_csv(EXAMPLES / "router" / "may.csv")}
    unseen -= {row["id"] for row in read_csv(EXAMPLES / "router" / "may-labels.csv")}
    test = [row for row in read_csv(EXAMPLES / "tickets-answers.csv") if row["id"] in unseen]
    found = project.models.compare(1, 3, test)
    assert found.splits == [] and found.scores.only_right[1] > found.scores.only_right[0]
    assert project.models.rollback().model == 1

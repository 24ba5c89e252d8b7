"""The flags that say how to read a file, and what the commands say of it."""

import json

import pytest
from typer.testing import CliRunner

from tests.corpus import new_name, stored
from textkin import InputError, Project
from textkin.cli import app

CONTENT = """\
key;title;body;kind
1;Card;was declined;billing
2;App;will not start;\x1b[31mbug
1;Again;the same key;bug
4;Card;was declined;fraud
"""
FLAGS = [
    "--text-column",
    "title",
    "--text-column",
    "3",
    "--label-column",
    "kind",
    "--id-column",
    "key",
]


@pytest.fixture
def textkin(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "in.csv").write_text(CONTENT)
    return lambda *arguments: CliRunner().invoke(app, arguments, catch_exceptions=False).stdout


@pytest.mark.parametrize("verb", ["ingest", "run"])
def test_a_dry_run_says_what_was_understood_and_needs_no_store(
    verb, textkin, tmp_path, monkeypatch
):
    monkeypatch.setenv("TEXTKIN_HOME", str(tmp_path / "home"))
    assert textkin(verb, "in.csv", "--dry-run", *FLAGS).splitlines() == [
        "in.csv: csv, utf-8, split at ';', quoted.",
        "Columns: key, title, body, kind.",
        "Text: 'title + body'. Label: 'kind'. Id: 'key'.",
        "Read 4 rows: 3 can be stored, 1 refused.",
        "  Line 4 (id 1): line 2 has the same id",
        "Labels: \\x1b[31mbug 1, billing 1, fraud 1.",
        "1 text(s) occur under different labels:",
        "  'Card was declined' is billing (line 2) and fraud (line 5)",
        "This was a dry run, so nothing was stored.",
    ]
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_a_dry_run_counts_as_the_first_ingest_does(textkin):
    name = new_name()
    command = ["ingest", "in.csv", "--project", name, "--json", *FLAGS]
    (foreseen,) = json.loads(textkin(*command, "--dry-run"))["files"]
    (done,) = json.loads(textkin(*command))["files"]
    assert foreseen == done | {"dry_run": True, "source": None}
    assert stored(Project(name))["1"] == ("Card was declined", ["billing"])


def test_a_dry_run_of_run_needs_texts(textkin, tmp_path):
    (tmp_path / "in.csv").write_text("id,label\n1,a\n")
    with pytest.raises(InputError, match="--text-column"):
        textkin("run", "in.csv", "--dry-run")


@pytest.mark.parametrize(
    "typed",
    [
        "ingest in.csv --dry-run --id-column key --id-column=kind",
        "run in.csv --out a.csv --dry-run --out b.csv",
        "texts --project a --project b",
        "labels rename x y --project a --project b",
    ],
)
def test_a_flag_with_one_value_is_refused_twice(typed, textkin):
    with pytest.raises(InputError, match="takes one value, but was given 2 times"):
        textkin(*typed.split())


def test_a_value_that_looks_like_its_flag_is_no_repeat(textkin):
    typed = ["--label-separator", "--label-separator", "--dry-run", "--dry-run"]
    assert "Read 4 rows" in textkin("ingest", "in.csv", *typed)


@pytest.mark.parametrize(
    ("arguments", "launches"), [(["in.csv"], 1), (["in.csv", "--dry-run"], 0), (["absent.csv"], 0)]
)
def test_only_a_real_run_launches_the_store_ahead(
    command, monkeypatch, tmp_path, arguments, launches
):
    launched = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("TEXTKIN_HOME", str(tmp_path / "home"))
    monkeypatch.setattr("textkin_graphstore.server.jars.jars_are_here", lambda settings: True)
    monkeypatch.setattr("textkin_graphstore.server.launcher.launch", launched.append)
    (tmp_path / "in.csv").write_text("text,label\nsome words,a\n")
    # The seed is refused before the store would be asked for anything.
    command("run", *arguments, "--seed", "-1")
    assert len(launched) == launches

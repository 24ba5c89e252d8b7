import json
import os
import signal
import socket
import subprocess
import sys
from functools import partial
from importlib.util import find_spec

import pytest

from tests.corpus import ENDLESS, QUICK, as_flags, made_up, read_csv, stored, write_csv
from textkin import Project
from textkin_graphstore.server import launcher
from textkin_graphstore.work import jobs

FLAGS = as_flags(QUICK)


def test_help_and_import_load_nothing_heavy():
    script = """
import sys, textkin, textkin.cli
for arguments in (["--help"], ["run", "--help"]):
    textkin.cli.app(arguments, standalone_mode=False)
assert not {"torch", "numpy", "neo4j", "celery", "starlette", "uvicorn"} & set(sys.modules)
textkin.Project
assert not {"torch", "sklearn", "gensim", "celery"} & set(sys.modules)
"""
    shown = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert shown.returncode == 0, shown.stderr
    assert "--text-column" in shown.stdout


def test_run_names_its_project_and_output_after_the_file(textkin, name, tmp_path, monkeypatch):
    monkeypatch.delenv("TEXTKIN_PROJECT")
    # A copy of another test's file would go to that file's project.
    write_csv(tmp_path / f"{name}.csv", [one | {"id": name + one["id"]} for one in made_up()])
    status, out, err = textkin("run", f"{name}.csv", *FLAGS)
    assert status == 0
    assert "Read 90 rows: 90 new" in out
    assert "learnt from 18 labelled texts: birds 6, fruit 6, tools 6" in out
    assert "3-fold cross-validation on 18 texts" in out
    assert "Training" in err
    written = read_csv(tmp_path / f"{name}.labelled.csv")
    assert list(written[0]) == [
        "id",
        "text",
        "label",
        "truth",
        "predicted_label",
        "predicted_score",
    ]
    assert [row["predicted_label"] for row in written] == [row["truth"] for row in written]
    assert Project(name).status().labelled == 18


def test_each_verb_in_turn_with_json(textkin, tmp_path):
    def document(*arguments):
        status, out, err = textkin(*arguments, "--json")
        assert status == 0, err
        return json.loads(out)

    assert document("ingest", "in.csv")["files"][0]["new"] == 90
    assert document("train", *FLAGS, "--no-evaluate")["evaluation"] is None
    assert document("classify")["texts"] == 72
    assert document("classify", "in.csv")["predictions"][1]["labels"] == ["tools"]
    assert document("classify", "in.csv", "--out", "p.jsonl")["output"] == "p.jsonl"
    assert document("evaluate", "in.csv", "--label-column", "truth")["accuracy"]["value"] == 1
    assert document("evaluate")["folds"] == 3
    assert document("status")["labels"] == {"birds": 6, "fruit": 6, "tools": 6}
    assert document("export", "--out", "all.tsv")["texts"] == 90
    query = "MATCH (w:Word {graph: $graph, name: $word}) RETURN w.name AS name"
    assert document("cypher", query, "--param", "word=owl")["rows"] == [["owl"]]
    assert document("db", "status")["state"] == "running"
    assert textkin("classify", "in.csv")[1].splitlines()[1].split(",")[4] == "fruit"
    assert "Macro-F1" in textkin("evaluate")[1]
    assert "hgat" in textkin("status")[1]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "absent.csv"], "absent.csv"),
        (["run", "in.csv", "--text-column", "body"], "truth"),
        (["run", "in.csv", "--out", "in.csv"], "--force"),
        (["run", "in.csv", "--out", "out.doc"], ".csv"),
        (["run", "in.csv", "--set", "steps"], "NAME=VALUE"),
        (["run", "in.csv", "--no-labels"], "has a label"),
        (["run", "in.csv", "--out", "-", "--json"], "standard output"),
        (["classify"], "no project"),
    ],
)
def test_a_fault_in_the_call_gives_one_message_and_no_file(textkin, tmp_path, arguments, message):
    status, out, err = textkin(*arguments)
    assert (status, out) == (2, "")
    assert message in err.splitlines()[-1]
    assert err.count("Error:") == 1
    assert [path.name for path in tmp_path.iterdir()] == ["in.csv"]


def test_sync_asks_first(textkin, name, tmp_path):
    textkin("ingest", "in.csv")
    write_csv(tmp_path / "in.csv", made_up(80))
    status, _, err = textkin("ingest", "in.csv", "--sync")
    assert (status, Project(name).status().texts) == (2, 90)
    assert "remove 10 text(s)" in err
    assert textkin("ingest", "in.csv", "--sync", "--yes")[0] == 0
    assert Project(name).status().texts == 80


def test_cypher_cannot_write_and_shows_text_as_text(textkin, name):
    Project(name).ingest([{"text": "\x1b[2J[bold]x", "label": "\x1b]0;title\x07"}])
    assert textkin("cypher", "MATCH (t:Text {project: $project}) DETACH DELETE t")[0] == 2
    out = textkin("cypher", "MATCH (t:Text {project: $project}) RETURN t.body")[1]
    assert out.splitlines()[-1] == "\\x1b[2J[bold]x"
    assert "\x1b" not in textkin("status")[1]


def test_a_wrong_password_and_an_unreachable_server(textkin, settings, monkeypatch):
    monkeypatch.setenv("TEXTKIN_NEO4J_URI", launcher.credentials(settings).uri)
    monkeypatch.setenv("TEXTKIN_NEO4J_PASSWORD", "not-the-password")
    status, _, err = textkin("status")
    assert (status, "TEXTKIN_NEO4J_PASSWORD" in err, "not-the-password" in err) == (1, True, False)
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        monkeypatch.setenv("TEXTKIN_NEO4J_URI", f"bolt://127.0.0.1:{closed.getsockname()[1]}")
        status, _, err = textkin("status")
    assert (status, len(err.splitlines()), "TEXTKIN_NEO4J_URI" in err) == (1, 1, True)


def test_a_ctrl_c_that_arrives_in_a_finaliser_still_ends_the_command():
    script = """
import signal, time
from textkin import cli

class Finalised:
    def __del__(self):
        signal.raise_signal(signal.SIGINT)

@cli.app.command()
def work():
    Finalised()
    for _ in range(200):
        time.sleep(0.1)

signal.signal(signal.SIGINT, signal.default_int_handler)
cli.main()
"""
    ended = subprocess.run([sys.executable, "-c", script, "work"], capture_output=True, text=True)
    assert (ended.returncode, "Traceback" in ended.stderr) == (130, False)


@pytest.mark.slow
@pytest.mark.parametrize(
    ("stop", "stage"), [(signal.SIGINT, "Storing"), (signal.SIGKILL, "Training")]
)
def test_a_stopped_run_leaves_no_model_or_file_and_can_be_repeated(
    textkin, name, store, tmp_path, stop, stage
):
    command = [sys.executable, "-m", "textkin", "run", "in.csv", *as_flags(ENDLESS)]
    # A test run in the background ignores Ctrl-C, and its children would too.
    heed = partial(signal.signal, signal.SIGINT, signal.SIG_DFL)
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True, preexec_fn=heed) as process:
        assert any(line.startswith(stage) for line in process.stderr)
        os.kill(process.pid, stop)
        assert "Traceback" not in process.stderr.read()
    assert Project(name).status().models == []
    assert len(stored(Project(name))) in (0, 90)
    assert not (tmp_path / "in.labelled.csv").exists()

    assert textkin("run", "in.csv", *FLAGS, "--no-evaluate")[0] == 0
    assert [job.state for job in jobs.list_jobs(store, name, 9)] == ["done", "failed"]
    assert len(stored(Project(name))) == 90


@pytest.mark.slow
def test_another_process_with_another_hash_seed_gives_the_same_file(textkin, name, tmp_path):
    # Topics, WordNet's entities and self-training all stay on, since any could depend on hashes.
    flags = ["--encoder", "none", "--set", "steps=30", "--set", "self_training_steps=3"]
    textkin("run", "in.csv", *flags, "--no-evaluate", "--out", "here.csv")
    command = [sys.executable, "-m", "textkin", "run", "-", *flags, "--no-evaluate", "--out", "-"]
    environment = os.environ | {"PYTHONHASHSEED": "7", "TEXTKIN_PROJECT": f"{name}-again"}
    (tmp_path / "models.py").write_text("raise SystemExit('a file of the user was imported')")
    with (tmp_path / "in.csv").open() as file:
        there = subprocess.run(
            command, stdin=file, env=environment, capture_output=True, check=True
        )
    assert there.stdout.decode("utf-8-sig") == (tmp_path / "here.csv").read_bytes().decode(
        "utf-8-sig"
    )


@pytest.mark.slow
@pytest.mark.skipif(not find_spec("triton"), reason="Only PyTorch for CUDA brings triton.")
def test_a_command_that_has_loaded_triton_ends_quietly():
    script = "import triton; from textkin import cli; cli.main()"
    ended = subprocess.run([sys.executable, "-c", script, "--version"], capture_output=True)
    assert (ended.returncode, ended.stderr) == (0, b"")

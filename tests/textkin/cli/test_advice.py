import json

import pytest

from tests.corpus import QUICK, as_flags, made_up, new_project, read_csv, write_csv
from tests.noisy import CALIBRATED, noisy

RECORDS = [*noisy(200, labelled=60), {"id": "esc", "text": "\x1b[31m pear", "label": "birds"}]


@pytest.fixture(scope="module")
def project():
    project = new_project(RECORDS)
    project.train(**CALIBRATED)
    return project


@pytest.fixture
def ask(textkin, project, monkeypatch):
    """Run a command on the trained project."""
    monkeypatch.setenv("TEXTKIN_PROJECT", project.name)
    return textkin


def test_run_says_why_it_abstained(ask, tmp_path):
    write_csv(tmp_path / "in.csv", RECORDS)
    flags = [*as_flags(CALIBRATED), "--min-score", "0.6", "--top", "2"]
    status, out, _ = ask("run", "in.csv", *flags)
    assert status == 0 and "low score" in out and "needed a score of 0.600" in out
    assert "predicted_label_2" in read_csv(tmp_path / "in.labelled.csv")[0]


def test_explain_gives_evidence_and_its_query(ask):
    status, out, _ = ask("explain", "--id", "esc")
    assert status == 0 and "Attention by type" in out and "RETURN text" in out
    assert out.startswith("This is ") and out.index("taken out") < out.index("Attention by type")
    found = json.loads(ask("explain", "plum heron", "--label", "birds", "--json")[1])
    assert found["evidence"][0]["name"] == "heron"
    assert ask("cypher", found["cypher"])[0] == 0


def test_explain_prints_an_expansion_that_runs_as_shown(ask):
    sampled = "--set", "sampling=weighted", "--set", "sample-size=2"
    status, query, _ = ask("explain", "plum heron", "--expansion", *sampled)
    assert status == 0 and "'weighted' = 'top-k' OR n <= 2" in query
    assert ask("cypher", query)[0] == 0
    status, _, err = ask("explain", "--id", "esc", "--expansion")
    assert status == 2 and "a text that its graph lacks" in err


def test_suggest_gives_the_same_texts_in_a_file_and_in_json(ask, tmp_path):
    assert "textkin ingest todo.csv" in ask("suggest", "-n", "3", "--out", "todo.csv")[1]
    suggested = json.loads(ask("suggest", "-n", "3", "--json")[1])["texts"]
    assert [one["id"] for one in suggested] == [r["id"] for r in read_csv(tmp_path / "todo.csv")]


def test_audit_shows_a_doubtful_text_as_text(ask):
    status, out, _ = ask("audit")
    assert status == 0 and "\\x1b[31m pear" in out and "\x1b" not in out
    assert "esc" in [text["id"] for text in json.loads(ask("audit", "--json")[1])["doubtful"]]


def test_evaluate_shows_coverage_at_a_target_precision(ask):
    out = ask("evaluate", "--target-precision", "0.8")[1]
    assert "coverage" in out and "At the line of" in out


@pytest.mark.parametrize(
    "wrong", [["explain", "--id", "nope"], ["classify", "--target-precision", "1"]]
)
def test_a_request_that_cannot_be_met_is_the_callers_fault(ask, wrong):
    status, _, err = ask(*wrong)
    assert status == 2 and "Error: " in err


def test_labels_are_added_by_name(textkin, tmp_path):
    textkin("ingest", str(write_csv(tmp_path / "in.csv", made_up(6, labelled=0))))
    assert textkin("labels", "add", "fruit", "--description", "what grows on trees")[0] == 0
    status, _, err = textkin("train", *as_flags(QUICK), "--label-names", "tools, birds,")
    assert status == 2 and "--label-names needs" in err
    assert textkin("labels", "add", "tools", "birds")[0] == 0
    described = json.loads(textkin("labels", "--json")[1])["descriptions"]
    assert described == {"birds": "", "fruit": "what grows on trees", "tools": ""}

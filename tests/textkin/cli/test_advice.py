import json

from tests.corpus import made_up, read_csv, write_csv
from tests.noisy import noisy

QUICK = ["--encoder", "none", "--entities", "none", "--set", "self_training_steps=3"]


def test_each_command_speaks_to_people_and_to_programs(textkin, tmp_path):
    records = [*noisy(200, labelled=60), {"id": "esc", "text": "\x1b[31m pear", "label": "birds"}]
    write_csv(tmp_path / "in.csv", records)
    status, out, _ = textkin("run", "in.csv", *QUICK, "--min-score", "0.6", "--top", "2")
    assert status == 0 and "low score" in out and "needed a score of 0.600" in out
    assert "predicted_label_2" in read_csv(tmp_path / "in.labelled.csv")[0]

    status, out, _ = textkin("explain", "--id", "esc")
    assert status == 0 and "Attention by type" in out and "RETURN text" in out
    found = json.loads(textkin("explain", "plum heron", "--label", "birds", "--json")[1])
    assert found["evidence"][0]["name"] == "heron"
    assert textkin("cypher", found["cypher"])[0] == 0

    assert "textkin ingest todo.csv" in textkin("suggest", "-n", "3", "--out", "todo.csv")[1]
    suggested = json.loads(textkin("suggest", "-n", "3", "--json")[1])["texts"]
    assert [one["id"] for one in suggested] == [r["id"] for r in read_csv(tmp_path / "todo.csv")]

    status, out, _ = textkin("audit")
    assert status == 0 and "\\x1b[31m pear" in out and "\x1b" not in out
    assert "esc" in [text["id"] for text in json.loads(textkin("audit", "--json")[1])["doubtful"]]

    out = textkin("evaluate", "--target-precision", "0.8")[1]
    assert "coverage" in out and "At the line of" in out
    for wrong in (["explain", "--id", "nope"], ["classify", "--target-precision", "1"]):
        status, _, err = textkin(*wrong)
        assert status == 2 and "Error: " in err


def test_labels_are_added_by_name(textkin, tmp_path):
    textkin("ingest", str(write_csv(tmp_path / "in.csv", made_up(6, labelled=0))))
    assert textkin("labels", "add", "fruit", "--description", "what grows on trees")[0] == 0
    status, _, err = textkin("train", *QUICK, "--label-names", "tools, birds,")
    assert status == 2 and "--label-names needs" in err
    assert textkin("labels", "add", "tools", "birds")[0] == 0
    described = json.loads(textkin("labels", "--json")[1])["descriptions"]
    assert described == {"birds": "", "fruit": "what grows on trees", "tools": ""}

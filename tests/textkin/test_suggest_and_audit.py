import pytest

from tests.corpus import EXAMPLES, QUICK, made_up, new_project, read_csv, stored, write_csv
from textkin import InputError

PLANETS = [
    f"{planet} {fact}"
    for planet in ("Jupiter", "Saturn", "Neptune", "Mars")
    for fact in ("has many moons in orbit", "is a planet seen by telescope", "will orbit the Sun")
]


def test_from_no_labels_to_a_model_through_the_file(tmp_path):
    records = made_up(labelled=0)
    records += [{"id": "=1+1", "text": "?!"}, {"id": "copy", "text": records[0]["text"]}]
    project, truth = new_project(records), {r["id"]: r.get("truth") for r in records}
    found = project.suggest(9, out=tmp_path / "todo.csv", encoder="none")
    assert found.model is None
    assert sum(one.stands_for for one in found.texts) == 90

    todo = read_csv(tmp_path / "todo.csv")
    assert [(r["id"], r["text"], r["label"]) for r in todo] == [
        (s.id, s.text, "") for s in found.texts
    ]
    assert [name for name in todo[0] if not any(row[name] for row in todo)] == ["label"]
    assert [(r["suggested_cluster"], int(r["suggested_cluster_size"])) for r in todo] == [
        (s.cluster, s.stands_for) for s in found.texts
    ]
    assert {truth[row["id"]] for row in todo} == {"fruit", "tools", "birds"}
    report = project.ingest(
        write_csv(tmp_path / "done.csv", [r | {"label": truth[r["id"]]} for r in todo])
    )
    assert (report.new, report.updated, report.reworded) == (0, 9, 0)

    project.train(**QUICK)
    rest = project.suggest(5000)
    assert rest.model == 1 and all(one.prediction.labels for one in rest.texts)
    bodies = [one.text for one in rest.texts]
    assert len(set(bodies)) == len(bodies) == 81
    assert not set(bodies) & {row["text"] for row in todo}


@pytest.mark.parametrize("ending", ["tsv", "xlsx", "jsonl", "parquet"])
def test_an_unfilled_file_changes_nothing(plain, tmp_path, ending):
    before = stored(plain)
    plain.suggest(4, out=tmp_path / f"todo.{ending}")
    assert plain.ingest(tmp_path / f"todo.{ending}").unchanged == 4
    assert stored(plain) == before


def test_requests_that_cannot_be_met(plain, tmp_path, caplog):
    assert len(plain.suggest(500).texts) == 72
    assert "72 distinct text(s) are left" in caplog.text
    with pytest.raises(InputError, match="count"):
        plain.suggest(0)
    with pytest.raises(InputError, match="encoder of model 1"):
        plain.suggest(encoder="another")
    done = new_project(made_up(18))
    done.train(**QUICK)
    assert done.suggest(out=tmp_path / "todo.csv").texts == []
    assert not list(tmp_path.iterdir())


def test_an_audit_finds_what_was_planted():
    records = read_csv(EXAMPLES / "tickets.csv")
    wrong = next(record for record in records if record["label"] == "billing")
    wrong["label"] = next(r["label"] for r in records if r["label"] not in ("", "billing"))
    twin = next(record for record in records if record["label"] and record is not wrong)
    records.append({"id": "twin", "text": twin["text"].upper() + "!", "label": twin["label"]})
    records += [{"id": f"p{number}", "text": text} for number, text in enumerate(PLANETS)]
    project = new_project(records)
    project.train(options={"entities": "none", "self_training_rounds": 0})
    found = project.audit(500)

    doubted = {text.id: (text.labels, text.suggested) for text in found.doubtful}
    assert doubted[wrong["id"]] == ([wrong["label"]], ["billing"])
    # With so few labels some right ones are doubted too, and rounding moves their number.
    assert wrong["id"] in list(doubted)[:8] and len(doubted) < 24
    assert any({twin["id"], "twin"} <= {t.id for t in copies.texts} for copies in found.duplicates)
    (planets,) = [group for group in found.groups if group.texts[0].text in PLANETS]
    assert planets.size == 12 and "orbit" in planets.words
    assert len(project.audit(1).duplicates) == 1


def test_copies_under_different_labels_come_first():
    records = made_up()
    records += [{"id": f"c{n}", "text": records[50]["text"]} for n in range(3)]
    records.append({"id": "other", "text": f" {records[0]['text']} ", "label": "birds"})
    project = new_project(records)
    project.train(**QUICK)
    found = project.audit()
    disputed, repeated = found.duplicates
    assert (disputed.conflict, [t.id for t in disputed.texts]) == (True, ["other", "n0"])
    assert (repeated.conflict, repeated.size) == (False, 4)
    assert [text.id for text in found.doubtful] == ["other"]
    assert "Only texts with the same words" in found.notes[0]


def test_an_audit_of_no_labels_says_what_it_could_not_check():
    found = new_project(made_up(labelled=0)).audit(encoder="none")
    assert found.found == {"doubtful": 0, "duplicates": 0, "groups": 0}
    assert len(found.notes) == 3


def test_a_deleted_text_leaves_the_findings_that_quoted_it(store):
    project = new_project(made_up(labelled=0))
    (gone,) = project.suggest(1, encoder="none").texts
    quoting = "MATCH (j:Job {project: $project}) WHERE j.result CONTAINS $text RETURN j.id"
    assert store.read(quoting, project=project.name, text=gone.text)
    project.texts.delete(gone.id)
    assert not store.read(quoting, project=project.name, text=gone.text)

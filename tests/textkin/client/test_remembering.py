"""A model remembers its text columns, and a project what describes its data."""

import json
import logging

import pytest

from tests.corpus import FILLERS, QUICK, SUBJECTS, made_up, new_project, read_csv, write_csv
from tests.textkin.web.client import Api, running
from textkin import FastModel, InputError, Settings
from textkin.client import requests
from textkin.client.verbs import Verbs
from textkin.files.table import open_table
from textkin.web.app import create_app
from textkin_graphstore import projects
from textkin_schema.rows import ReadOptions

#: These options say nothing about the data.
BRIEF = {"steps": 5, "topics": 0, "self_training_rounds": 0}


def tickets(seed, labelled=18):
    """The subject gives the class away, and the wordier body does not."""
    return [
        {"id": r["id"], "subject": r["text"], "body": " ".join(FILLERS * 2), "label": r["label"]}
        for r in made_up(30, labelled, seed)
    ]


@pytest.mark.parametrize(
    ("header", "known", "given", "text"),
    [
        ("subject,body,x", [["subject", "body"]], None, "a b"),
        ("Body,x,SUBJECT", [["subject", "body"]], None, "c a"),
        ("subject,body,x", [["subject", "body"]], "x", "c"),
        ("text,body,x", [["subject", "body"]], None, "a"),
        ("x,body,text", [["subject", "body"], ["body"]], None, "b"),
        ("text,topic,x", [["topic"]], None, "b"),
        ("Q + A,text,note", [["Q", "A", "note"]], None, "a c"),
        ("Q,A,Q + A", [["Q + A"]], None, "c"),
        ("Q,A,Q + A", [["Q", "A"]], None, "a b"),
        ("text,text (part 2),text (part 3)", [["text", "text (part 2)"]], None, "a b c"),
    ],
)
def test_a_file_is_read_by_the_known_columns_that_it_has(tmp_path, header, known, given, text):
    (path := tmp_path / "new.csv").write_text(f"{header}\na,b,c\n")
    with open_table(path, ReadOptions(text_column=given).preferring(known)) as table:
        assert [row.text for row in table.rows()] == [text]


@pytest.mark.parametrize("columns", [["Q + A"], ["Q", "A"]])
def test_a_plus_in_a_columns_name_joins_nothing(store, columns):
    project = new_project()
    project.ingest([{"Q": "why", "A": "so", "Q + A": "why so"}], text_column=columns)
    assert projects.text_column_sets(store, project.name) == [columns]


def test_a_model_reads_the_columns_that_it_was_trained_on(tmp_path):
    project, new = new_project(), tickets(seed=1, labelled=30)
    project.ingest(tickets(seed=0), text_column=["subject", "body"])
    assert project.train(**QUICK, method="fast").text_columns == [["subject", "body"]]
    source, out = write_csv(tmp_path / "new.csv", new), tmp_path / "out.csv"
    told = project.classify(source, text_column=["subject", "body"])
    assert project.classify(source) == told
    assert [answer.text for answer in project.classify(new)] == [answer.text for answer in told]
    assert project.classify(source, text_column="body")[0].text == new[0]["body"]
    assert project.evaluate(source).accuracy.value > 0.8

    project.models.export(tmp_path / "model")
    for model in (project, FastModel(tmp_path / "model")):
        model.classify_to(out, source, force=True)
        assert [[row["predicted_label"]] for row in read_csv(out)] == [a.labels for a in told]

    with running(create_app(Settings())) as address, Api(address) as api:
        file = {"file": ("new.csv", source.read_bytes())}
        started = api.post(f"/api/projects/{project.name}/batch", files=file)
        api.finish(started)
        for _ in range(2):
            fetched = api.get(f"/api/jobs/{started.json()['id']}/predictions")
            assert told[0].text in fetched.text


def test_what_describes_the_data_stays_until_it_is_changed(store, command, tmp_path, caplog):
    project, words = new_project(made_up(30)), SUBJECTS["fruit"]
    listed = write_csv(tmp_path / "things.csv", [{"name": word} for word in words])
    lines = [f"{word} 1 {n}" for n, word in enumerate(words)]
    (vectors := tmp_path / "vectors.txt").write_text("\n".join([f"{len(lines)} 2", *lines]))
    data = {"encoder": "none", "link": "truth", "entities": listed, "entity_vectors": vectors}
    first = project.train(**data, options=BRIEF, evaluate=False)
    listed.unlink(), vectors.unlink()

    with caplog.at_level(logging.INFO, "textkin"):
        report = project.run(made_up(30), tmp_path / "out.csv", options=BRIEF, evaluate=False)
    assert report.model.graph == first.graph
    assert (
        "--link truth --entities things.csv --entity-vectors vectors.txt --encoder none."
        in caplog.text
    )
    # The first model goes, and with it the only one that used the files.
    project.train(method="pathwalk", options={"epochs": 1}, evaluate=False)
    project.models.delete(1)
    with Verbs(store, project.name).retrain({"method": "hgat", "options": BRIEF}) as job:
        assert job.wait().model.recipe == first.recipe

    def graph_options(*flags):
        brief = (flag for pair in BRIEF.items() for flag in ("--set", "{}={}".format(*pair)))
        status, out, error = command(
            "train", "--project", project.name, "--no-evaluate", "--json", *brief, *flags
        )
        assert status == 0, error
        found = json.loads(out)["graph"]["options"]
        return found["link"], found["entities"], found["entity_vectors"]

    _, entities, kept_vectors = graph_options()
    assert (entities, kept_vectors) == (
        [*first.description.entities],
        first.description.entity_vectors,
    )
    assert graph_options("--link", "none") == ([], entities, kept_vectors)
    assert graph_options("--entities", "none", "--entity-vectors", "none") == ([], ["none"], None)
    asked = requests.TrainRequest.of({"encoder": "auto", "entities": "auto"})
    options = asked.job_options(store, project.name)
    assert (options.train.encoder, options.train.recipe.graph.entities) == (None, ("auto",))
    assert options.kept is None


def test_vectors_that_were_cut_to_one_list_do_not_serve_another(monkeypatch, tmp_path):
    monkeypatch.setattr(requests, "_WHOLE_VECTORS_BYTES", 0)
    project = new_project(made_up(30))
    one, other = (write_csv(tmp_path / f"{w}.csv", [{"name": w}]) for w in ("apple", "owl"))
    (vectors := tmp_path / "vectors.txt").write_text("2 2\napple 1 0\nowl 0 1\n")
    project.train(**QUICK, entities=one, entity_vectors=vectors)
    with pytest.raises(InputError, match=r"Of vectors\.txt, .* --entity-vectors again"):
        project.train(**QUICK, entities=other)

"""The routes, on a real server with its background process."""

import csv
import gzip
import io
import json
import secrets
import tempfile
from urllib.parse import quote

import numpy as np
import psutil
import pytest

from tests.corpus import ENDLESS, QUICK, made_up, new_project, stored, write_csv
from tests.models.pathwalk.walks import quick
from tests.team import wait_until
from tests.textkin.web.client import Api, running
from textkin import Settings
from textkin.web.app import create_app
from textkin_graphstore.explore.examples import examples
from textkin_graphstore.work import jobs
from textkin_workers.runner import child


def path(project, route=""):
    return f"/api/projects/{project.name}{route}"


def as_file(text, name="in.csv"):
    return {"file": (name, text.encode())}


def rows_of(response):
    assert response.status_code == 200, response.text
    return list(csv.DictReader(io.StringIO(response.content.decode("utf-8-sig"))))


def test_a_preview_stores_nothing_and_follows_the_columns_chosen(api):
    file = as_file("text,label,note\nhello there,a,first\n,b,\nsecond one,,other\n")
    found = api.post("/api/preview", files=file).json()
    assert (found["report"]["read"], found["report"]["refused"]) == (3, 1)
    assert found["rows"][0]["labels"] == ["a"]
    assert found["report"]["layout"]["name"] == "in.csv"
    chosen = api.post("/api/preview?text_column=note&no_labels=true", files=file).json()
    assert (chosen["rows"][0]["text"], chosen["report"]["labels"]) == ("first", {})
    assert "in" not in [project["name"] for project in api.read("/api/projects")]


def test_an_upload_is_read_and_placed_by_what_the_project_remembers(api):
    def month(start):
        lines = (f"{n},my order {start + n} has still not come,late" for n in range(6))
        return as_file("\n".join(["No,text,label", *lines]))

    name = secrets.token_hex(4)
    ingest = f"/api/projects/{name}/ingest"
    api.finish(api.post(ingest, params={"id_column": "No"}, files=month(100)))
    assert api.finish(api.post(ingest, files=month(100)))["ingest"]["unchanged"] == 6
    refused = api.post(ingest, files=month(200))
    assert refused.status_code == 400
    assert "--as-source new" in refused.text
    seen = api.post("/api/preview", params={"project": name}, files=month(200)).json()
    assert (seen["report"]["layout"]["id_column"], list(seen["ways"])) == ("No", ["1", "new"])
    report = api.finish(api.post(ingest, params={"as_source": "new"}, files=month(200)))["ingest"]
    assert (report["set_apart"], report["source"]["number"]) == (6, 2)


def test_no_way_of_reading_a_file_is_a_server_error(api):
    file = as_file("id,text,label\n1,é and more,a\n")
    odd = ["", " ", "\0", "0", "9" * 400, "\n", '"', "ab", "\\"]
    codecs = ["hex", "idna", "punycode", "undefined", "unicode_escape", "utf-32"]
    options = ("text_column", "id_column", "delimiter", "label_separator", "format", "sheet")
    tried = [{name: value} for name in options for value in odd]
    for params in tried + [{"encoding": value} for value in odd + codecs]:
        assert api.post("/api/preview", params=params, files=file).status_code in (200, 400), params


def test_an_upload_can_name_no_path_and_learns_of_none(api):
    for name in ("../../up.csv", "/etc/passwd", "..", "-", "é" * 300 + ".csv"):
        refused = api.post("/api/preview", files={"file": (name, b"%PDF-1.7")})
        assert refused.status_code == 400
        assert "document" in refused.text
        assert "/" not in refused.json()["detail"]
        assert tempfile.gettempdir() not in refused.text


def test_texts_and_labels_come_and_go_under_any_name(api):
    name = f"a/b %2F? <é> {secrets.token_hex(4)}"
    base = f"/api/projects/{quote(name, safe='')}"
    texts = [
        {"id": "../1", "text": "=SUM(A1)", "labels": ["<b>"], "columns": {"shop": "x"}},
        {"text": "no id here"},
    ]
    assert api.finish(api.post(f"{base}/texts", json={"texts": texts}))["ingest"]["new"] == 2
    api.finish(api.post(f"{base}/ingest", files=as_file("id,text\n3,a third text\n")))
    assert {"name": name, "texts": 3} in api.read("/api/projects")

    assert api.patch(f"{base}/texts", json={"ids": ["3"], "labels": ["x", "<B>"]}).is_success
    assert api.patch(f"{base}/labels", json={"name": "x", "to": "y"}).is_success
    assert api.post(f"{base}/labels", json={"name": "z", "description": "the rest"}).is_success
    assert api.read(f"{base}/labels") == {"<b>": 2, "y": 1, "z": 0}
    assert api.delete(f"{base}/labels", params={"name": "z"}).is_success
    exported = rows_of(api.get(f"{base}/export"))
    assert [row["labels"] for row in exported] == ["<b>", "", "<b>|y"]
    assert exported[0]["shop"] == "x"
    assert not exported[0]["text"].startswith("=")

    assert api.delete(f"{base}/texts", params={"id": "../1"}).is_success
    assert (api.read(base)["texts"], api.read(base)["labels"]) == (2, {"<b>": 1, "y": 1})
    assert api.delete(base).status_code == 204
    assert api.get(base).status_code == api.delete(base).status_code == 404


def test_a_training_records_a_prediction_for_every_text(api, trained):
    overview = api.read(path(trained))
    assert (overview["texts"], overview["classified"]) == (90, True)
    (point,) = overview["trainings"]
    assert (point["model"], point["labelled"]) == (1, 18)
    assert point["accuracy"] == overview["model"]["evaluation"]["accuracy"]
    rows = rows_of(api.get(path(trained, "/export")))
    assert [row["id"] for row in rows] == [record["id"] for record in made_up()]
    assert np.mean([row["predicted_label"] == row["truth"] for row in rows]) > 0.9
    lines = api.get(path(trained, "/export?format=jsonl")).text.splitlines()
    assert [json.loads(line)["predicted_label"] for line in lines] == [
        row["predicted_label"] for row in rows
    ]
    for format_, signature in (("xlsx", b"PK"), ("parquet", b"PAR1")):
        assert api.get(path(trained, f"/export?format={format_}")).content.startswith(signature)


def test_a_retraining_repeats_the_settings_and_its_accuracy_outlives_the_model(api):
    project = new_project(made_up(45, 9))
    first = api.finish(api.post(path(project, "/train"), json=QUICK | {"seed": 7}))["model"]
    project.texts.relabel("n9", labels="fruit")
    second = api.finish(api.post(path(project, "/train")))["model"]
    assert (second["recipe"], second["seed"]) == (first["recipe"], 7)
    project.models.delete(1)
    overview = api.read(path(project))
    assert [(one["model"], one["labelled"]) for one in overview["trainings"]] == [(1, 9), (2, 10)]
    assert [model["number"] for model in api.read(path(project, "/models"))] == [2]
    assert not overview["classified"]
    assert api.finish(api.post(path(project, "/batch")))["classify"]["texts"] == 35
    assert not api.read(path(project))["classified"]


def test_a_project_is_classified_only_while_no_text_lacks_an_answer(api, tmp_path):
    records = made_up(45, 9)
    project = new_project()
    project.run(write_csv(tmp_path / "in.csv", records), tmp_path / "out.csv", **QUICK)
    for change in ({"id": "new", "text": "a plum"}, records[0] | {"text": "a ripe pear"}):
        assert api.read(path(project))["classified"]
        project.ingest([change])
        assert not api.read(path(project))["classified"]
        api.finish(api.post(path(project, "/batch?labelled_too=true")))
        assert all(row["predicted_label"] for row in rows_of(api.get(path(project, "/export"))))
    project.ingest(records[1:])
    assert api.read(path(project))["classified"]


def test_with_no_method_a_training_changes_only_what_is_named(api, tmp_path):
    def train(**body):
        started = api.post(path(project, "/train"), json=body | {"evaluate": False})
        return api.finish(started)["model"]

    project = new_project(made_up(45, 9))
    (entities := tmp_path / "entities.csv").write_text("name\npear\nhammer\n")
    first = project.train(**QUICK, seed=7, link="truth", entities=entities)
    second = train(options={"steps": "4"}, effort="normal")
    assert second["recipe"] == first.recipe.changed({"steps": 4}).model_dump(mode="json")
    assert (second["seed"], second["graph"]["id"]) == (7, first.graph.id)

    walk = train(**quick(), effort="normal")
    assert (walk["method"], walk["seed"]) == (quick()["method"], 0)
    assert train(seed=1)["recipe"] == walk["recipe"]
    refused = api.post(path(project, "/train"), json={"effort": "high"})
    assert (refused.status_code, "tunes the encoder" in refused.text) == (400, True)


def test_a_guess_has_the_name_that_its_label_has_now(api):
    project = new_project(made_up(45, 9))
    project.train(**QUICK)
    project.labels.rename("fruit", "food")
    project.labels.delete("tools")
    found = api.finish(api.post(path(project, "/suggest"), json={"count": 30}))
    guesses = [one["prediction"] for one in found["suggestions"]["texts"]]
    assert {tuple(guess["labels"]) for guess in guesses} == {("food",), ("birds",), ()}
    assert all(set(guess["scores"]) == {"food", "birds"} for guess in guesses)


def test_a_job_that_is_cancelled_in_the_queue_holds_up_no_deletion(api, store):
    busy, other = new_project(made_up()), new_project(made_up(6, 3))
    ahead = api.post(path(busy, "/train"), json=ENDLESS).json()["id"]
    try:
        behind = api.post(path(other, "/train"), json=QUICK).json()["id"]
        assert api.post(f"/api/jobs/{behind}/cancel").is_success
        assert behind not in [job for job, _, _ in jobs.owned_jobs(store)]
        assert api.delete(path(other)).status_code == 204
    finally:
        assert api.post(f"/api/jobs/{ahead}/cancel").is_success
    api.finish(api.post(path(busy, "/texts"), json={"texts": [{"text": "one more"}]}))


def test_a_result_is_limited_in_bytes_whatever_its_rows(api, monkeypatch):
    monkeypatch.setattr("textkin.web.bodies.MOST_QUERY_BYTES", 1000)
    cypher = path(new_project(made_up(30)), "/cypher")
    for returned, status in (("collect(t)", 400), ("t", 400), ("t.id", 200)):
        query = f"MATCH (t:Text {{project: $project}}) RETURN {returned}"
        response = api.post(cypher, json={"query": query})
        assert response.status_code == status
        assert ("larger than 1,000 bytes" in response.text) == (status == 400)


def test_the_upload_limit_holds_for_a_file_unpacked(store):
    with running(create_app(Settings(upload_mb=0.1))) as address, Api(address) as api:
        for rows, status in ((100, 200), (20_000, 413)):
            packed = gzip.compress(b"id,text\n" + b"1,some words\n" * rows)
            for params in ({}, {"encoding": "latin-1"}):
                response = api.post(
                    "/api/preview", params=params, files={"file": ("a.csv.gz", packed)}
                )
                assert response.status_code == status, response.text
        assert "a.csv.gz unpacks to more than 0.1 MB" in response.text


def test_answers_are_those_of_the_python_interface(api, trained):
    texts = ["a pear and a plum", {"id": "mine", "text": "my old hammer"}, "?!"]
    found = api.post(path(trained, "/classify"), json={"texts": texts, "top": 2}).json()
    expected = trained.classify(["a pear and a plum", "my old hammer", "?!"], top=2)
    assert [one["labels"] for one in found["predictions"]] == [["fruit"], ["tools"], []]
    assert found["predictions"][1]["id"] == "mine"
    for ours, theirs in zip(found["predictions"], expected, strict=True):
        assert ours["scores"] == pytest.approx(theirs.scores, abs=1e-5)
        assert (ours["runners_up"], ours["abstained"]) == (theirs.runners_up, theirs.abstained)
    why = api.post(path(trained, "/explain"), json={"id": "n30"}).json()
    assert why["label"] == "fruit"
    assert api.post(path(trained, "/cypher"), json={"query": why["cypher"]}).json()["rows"]
    asked = {"text": "my plum", "options": {"sampling": "random", "sample_size": 3}}
    assert "LIMIT 3" in api.post(path(trained, "/explain"), json=asked).json()["expansion"]


def test_a_batch_keeps_its_predictions_until_they_are_let_go(api, trained):
    started = [
        api.post(path(trained, "/batch"), files=as_file(f"id,text\n1,{text}\n"))
        for text in ("an owl and a wren", "a drill and a saw")
    ]
    for job in started:
        api.finish(job)
    # A command with the same options must not take either job over.
    assert trained.classify(iter(["a plum"]))[0].labels == ["fruit"]
    for job, label in zip(started, ("birds", "tools"), strict=True):
        predictions = f"/api/jobs/{job.json()['id']}/predictions"
        for _ in range(2):
            assert [row["predicted_label"] for row in rows_of(api.get(predictions))] == [label]
        assert api.delete(predictions).status_code == 204
        assert api.get(predictions).status_code == 404


def test_advice_comes_as_jobs(api, trained):
    def result(verb, **body):
        return api.finish(api.post(path(trained, f"/{verb}"), json=body))

    picked = result("suggest", count=5)["suggestions"]["texts"]
    assert len(picked) == 5
    assert not any(stored(trained)[one["id"]][1] for one in picked)
    assert set(result("audit")["audit"]["found"]) == {"doubtful", "duplicates", "groups"}
    assert result("evaluate", min_score=0.5)["evaluation"]["at_line"]["min_score"] == 0.5
    listed = api.read("/api/jobs", project=trained.name, kind="audit")
    assert {job["kind"] for job in listed} == {"audit"}


@pytest.mark.parametrize("which", ["trained", "walked"])
def test_the_map_puts_texts_beside_their_own_class(api, request, which):
    project = request.getfixturevalue(which)
    api.finish(api.post(path(project, "/map"), json={}))
    points = api.read(path(project, "/map"))["points"]
    truth = {record["id"]: record["truth"] for record in made_up()}
    places = np.array([[point["x"], point["y"]] for point in points])
    assert len(points) > 80
    assert 0 <= places.min() < places.max() <= 1
    distances = np.linalg.norm(places[:, None] - places, axis=2) + 9 * np.eye(len(places))
    classes = np.array([truth[point["id"]] for point in points])
    assert np.mean(classes[distances.argmin(axis=1)] == classes) > 0.8


@pytest.mark.parametrize("which", ["trained", "walked"])
def test_every_ready_query_returns_rows_and_a_node_expands(api, request, which):
    project, choices = request.getfixturevalue(which), api.read("/choices.json")
    family = project.models.list()[-1].graph.family
    assert choices["examples"][family] == [one.model_dump() for one in examples(family)]

    def rows(query, **parameters):
        asked = {"query": query, "parameters": parameters}
        return api.post(path(project, "/cypher"), json=asked).json()["rows"]

    for example in examples(family):
        assert rows(example.query), example.title
    text = rows(examples(None)[0].query)[0][0]
    kinds = {row[1]["type"] for row in rows(choices["expand"], node=text["element_id"])}
    assert {"LABELED", "PREDICTED"} <= kinds


def test_faults_have_their_status_and_their_cause(api, trained):
    bare = new_project(["one text"])
    for route, body, status, cause in [
        ("/api/projects/absent/classify", {"texts": ["a"]}, 404, "no project 'absent'"),
        (path(bare, "/classify"), {"texts": ["a"]}, 400, "no model yet"),
        (path(trained, "/classify"), {"texts": ["a"], "model": 9}, 400, "no model 9"),
        (path(trained, "/classify"), {"texts": ["a"] * 1001}, 422, "at most 1000"),
        (path(trained, "/classify"), {"texts": ["a"], "tpo": 2}, 422, "tpo"),
        (path(trained, "/explain"), {"id": "absent"}, 400, "'absent'"),
        (path(trained, "/train"), {"method": "magic"}, 400, "hgat"),
        (path(trained, "/train"), {"encoder": "examples"}, 422, "textkin train"),
        (path(trained, "/train"), {"options": {"entities": "README.md"}}, 422, "takes files"),
        (path(trained, "/train"), {"options": {"entity_vectors": "x"}}, 422, "takes files"),
        (path(trained, "/cypher"), {"query": "MATCH (t:Text) SET t.id = 1"}, 400, "only reading"),
        (path(trained, "/cypher"), {"query": "LOAD CSV FROM 'x' AS r RETURN r"}, 400, "LOAD CSV"),
        (path(trained, "/cypher"), {"query": "CALL dbms.listConfig()"}, 400, "not allowed"),
        (path(trained, "/cypher"), {"query": "RETURN 1", "timeout": 31}, 422, "timeout"),
        ("/api/jobs/absent/cancel", {}, 404, "no job"),
    ]:
        response = api.post(route, json=body)
        assert (response.status_code, cause in response.json()["detail"]) == (status, True), route
    for broken in ('{"texts": ["\\ud800"]}', "[" * 100_000, '{"texts": ["a"], "top": NaN}'):
        headers = {"Content-Type": "application/json"}
        response = api.post(path(trained, "/classify"), content=broken, headers=headers)
        assert (response.status_code, "not valid JSON" in response.text) == (400, True)
    assert api.post(path(trained, "/classify"), data={"texts": "a"}).status_code == 415
    failed = api.ended(api.post(path(bare, "/train"), json=QUICK))
    assert (failed["state"], "has a label" in failed["error"]) == ("failed", True)


@pytest.mark.slow
def test_a_job_can_be_cancelled_and_retried_and_its_process_can_die(api):
    project = new_project(made_up())
    started = api.post(path(project, "/train"), json=ENDLESS)
    job = f"/api/jobs/{started.json()['id']}"

    def training():
        return api.read(job)["done"] > 0

    wait_until(training)
    refused = api.delete(path(project, "/labels"), params={"name": "fruit"})
    assert (refused.status_code, started.json()["id"] in refused.text) == (409, True)
    assert api.post(f"{job}/cancel").json()["state"] == "cancelled"
    # The next job can start only once the cancelled one has let go of the process.
    api.finish(api.post(path(project, "/texts"), json={"texts": [{"text": "one more"}]}))

    retried = api.post(f"{job}/retry")
    wait_until(training)
    for process in psutil.Process().children():
        if process.status() != psutil.STATUS_ZOMBIE and child.__name__ in process.cmdline():
            process.kill()
    assert "process ended" in api.ended(retried)["error"]
    api.finish(api.post(path(project, "/texts"), json={"texts": [{"text": "and another"}]}))
    assert api.read(path(project))["texts"] == 92


def test_monitoring_names_routes_and_no_project(api, trained):
    assert api.read("/health") == api.read("/ready") == {"status": "ok"}
    api.read(path(trained, "/labels"))
    metrics = api.get("/metrics").text
    assert 'route="/api/projects/{project}/labels",status="200"' in metrics
    assert trained.name not in metrics

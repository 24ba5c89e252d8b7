import json

import numpy as np
import pytest

from tests.corpus import QUICK, made_up, new_project, rows, stored
from tests.rounding import about
from tests.snapshots import fresh_answers, snapshot
from textkin import InputError, Jobs
from textkin_graphstore.corpus.caches import Vectors
from textkin_graphstore.work import jobs, parts
from textkin_schema.jobs import JobOptions, PartName
from textkin_schema.keys import body_digest, uid
from textkin_schema.payloads import QUESTIONS, Question


def ids(texts):
    return [text.id for text in texts]


def test_texts_are_listed_in_order_and_filtered(project):
    texts, records = project.texts, made_up(30)
    assert ids(texts.list(limit=3, offset=9)) == ["n9", "n10", "n11"]
    assert ids(texts.list(label="TOOLS")) == [r["id"] for r in records if r["label"] == "tools"]
    assert (
        ids(texts.list(unlabelled=True, contains="Owl"))
        == [r["id"] for r in records[18:] if "owl" in r["text"]]
        != []
    )
    assert texts.list(contains="' OR 1=1") == []
    found = texts.get("n1")
    assert (found.text, found.labels) == (records[1]["text"], ["tools"])
    assert found.extra == {"truth": "tools"}


def test_relabelling_replaces_clears_and_keeps_the_stored_spelling(project):
    project.texts.relabel("n0", "n29", labels=[" TOOLS", "nuts", "Nuts"])
    project.texts.relabel("n1", labels=[])
    now = stored(project)
    assert [now[name][1] for name in ("n0", "n29", "n1")] == [["nuts", "tools"]] * 2 + [[]]


def test_one_unknown_id_changes_nothing(project, store):
    before = snapshot(store, project.name)
    with pytest.raises(InputError, match="no text with the id 'n99'"):
        project.texts.relabel("n0", "n99", labels="nuts")
    with pytest.raises(InputError, match="no text with the id 'n99'"):
        project.texts.delete("n0", "n99")
    with pytest.raises(InputError, match="string of its own"):
        project.texts.delete(["n0"])
    assert snapshot(store, project.name) == before


def test_a_deleted_text_leaves_every_graph_with_its_earlier_bodies(project, store):
    bodies = ["apple pear xyzzy wording", "apple plum xyzzy plugh wording"]
    graphs = []
    for body, source in zip(bodies, (None, 2), strict=True):
        project.ingest([{"id": "gone", "text": body, "label": "fruit"}], as_source=source)
        graphs.append(project.train(**QUICK).graph.id)
        assert project.classify([body])[0].labels == ["fruit"]
    project.train(method="pathwalk", evaluate=False, options={"epochs": 1, "least_steps": 1})

    project.texts.delete("gone")
    assert rows(project, "MATCH (t:Textkin {project: $project, id: 'gone'}) RETURN t") == []
    assert not [node for node in snapshot(store, project.name).values() if "xyzzy" in repr(node)]
    for model in (1, 2):
        asked = [*bodies, "robin heron owl"]
        loaded = project.classify(asked, model=model)
        assert [answer.labels for answer in loaded] == [["fruit"], ["fruit"], ["birds"]]
        assert loaded == about(fresh_answers(project, asked, model))

    # The graph that has lost the text must not be taken for one that has it.
    project.ingest([{"id": "gone", "text": bodies[1], "label": "fruit"}])
    assert project.train(**QUICK).graph.id not in graphs


def test_a_bodys_vectors_and_annotations_go_with_its_last_copy(store):
    project = new_project([{"id": name, "text": "one  body"} for name in "ab"] + made_up(1))
    digests = np.array([body_digest("one body"), body_digest(made_up(1)[0]["text"])])
    vectors = Vectors(store, project.name, "an encoder")
    vectors.write(digests, np.ones((2, 4), np.float32), np.zeros(2, bool))
    annotation = uid("annotation", project.name, int(digests[0]))
    create = "CREATE (:Textkin:Annotation {uid: $uid, project: $project})"
    store.write(create, uid=annotation, project=project.name)

    for text, left in (("a", True), ("b", False)):
        project.texts.delete(text)
        assert vectors.present(digests).tolist() == [left, True]
        assert (annotation in snapshot(store, project.name)) == left


def test_only_ended_jobs_with_a_copy_of_the_text_lose_their_parts(project, store):
    kept = {}
    for record in made_up(2):
        job = jobs.create_job(store, project.name, "classify", JobOptions(), False, "[0, 0, 0]")
        kept[record["id"]] = part = PartName(job, "classify", 0)
        parts.add_part(store, part, QUESTIONS.dump([Question("row", record["text"])]))
        jobs.disown_job(store, job, "[0, 0, 0]")
        assert Jobs().get(job).state == "failed"
    project.texts.delete("n0")
    assert [parts.part_output(store, part)[0] for part in kept.values()] == [False, True]


@pytest.mark.parametrize("body", ["xyzzy", "It's  xyzzy,\né " + "and so on " * 40])
def test_no_record_of_a_job_quotes_a_deleted_text(store, body):
    texts = [body, body, "plugh", "plugh", body]
    project = new_project({"id": list("abcda"), "text": texts, "label": list("xyxyx")})
    (ingest,) = Jobs().list(project.name)
    assert "xyzzy" in ingest.model_dump_json()
    failed = jobs.create_job(store, project.name, "train", JobOptions(), False, "[0, 0, 0]")
    for notice in (f"Cannot read {body[:60]!r}.", "All is well."):
        jobs.add_notice(store, failed, 30, notice)
    jobs.fail_job(store, failed, f"ValueError: {json.dumps(body)}")

    project.texts.delete("a", "b")
    everything = "MATCH (n:Textkin {project: $project}) RETURN properties(n)"
    assert "xyzzy" not in repr([found[0] for found in store.read(everything, project=project.name)])
    report = Jobs().get(ingest.id).result.ingest
    assert ([one.text for one in report.conflicts], report.conflicting) == (["plugh"], 2)
    assert (report.refusals, report.refused) == ([], 1)
    assert Jobs().get(failed).notices == [(30, "All is well.")]


def test_an_interrupted_deletion_can_be_repeated(trained, interrupted):
    for number in range(1, 100, 2):
        with interrupted(number):
            trained.texts.delete("n0", "n20")
        if "n0" not in stored(trained):
            break
    assert number > 5
    assert len(stored(trained)) == 28
    assert trained.classify([made_up(1)[0]["text"]])[0].labels == ["fruit"]

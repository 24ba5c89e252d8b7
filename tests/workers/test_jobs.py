"""Jobs that the calling process runs, and the rules of their parts."""

import logging
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.corpus import QUICK, made_up, new_project, read_csv, rows
from tests.team import wait_until
from textkin import InputError, Jobs, Project, Settings, TextkinError
from textkin.client import feeding
from textkin_graphstore.layout import open_store
from textkin_graphstore.model import trained
from textkin_graphstore.work import jobs, parts
from textkin_models.hgat import memory
from textkin_schema.jobs import MAX_ATTEMPTS, JobOptions, Outcome, PartName
from textkin_schema.options.hgat import HgatRecipe
from textkin_schema.progress import Progress
from textkin_workers.runner.ownership import this_process
from textkin_workers.steps import classify
from textkin_workers.submission import OpenJob


@pytest.fixture
def interrupted(monkeypatch, tmp_path):
    """A classification of ten parts is stopped in its fourth. `calls` lists the parts run."""
    monkeypatch.setattr(feeding, "TEXTS_PER_PART", 5)
    project, records = new_project(made_up()), made_up(50, seed=2)
    project.train(**QUICK)
    calls, real = [], classify.classify

    def counted(*arguments):
        calls.append(arguments[2])
        if len(calls) == 4:
            raise KeyboardInterrupt
        return real(*arguments)

    monkeypatch.setattr(classify, "classify", counted)
    with pytest.raises(KeyboardInterrupt):
        project.classify_to(tmp_path / "out.csv", records)
    assert list(tmp_path.iterdir()) == []
    return project, records, calls


def test_an_interrupted_command_resumes_where_its_input_is_the_same(interrupted, tmp_path):
    project, records, calls = interrupted
    records = records[:40]
    records[0] |= {"text": "owl owl wren", "truth": "birds"}
    assert project.classify_to(tmp_path / "out.csv", records).texts == 40
    assert len(calls) == 4 + 1 + 5
    assert [row["predicted_label"] for row in read_csv(tmp_path / "out.csv")] == [
        record["truth"] for record in records
    ]
    assert rows(project, "MATCH (:Job {project: $project})-[:HAS_PART]->(p) RETURN p") == []


def test_with_no_broker_a_retry_runs_here(interrupted, tmp_path):
    project, records, calls = interrupted
    (job,) = Jobs().list(project.name, limit=1)
    assert (job.state, job.parts_done, job.parts) == ("failed", 3, 10)
    assert Jobs().retry(job.id).state == "done"
    assert len(calls) == 4 + 7
    assert Jobs().result(job.id, tmp_path / "out.csv").classify.texts == 50
    # Another file's command does not take over a job whose result has been fetched.
    project.classify_to(tmp_path / "other.csv", made_up(5, seed=3))
    Jobs().result(job.id, tmp_path / "again.csv")
    assert read_csv(tmp_path / "again.csv") == read_csv(tmp_path / "out.csv")
    for verb in (Jobs().retry, Jobs().cancel):
        with pytest.raises(InputError, match="done"):
            verb(job.id)

    project.ingest([records[0] | {"id": "copy"}])
    project.texts.delete("copy")
    with pytest.raises(InputError, match="no longer has the predictions"):
        Jobs().result(job.id, tmp_path / "erased.csv")


@pytest.mark.parametrize(("fetched", "days"), [(True, 7), (False, 30)])
def test_predictions_expire_with_their_job(store, fetched, days):
    job = jobs.create_job(store, "expiring", "classify", JobOptions(), False, this_process())
    parts.add_part(store, PartName(job, "classify", 0), b"[]")
    ready = parts.seal_job(store, job, {"classify": 1}, None)
    while ready:
        ready = parts.finish_part(store, parts.claim_part(store, *ready), Outcome(b"{}", (), b"[]"))
    if fetched:
        OpenJob(store, job, runs_here=False).collect(keep=True)
    age = "MATCH (j:Job {id: $job}) SET j.ended = datetime() - duration({hours: $hours})"
    for hours, kept in ((24 * days - 1, True), (24 * days + 1, False)):
        store.write(age, job=job, hours=hours)
        assert (job in [found.id for found in Jobs().list("expiring")]) is kept
        assert parts.part_output(store, PartName(job, "classify", 0))[0] is kept


def test_a_job_that_dies_after_saving_its_model_gets_no_second_one(monkeypatch):
    project, save = new_project(made_up()), trained.save_model

    def save_and_die(*arguments, **named):
        save(*arguments, **named)
        raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(trained, "save_model", save_and_die)
        project.train(**QUICK)
    assert Jobs().retry(Jobs().list(project.name)[0].id).result.model.number == 1
    assert len(project.status().models) == 1


def test_a_process_that_only_ingests_imports_no_torch(store):
    script = """
import sys, textkin
print(textkin.Project("only-ingests").ingest(["a text"]).read, *sys.modules)
"""
    read, *loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert read == "1"
    assert not {"torch", "gensim", "sklearn", "celery"}.intersection(loaded)


def test_progress_and_cancelling_work_with_logging_off(monkeypatch):
    monkeypatch.setattr(trained, "save_model", lambda *_, **__: pytest.fail("It was not stopped."))
    project = Project(new_project(made_up(30)).name, settings=Settings())
    endless = QUICK | {"options": QUICK["options"] | {"steps": 100_000}}

    def cancel_when_under_way():
        (job,) = wait_until(lambda: Jobs().list(project.name, kind="train"))
        wait_until(lambda: (at := Jobs().get(job.id).progress) and at[0] == "Training" and at[1])
        return Jobs().cancel(job.id)

    logging.disable(logging.CRITICAL)
    try:
        with ThreadPoolExecutor() as pool:
            cancelling = pool.submit(cancel_when_under_way)
            with pytest.raises(TextkinError, match="cancelled"):
                project.train(**endless)
    finally:
        logging.disable(logging.NOTSET)
    assert cancelling.result().state == "cancelled"


def test_an_unknown_job_and_a_detach_with_no_broker_are_explained():
    with pytest.raises(InputError, match="no job 'j0'"):
        Jobs().wait("j0")
    with pytest.raises(InputError, match="TEXTKIN_BROKER_URL"):
        new_project().submit("train")


def test_a_silent_workers_part_is_given_to_another_up_to_a_cap():
    store = open_store(Settings(lease_seconds=1))
    job = jobs.create_job(store, "silent", "ingest", JobOptions(), False, this_process())
    part = PartName(job, "write", 0)
    parts.add_part(store, part, b"payload")
    assert parts.claim_part(store, part) is None
    assert parts.seal_job(store, job, {"write": 1}, None) == [part]
    for _ in range(MAX_ATTEMPTS):
        claim = parts.claim_part(store, part)
        assert claim.payload == b"payload"
        assert parts.claim_part(store, part) is None
        wait_until(lambda: Jobs().get(job).state != "running")
        # The silent one wakes up too late.
        assert not parts.renew_part(store, claim, None)
        assert parts.finish_part(store, claim, Outcome()) == []
    failed = Jobs().get(job)
    assert (failed.state, failed.attempts, failed.parts_done) == ("failed", MAX_ATTEMPTS, 0)
    assert "runs out of memory" in failed.error


def test_a_heartbeat_that_waits_for_a_cancel_does_not_undo_it(store):
    job = jobs.create_job(store, "raced", "train", JobOptions(), True, this_process())
    claim = parts.claim_part(store, *parts.seal_job(store, job, {}, None))
    blocked = "SHOW TRANSACTIONS YIELD status WHERE status STARTS WITH 'Blocked' RETURN status"

    def cancel(transaction):
        transaction.run("MATCH (j:Job {id: $job}) SET j.state = 'cancelled'", job=job).consume()
        heartbeat = pool.submit(parts.renew_part, store, claim, Progress("Training", 1, 2))
        wait_until(lambda: store.read(blocked))
        return heartbeat

    with ThreadPoolExecutor() as pool:
        assert not store.transact(cancel).result()
    assert jobs.get_job(store, job).state == "cancelled"


def test_a_training_that_cannot_fit_is_refused_before_any_encoding():
    project = Project(new_project(made_up()).name, settings=Settings(memory_gb=0.5))
    with pytest.raises(InputError, match=r"needs about 1\.3 GB .* 0\.5 GB"):
        project.train()
    assert rows(project, "MATCH (v:Vector {project: $project}) RETURN v") == []


def test_a_training_that_barely_fits_takes_sampled_batches():
    records, options = made_up(300, labelled=120), QUICK["options"] | {"neighbours": 3}
    demand = memory.Demand(300, 3, memory.USUAL_WIDTH, HgatRecipe().changed(options))
    roomy = new_project(records)
    project = Project(roomy.name, settings=Settings(memory_gb=demand.bytes_for(40) / 1e9))

    def scores(project, **changes):
        project.train(**QUICK | {"options": options | changes})
        return [p.scores["fruit"] for p in project.classify(records[-50:])]

    whole, sampled, cramped = scores(roomy), scores(roomy, batch_size=32), scores(project)
    assert cramped == pytest.approx(sampled, abs=1e-5)
    assert cramped != pytest.approx(whole, abs=1e-5)
    assert [p.labels[0] for p in project.classify(records[-50:])] == [
        r["truth"] for r in records[-50:]
    ]

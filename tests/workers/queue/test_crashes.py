"""Whatever happens to a job, its result is that of an undisturbed run in the calling process."""

from contextlib import suppress

import psutil
import pytest

from tests.corpus import QUICK, made_up, new_project, read_csv, rows, stored, write_csv
from tests.team import wait_until
from textkin import Project
from textkin.client import feeding
from textkin_graphstore.server import launcher
from textkin_graphstore.work import parts
from textkin_schema.jobs import PartName
from textkin_workers.queue import broker

RECORDS = made_up(150)
NEW = made_up(150, labelled=0, seed=1)


@pytest.fixture(autouse=True)
def small_parts(monkeypatch):
    monkeypatch.setattr(feeding, "TEXTS_PER_PART", 3)


@pytest.fixture(scope="module")
def calm():
    project = new_project(RECORDS)
    project.train(**QUICK)
    return project


def kill_during(team, store, jobs, job, ready, only_slot=False):
    """Freeze the worker until it is caught inside a part. Then kill it and start another."""

    def caught():
        if not ready(jobs.get(job.id)):
            return False
        processes = team.processes()
        signal_all(processes, psutil.Process.suspend)
        if parts.is_being_worked_on(store, job.id):
            return True
        signal_all(processes, psutil.Process.resume)

    wait_until(caught)
    assert not jobs.get(job.id).ended
    if only_slot:
        (slot,) = (p for p in team.processes() if "spawn_main" in " ".join(p.cmdline()))
        slot.kill()
        signal_all(team.processes(), psutil.Process.resume)
    else:
        team.kill_workers()
        team.start_worker()


def signal_all(processes, send):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            send(process)


def assert_same_answers(written, calm, records):
    expected = calm.classify(records)
    assert [(row["id"], row["predicted_label"]) for row in written] == [
        (p.id, p.labels[0]) for p in expected
    ]
    scores = [p.scores[p.labels[0]] for p in expected]
    assert [float(row["predicted_score"]) for row in written] == pytest.approx(scores, abs=1e-3)


def test_a_worker_is_killed_in_each_kind_of_job(team, store, jobs, remote, calm, tmp_path):
    project = remote()
    job = project.submit("ingest", RECORDS)
    team.start_worker()
    kill_during(team, store, jobs, job, lambda job: job.parts_done >= 2)
    report = jobs.wait(job.id).ingest
    assert (report.read, report.new) == (150, 150)
    assert stored(project) == stored(calm)

    job = project.submit("train", **QUICK)
    kill_during(team, store, jobs, job, lambda job: job.step == "fit")
    assert jobs.wait(job.id).model.number == 1
    assert jobs.get(job.id).attempts == 2
    assert len(project.status().models) == 1

    job = project.submit("classify", NEW)
    kill_during(team, store, jobs, job, lambda job: job.parts_done >= 2, only_slot=True)
    jobs.result(job.id, tmp_path / "out.csv")
    assert_same_answers(read_csv(tmp_path / "out.csv"), calm, NEW)
    assert rows(project, "MATCH (:Job {project: $project})-[:HAS_PART]->(p) RETURN p") == []


def test_a_run_outlives_restarts_of_redis_and_neo4j_and_doubled_messages(
    team, settings, queued, jobs, remote, calm, tmp_path
):
    team.kill_workers()
    project, source = remote(), write_csv(tmp_path / "in.csv", RECORDS)
    job = project.submit("run", source, **QUICK)
    # Every message is lost before a worker has seen it.
    team.stop_redis()
    team.start_redis()
    team.start_worker("worker", "--slots", "2")

    wait_until(lambda: (found := jobs.get(job.id)).parts_done >= 2 or found.step != "write")
    team.stop_redis()
    team.start_redis()

    wait_until(lambda: (found := jobs.get(job.id)).step == "fit" and found.state == "running")
    steps = {"write": 5, "fit": 1, "classify": 5}
    broker.send(
        queued, [PartName(job.id, step, n) for step in steps for n in range(steps[step])] * 2
    )
    launcher.stop(settings)

    report = jobs.result(job.id, tmp_path / "out.csv", source=source)
    assert (report.ingest.new, report.classify.texts) == (150, 150)
    assert stored(project) == stored(calm)
    assert [model.number for model in project.status().models] == [1]
    assert_same_answers(read_csv(tmp_path / "out.csv"), calm, RECORDS)
    edges = "MATCH (t:Text {project: $project}) RETURN DISTINCT COUNT { (t)-[:PREDICTED]->() }"
    assert rows(Project(project.name), edges) == [[1]]

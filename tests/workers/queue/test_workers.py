"""Whatever befalls a job on real workers, its result is that of a run in the calling process.

The tests share one worker of two slots. They pass in any order, but those that kill processes come
first, so that few processes have to import torch.
"""

import json
import os
import re

import joblib
import psutil
import pytest
import redis

from tests.corpus import ENDLESS, QUICK, made_up, new_project, read_csv, rows, stored, write_csv
from tests.team import free_port, signal_all, wait_until
from tests.textkin.web.client import Api, running
from textkin import InputError, Project, TextkinError
from textkin.client import feeding
from textkin.web.app import create_app
from textkin_graphstore.work import parts
from textkin_graphstore.work.jobs import get_job
from textkin_schema.jobs import TEXTS_PER_SHARE, PartName
from textkin_schema.processes import is_alive
from textkin_workers.queue import broker

pytestmark = pytest.mark.slow

RECORDS = made_up(60)
NEW = made_up(60, labelled=0, seed=1)


@pytest.fixture(autouse=True)
def worker(team):
    if not team.workers:
        team.start_worker("worker", "--slots", "2")


@pytest.fixture
def small_parts(monkeypatch):
    monkeypatch.setattr(feeding, "TEXTS_PER_PART", 2)


@pytest.fixture
def no_roll_call(monkeypatch):
    """A detached job does not ask who is listening, which takes over a second."""
    monkeypatch.setattr(broker, "listening", lambda settings: {"cpu", "gpu"})


@pytest.fixture(scope="module")
def calm():
    project = new_project(RECORDS)
    project.train(**QUICK)
    return project


@pytest.fixture
def inside_a_part(team, store, no_roll_call):
    """This function freezes the worker inside a part of a job, and then calls `kill`."""

    def strike(job, ready, kill):
        def struck():
            # The worker runs only between looks, so it cannot finish the job during a slow one.
            with team.frozen():
                found = get_job(store, job.id)
                assert not found.ended
                return ready(found) and parts.is_being_worked_on(store, job.id) and kill()

        wait_until(struck)
        expire = """
        MATCH (:Job {id: $job})-[:HAS_PART]->(p {state: 'running'}) SET p.lease_until = 0
        """
        store.write(expire, job=job.id)

    return strike


def replace_worker(team):
    team.kill_workers()
    team.start_worker("worker", "--slots", "2")
    return True


def assert_same_answers(written, calm, records):
    expected = calm.classify(records)
    assert [(row["id"], row["predicted_label"]) for row in written] == [
        (p.id, p.labels[0]) for p in expected
    ]
    scores = [p.scores[p.labels[0]] for p in expected]
    assert [float(row["predicted_score"]) for row in written] == pytest.approx(scores, abs=1e-3)


def test_a_worker_is_killed_during_an_ingest(team, jobs, remote, calm, inside_a_part, small_parts):
    project = remote()
    job = project.submit("ingest", RECORDS)
    inside_a_part(job, lambda job: job.parts_done >= 2, lambda: replace_worker(team))
    report = jobs.wait(job.id).ingest
    assert (report.read, report.new) == (60, 60)
    assert stored(project) == stored(calm)


def test_a_part_that_keeps_killing_its_process_fails_the_job_and_a_cancel_stops_its_retry(
    team, queued, jobs, no_roll_call
):
    project = Project(new_project(made_up(30)).name, settings=queued)
    job = project.submit("train", **ENDLESS)

    def has_failed():
        signal_all(team.trainings(), psutil.Process.kill)
        return jobs.get(job.id).ended

    wait_until(has_failed)
    with pytest.raises(TextkinError, match=r"fit step .* 3 attempts.*SIGKILL"):
        jobs.wait(job.id)

    jobs.retry(job.id)
    wait_until(team.trainings)
    jobs.cancel(job.id)
    wait_until(lambda: not team.trainings())
    with pytest.raises(TextkinError, match="cancelled"):
        jobs.wait(job.id)
    assert project.status().models == []


def test_a_worker_is_killed_during_a_training(team, queued, jobs, calm, inside_a_part):
    project = Project(new_project(RECORDS).name, settings=queued)
    job = project.submit("train", **QUICK)
    inside_a_part(job, lambda job: job.step == "fit", lambda: replace_worker(team))
    assert jobs.wait(job.id).model.number == 1
    assert jobs.get(job.id).attempts == 2
    assert len(project.status().models) == 1
    assert_same_answers(rows_of(Project(project.name).classify(NEW)), calm, NEW)


def rows_of(predictions):
    return [
        {"id": p.id, "predicted_label": p.labels[0], "predicted_score": p.scores[p.labels[0]]}
        for p in predictions
    ]


def test_a_slot_is_killed_during_a_classification(
    team, queued, jobs, calm, inside_a_part, small_parts, tmp_path
):
    job = Project(calm.name, settings=queued).submit("classify", NEW)

    def kill_busy_slots():
        slots = set(re.findall(rf"\[(\d+)\] Starting part .* '{job.id}'", team.log.read_text()))
        signal_all([p for p in team.processes() if str(p.pid) in slots], psutil.Process.kill)
        return slots

    inside_a_part(job, lambda job: job.step == "classify", kill_busy_slots)
    jobs.result(job.id, tmp_path / "out.csv")
    assert_same_answers(read_csv(tmp_path / "out.csv"), calm, NEW)


def test_a_training_whose_process_is_paused_is_taken_over(team, queued, jobs, no_roll_call):
    # An idle process that was paused too would cost the next attempt.
    signal_all(team.trainings(), psutil.Process.kill)
    job = Project(new_project(made_up(30)).name, settings=queued).submit("train", **ENDLESS)
    wait_until(lambda: (found := jobs.get(job.id)).step == "fit" and found.progress)
    signal_all(paused := team.trainings(), psutil.Process.suspend)
    try:
        wait_until(lambda: not any(map(is_alive, paused)))
        wait_until(lambda: jobs.get(job.id).attempts > 1 and team.trainings())
    finally:
        signal_all(paused, psutil.Process.kill)
        jobs.cancel(job.id)


def test_a_run_outlives_restarts_of_redis_and_doubled_messages(
    team, queued, jobs, remote, calm, small_parts, no_roll_call, tmp_path
):
    project, source = remote(), write_csv(tmp_path / "in.csv", RECORDS)
    # Every message is lost before a worker has seen it.
    with team.frozen():
        team.stop_redis()
        team.start_redis()
        job = project.submit("run", source, **QUICK)
        team.stop_redis()
        team.start_redis()

    wait_until(lambda: (found := jobs.get(job.id)).parts_done >= 2 or found.step != "write")
    team.stop_redis()
    team.start_redis()

    wait_until(lambda: jobs.get(job.id).step in ("fit", "classify", "finish"))
    steps = {"write": 5, "fit": 1, "classify": 5}
    broker.send(
        queued, [PartName(job.id, step, n) for step in steps for n in range(steps[step])] * 2
    )

    report = jobs.result(job.id, tmp_path / "out.csv", source=source)
    assert (report.ingest.new, report.classify.texts) == (60, 60)
    assert stored(project) == stored(calm)
    assert [model.number for model in project.status().models] == [1]
    assert_same_answers(read_csv(tmp_path / "out.csv"), calm, RECORDS)
    edges = "MATCH (t:Text {project: $project}) RETURN DISTINCT COUNT { (t)-[:PREDICTED]->() }"
    assert rows(Project(project.name), edges) == [[1]]


def test_32_jobs_at_once_each_see_their_own_texts(jobs, remote, no_roll_call):
    projects = [remote() for _ in range(32)]
    submitted = [
        p.submit("ingest", [{"id": "1", "text": f"of {n}"}]) for n, p in enumerate(projects)
    ]
    for number, (project, job) in enumerate(zip(projects, submitted, strict=True)):
        assert jobs.wait(job.id).ingest.new == 1
        assert stored(project) == {"1": (f"of {number}", [])}


def test_two_trainings_and_a_classification_share_the_cores(team, queued, jobs, no_roll_call):
    local = new_project(made_up(30))
    local.train(**QUICK)
    project = Project(local.name, settings=queued)
    with_encoder = QUICK | {"encoder": "auto"}
    first, second = project.submit("train", **with_encoder), project.submit("train", **QUICK)
    answers = project.submit("classify", made_up(20, seed=3), model=1)

    models = [jobs.wait(job.id).model for job in (first, second)]
    assert sorted(model.number for model in models) == [2, 3]
    assert models[0].graph.encoder.name.endswith("all-MiniLM-L6-v2")
    assert any("so the encoder is" in notice for _, notice in jobs.get(first.id).notices)
    assert jobs.wait(answers.id).classify.texts == 20
    threads = int(team.trainings()[0].environ()["OMP_NUM_THREADS"])
    assert 2 * threads <= max(2, joblib.cpu_count())
    listed = json.loads(team.command("jobs", "--project", local.name, "--json").stdout)["jobs"]
    assert [job["kind"] for job in listed] == ["classify", "train", "train", "train", "ingest"]


def test_a_slot_trains_again_in_the_same_process(team, queued):
    project, seen = Project(new_project(made_up(30)).name, settings=queued), set()
    for seed in range(3):
        project.train(**QUICK, seed=seed)
        seen.update(team.trainings())
    assert 1 <= len(seen) <= 2


def test_a_result_is_added_to_its_own_source_and_can_be_fetched_again(
    team, queued, jobs, calm, no_roll_call, tmp_path
):
    source = write_csv(tmp_path / "new.csv", made_up(20, seed=3))
    job = Project(calm.name, settings=queued).submit("classify", source)
    write_csv(tmp_path / "other.csv", made_up(20, seed=4))
    with pytest.raises(InputError, match="not what the job was given"):
        jobs.result(job.id, tmp_path / "out.csv", source=tmp_path / "other.csv")
    ended = team.command("jobs", "result", job.id, "--out", "out.csv", "--source", str(source))
    assert ended.returncode == 0, ended.stderr
    assert all(row["predicted_label"] == row["truth"] for row in read_csv(team.folder / "out.csv"))
    jobs.result(job.id, tmp_path / "again.csv", source=source)
    assert read_csv(tmp_path / "again.csv") == read_csv(team.folder / "out.csv")


def test_the_pages_jobs_say_that_no_worker_listens_and_run_when_one_does(team, queued, jobs):
    base = f"/api/projects/{new_project(made_up(45, 9)).name}"
    with running(create_app(queued)) as address, Api(address) as api:
        with team.frozen():
            training = api.post(f"{base}/train", json=QUICK | {"classify": True})
            job = f"/api/jobs/{training.json()['id']}"
            assert "No worker is listening for gpu" in wait_until(lambda: api.read(job)["obstacle"])

        assert api.finish(training)["classify"]["texts"] == 45
        assert api.read(job)["obstacle"] is None
        assert api.read(base)["classified"]
        drawing = api.post(f"{base}/map")
        api.finish(drawing)
        assert len(api.read(f"{base}/map")["points"]) > 40
    ran = [jobs.get(started.json()["id"]) for started in (training, drawing)]
    assert [(one.kind, one.local) for one in ran] == [("run-stored", False), ("map", False)]


def test_a_job_does_not_overtake_an_earlier_ingest(remote, no_roll_call, monkeypatch):
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")
    project, send = remote(), broker.send
    monkeypatch.setattr(broker, "send", lambda *_: None)
    project.submit("ingest", [{"id": "1", "text": "its message is lost for now"}])
    monkeypatch.setattr(broker, "send", send)
    assert project.ingest([{"id": "1", "label": "late"}]).updated == 1


def test_a_fault_in_the_input_comes_back_as_one(remote):
    project = remote()
    project.ingest(["no label"])
    with pytest.raises(InputError, match="has a label"):
        project.train()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_bad_messages_harm_no_other_job(team, queued, remote):
    with redis.Redis.from_url(team.url) as client:
        client.lpush("textkin:cpu", b"\xff not JSON", b"{}", b"[1]", b'{"properties": {}}')
        # These have no task id. Left unacknowledged, they would fill both slots.
        for tag in "ab":
            route = {"delivery_tag": tag, "delivery_info": {"exchange": "", "routing_key": "cpu"}}
            message = {"body": "[[], {}, {}]", "content-type": "application/json"}
            message |= {"properties": route, "headers": {"task": broker.TASK}}
            client.lpush("textkin:cpu", json.dumps(message))
    app = broker.celery_app(queued)
    for named in ([], ["nonsense", "write", 0], [{"a": 1}, "dance", None]):
        app.send_task(broker.TASK, named, queue="cpu")
    app.send_task("no.such.task", queue="cpu")
    app.send_task(broker.TASK, [Trap(team.folder / "sprung")], queue="cpu", serializer="pickle")

    assert remote().ingest(["still working"]).new == 1
    assert team.workers[0].poll() is None
    assert not (team.folder / "sprung").exists()
    wait_until(lambda: team.log.read_text().count("Dropped a malformed message") == 8)
    wait_until(lambda: "There is no job 'nonsense'" in team.log.read_text())


def test_two_slots_build_the_graph_that_one_process_builds(team, remote):
    records = made_up(2 * TEXTS_PER_SHARE + 1)
    shared, alone = remote(), new_project(records)
    shared.ingest(records)
    ours, theirs = (project.train(**QUICK).graph for project in (shared, alone))
    assert (ours.nodes, ours.edges) == (theirs.nodes, theirs.edges)
    assert "part 3 of the link step" in team.log.read_text()
    edges = """
    MATCH (t:Text {project: $project})-[r:USES {graph: $graph}]->(w)
    RETURN t.id, w.name, r.weight ORDER BY t.id, w.name
    """
    assert rows(shared, edges) == rows(alone, edges)

import json
import os
import subprocess
import sys
from contextlib import suppress

import joblib
import psutil
import pytest
import redis

from tests.corpus import QUICK, made_up, new_project, read_csv, stored, write_csv
from tests.team import free_port, wait_until
from textkin import InputError, Project, Settings, TextkinError
from textkin_graphstore.layout import open_store
from textkin_workers.queue import broker, sweeper

ENDLESS = QUICK | {"options": {"steps": 100_000}}


@pytest.fixture
def worker(team):
    if not team.workers:
        team.start_worker("worker", "--slots", "2")


def trainings(team):
    found = []
    for process in team.processes():
        with suppress(psutil.Error):
            found += [process] * ("textkin_workers.runner.isolation" in process.cmdline())
    return found


def textkin(team, *arguments):
    command = [sys.executable, "-m", "textkin", *arguments]
    return subprocess.run(
        command, env=team.environment, cwd=team.folder, capture_output=True, text=True
    )


def test_with_no_worker_a_detached_job_says_so_and_waits(team, queued, jobs):
    write_csv(team.folder / "waiting.csv", made_up(5))
    ended = textkin(team, "ingest", "waiting.csv", "--project", "waiting", "--detach")
    assert ended.returncode == 0
    assert "No worker is listening for cpu work" in ended.stderr
    job = ended.stdout.strip()
    assert jobs.get(job).state == "queued"
    # A sweep sends the part again only if its message has been lost.
    with redis.Redis.from_url(team.url) as client:
        for _ in range(2):
            sweeper.sweep(open_store(queued))
            assert client.llen("textkin:cpu") == 1
            client.delete("textkin:cpu")
    assert jobs.cancel(job).state == "cancelled"


def test_32_jobs_at_once_each_see_their_own_texts(worker, jobs, remote, monkeypatch):
    monkeypatch.setattr(broker, "listening", lambda settings: {"cpu"})
    projects = [remote() for _ in range(32)]
    submitted = [
        p.submit("ingest", [{"id": "1", "text": f"of {n}"}]) for n, p in enumerate(projects)
    ]
    for number, (project, job) in enumerate(zip(projects, submitted, strict=True)):
        assert jobs.wait(job.id).ingest.new == 1
        assert stored(project) == {"1": (f"of {number}", [])}


def test_two_trainings_and_a_classification_share_the_cores(worker, team, queued, jobs, tmp_path):
    local = new_project(made_up(30))
    local.train(**QUICK)
    project = Project(local.name, settings=queued)
    with_encoder = QUICK | {"encoder": None}
    first, second = project.submit("train", **with_encoder), project.submit("train", **QUICK)
    source = write_csv(tmp_path / "new.csv", made_up(20, seed=3))
    answers = project.submit("classify", source, model=1)

    threads = int(wait_until(lambda: trainings(team))[0].environ()["OMP_NUM_THREADS"])
    assert 2 * threads <= max(2, joblib.cpu_count())
    models = [jobs.wait(job.id).model for job in (first, second)]
    assert sorted(model.number for model in models) == [2, 3]
    assert models[0].graph.encoder.name.endswith("all-MiniLM-L6-v2")
    assert any("so the encoder is" in notice for _, notice in jobs.get(first.id).notices)

    write_csv(tmp_path / "other.csv", made_up(20, seed=4))
    with pytest.raises(InputError, match="not what the job was given"):
        jobs.result(answers.id, tmp_path / "out.csv", source=tmp_path / "other.csv")
    ended = textkin(team, "jobs", "result", answers.id, "--out", "out.csv", "--source", str(source))
    assert ended.returncode == 0, ended.stderr
    assert all(row["predicted_label"] == row["truth"] for row in read_csv(team.folder / "out.csv"))
    with pytest.raises(InputError, match="fetched already"):
        jobs.result(answers.id, tmp_path / "again.csv")
    listed = json.loads(textkin(team, "jobs", "--project", local.name, "--json").stdout)["jobs"]
    assert [job["kind"] for job in listed] == ["classify", "train", "train", "train", "ingest"]


def test_a_part_that_keeps_killing_its_process_fails_the_job_and_a_cancel_stops_one(
    worker, team, jobs, remote
):
    project = remote()
    project.ingest(made_up(30))
    job = project.submit("train", **ENDLESS)
    for _ in range(3):
        (training,) = wait_until(lambda: trainings(team))
        training.kill()
        wait_until(lambda killed=training: killed not in trainings(team))
    with pytest.raises(TextkinError, match=r"fit step .* 3 attempts.*SIGKILL"):
        jobs.wait(job.id)

    jobs.retry(job.id)
    wait_until(lambda: trainings(team))
    jobs.cancel(job.id)
    wait_until(lambda: not trainings(team))
    with pytest.raises(TextkinError, match="cancelled"):
        jobs.wait(job.id)
    assert project.status().models == []


def test_a_job_does_not_overtake_an_earlier_ingest(worker, jobs, remote, monkeypatch):
    monkeypatch.setattr(broker, "listening", lambda settings: {"cpu"})
    monkeypatch.setenv("CELERY_BROKER_URL", f"redis://127.0.0.1:{free_port()}/0")
    project, send = remote(), broker.send
    monkeypatch.setattr(broker, "send", lambda *_: None)
    project.submit("ingest", [{"id": "1", "text": "its message is lost for now"}])
    monkeypatch.setattr(broker, "send", send)
    assert project.ingest([{"id": "1", "label": "late"}]).updated == 1


def test_a_fault_in_the_input_comes_back_as_one(worker, remote):
    project = remote()
    project.ingest(["no label"])
    with pytest.raises(InputError, match="has a label"):
        project.train()


class Trap:
    def __init__(self, path):
        self.path = path

    def __reduce__(self):
        return os.mkdir, (str(self.path),)


def test_bad_messages_harm_no_other_job(worker, team, queued, remote):
    with redis.Redis.from_url(team.url) as client:
        assert client.lpush("textkin:cpu", b"\xff not JSON", b"{}", b"[1]", b'{"properties": {}}')
        # Each of these would keep a slot waiting, if it were dropped and not acknowledged.
        for tag in "ab":
            properties = {
                "delivery_tag": tag,
                "delivery_info": {"exchange": "", "routing_key": "cpu"},
            }
            idless = {
                "body": "[[], {}, {}]",
                "content-type": "application/json",
                "properties": properties,
            }
            client.lpush("textkin:cpu", json.dumps(idless | {"headers": {"task": broker.TASK}}))
    app = broker.celery_app(queued)
    for named in ([], ["nonsense", "write", 0], [{"a": 1}, "dance", None]):
        app.send_task(broker.TASK, named, queue="cpu")
    app.send_task("no.such.task", queue="cpu")
    app.send_task(broker.TASK, [Trap(team.folder / "sprung")], queue="cpu", serializer="pickle")

    assert remote().ingest(["still working"]).new == 1
    assert team.workers[0].poll() is None
    assert not (team.folder / "sprung").exists()
    wait_until(lambda: team.log.read_text().count("Dropped a malformed message") == 8, 20)
    assert "There is no job 'nonsense'" in team.log.read_text()


def test_a_broker_that_cannot_be_used_is_named_without_its_password(team):
    for url in (
        f"redis://:s3cret@127.0.0.1:{free_port()}/0",
        f"redis://:s3cret@127.0.0.1:{team.port}",
    ):
        project = Project("no-broker", settings=Settings(broker_url=url))
        with pytest.raises(TextkinError, match="TEXTKIN_BROKER_URL") as raised:
            project.ingest(["text"])
        assert "s3cret" not in str(raised.value)
    with pytest.raises(InputError, match="no project"):
        project.status()


@pytest.mark.parametrize(
    "url",
    ["redis://:s3/cret@localhost", "amqp://:s3cret@localhost", "redis://host?password=s3cret"],
)
def test_a_malformed_broker_url_is_not_repeated(monkeypatch, url):
    monkeypatch.setenv("TEXTKIN_BROKER_URL", url)
    with pytest.raises(InputError, match="TEXTKIN_BROKER_URL") as raised:
        Project()
    assert "s3" not in str(raised.value)

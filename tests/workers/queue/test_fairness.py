"""Who is served next is judged by the order of events, and never by the clock."""

import re
import secrets

import pytest

from tests.corpus import QUICK, made_up, new_project
from tests.team import wait_until
from textkin import Project
from textkin.client import feeding
from textkin.client.verbs import Verbs
from textkin_graphstore.layout import open_store
from textkin_graphstore.work import jobs as stored_jobs
from textkin_graphstore.work import parts, turns
from textkin_schema.jobs import JobOptions, Outcome, PartName
from textkin_schema.rows import ReadOptions, Row
from textkin_workers.background import Background
from textkin_workers.queue import broker
from textkin_workers.queue.fairness import STINT, Rota


@pytest.fixture
def send(store, settings):
    """This function leaves a job of so many parts to the workers, of whom there are none."""
    open_store(settings)
    sent, prefix = [], secrets.token_hex(4)

    def send(project, size):
        job = stored_jobs.create_job(store, prefix + project, "classify", JobOptions(), False, None)
        for number in range(size):
            parts.add_part(store, PartName(job, "classify", number), b"[]")
        parts.seal_job(store, job, {"classify": size}, None)
        sent.append(job)
        return job

    for left in turns.due_jobs(store, "gpu"):
        stored_jobs.cancel_job(store, left.job)
    yield send
    for job in sent:
        stored_jobs.delete_job(store, job)


@pytest.fixture
def serve(store):
    """This function has one slot finish its next part, and returns the part's name."""
    rota = Rota("gpu")

    def serve():
        claim = rota.claim(store)
        parts.finish_part(store, claim, Outcome())
        return claim.part

    return serve


def test_a_stream_of_small_jobs_starves_no_other_project(send, serve):
    batch = send("a", 4)
    small = [send("b", 1) for _ in range(3)]
    served = [serve() for _ in range(10)]
    order = [part.job for part in served if part.step == "classify"]
    assert order == [batch, small[0], batch, small[1], batch, small[2], batch]
    # A job is closed at once.
    assert [part.step for part in served[1:3]] == ["classify", "drift"]


def test_large_jobs_take_stints_and_a_small_one_passes_them(send, serve):
    first, second = send("a", STINT + 1), send("b", STINT + 1)
    order = [serve().job for _ in range(2)]
    small = send("a", 1)
    order += [serve().job for _ in range(STINT + 1)]
    assert order == [first, first, small, small, *[first] * (STINT - 2), second]


def test_a_part_that_was_given_back_is_taken_before_later_ones(store, send, monkeypatch):
    monkeypatch.setattr(parts, "lease_ms", lambda store: 0)
    job = send("a", 4)
    claims = [parts.claim_next(store, job) for _ in range(3)]
    parts.release_part(store, claims[1], "it failed")
    claims += [parts.claim_next(store, job) for _ in range(2)]
    assert [claim.part.number for claim in claims] == [0, 1, 2, 1, 3]
    assert parts.claim_next(store, job) is None


@pytest.fixture(scope="module")
def trained():
    project = new_project(made_up(30))
    project.train(**QUICK)
    return project.name


@pytest.mark.slow
def test_one_text_behind_a_batch_of_50_000_waits_for_one_part(
    team, queued, jobs, store, trained, monkeypatch
):
    monkeypatch.setattr(broker, "listening", lambda settings: {"cpu", "gpu"})
    project = Project(trained, settings=queued)
    batch = project.submit("classify", ["an old pear"] * 50_000).id
    team.start_worker()

    def started():
        return re.findall(
            r"Starting part \d+ of the (\w+) step of job '(\w+)'", team.log.read_text()
        )

    try:
        wait_until(lambda: ("classify", batch) in started())
        with team.frozen():
            before, one = len(started()), project.submit("classify", ["a wren"]).id
        assert jobs.wait(one).classify.texts == 1
    finally:
        jobs.cancel(batch)
    since = started()[before:]
    # The worker may have chosen one part of the batch just as it was frozen.
    assert since[: since.index(("finish", one))].count(("classify", batch)) <= 1


@pytest.mark.slow
def test_with_no_broker_a_servers_small_job_passes_its_batch(store, settings, trained, monkeypatch):
    monkeypatch.setattr(feeding, "TEXTS_PER_PART", 1)
    verbs, background = Verbs(store, trained), Background(settings)
    rows = [Row(line, "an old pear") for line in range(12)]
    opened = [
        verbs.classify(some, ReadOptions(), None, resumable=False) for some in (rows, rows[:1])
    ]
    try:
        batch, one = map(background.take, opened)
        wait_until(lambda: stored_jobs.get_job(store, batch).state == "done")
    finally:
        background.close()
    ended = "MATCH (j:Job {state: 'done'}) WHERE j.id IN $ids RETURN j.id ORDER BY j.ended"
    assert [found[0] for found in store.read(ended, ids=[batch, one])] == [one, batch]

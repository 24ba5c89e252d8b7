"""A worker that is paused, hung or superseded harms nothing, and holds nobody up for long."""

import json
import os
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psutil
import pytest

from tests.corpus import QUICK, made_up, new_project, stored
from tests.snapshots import snapshot
from tests.team import wait_until
from textkin import Jobs, Project, Settings, TextkinError
from textkin_graphstore import projects
from textkin_graphstore.layout import open_store
from textkin_graphstore.work import jobs, parts
from textkin_schema.jobs import JobOptions, Outcome
from textkin_schema.progress import awaiting, report_progress
from textkin_workers import submission
from textkin_workers.runner import execution
from textkin_workers.runner.holding import holding
from textkin_workers.runner.ownership import has_ended, this_process

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs SIGSTOP")

#: This stops itself inside a transaction, with the locks of a text and of its project.
PAUSED = """
import os, signal, sys
from textkin import Settings
from textkin_graphstore.layout import open_store

def write(transaction):
    transaction.run(
        "MATCH (p:Project {name: $name}), (t:Text {project: $name, id: 'n0'}) "
        "SET p.tries = coalesce(p.tries, 0) + 1, t.id = t.id", name=sys.argv[1]
    ).consume()
    if sys.argv.pop() == "pause":
        os.kill(os.getpid(), signal.SIGSTOP)

open_store(Settings(lease_seconds=1)).transact(write)
"""
HUNG = """
import sys, threading
from textkin import Settings
from textkin_graphstore.layout import open_store
from textkin_graphstore.work import parts
from textkin_workers.runner import attempts, execution, logs

logs.log_to_stderr()
execution.step_function = lambda step: lambda *_: threading.Event().wait()
store = open_store(Settings(lease_seconds=1))
attempts.attempt(store, parts.claim_part(store, *parts.waiting_parts(store, sys.argv[1])))
"""


@contextmanager
def started_job(store):
    job = jobs.create_job(store, "taken-over", "train", JobOptions(), True, this_process())
    try:
        yield parts.seal_job(store, job, {}, None)[0]
    finally:
        jobs.delete_job(store, job)


def test_a_late_attempt_brings_back_no_text_and_no_label(store, monkeypatch):
    project, late = new_project(), []

    def taken_over(store, claim, run):
        late.append(claim)
        parts.release_part(store, claim, "it was paused")
        return execution.run_part(store, wait_until(lambda: parts.claim_part(store, claim.part)))

    with monkeypatch.context() as patch:
        patch.setattr(submission, "run_part", taken_over)
        patch.setattr(parts, "lease_ms", lambda store: 0)
        project.ingest(made_up(6))
    project.texts.delete("n0")
    project.texts.relabel("n1", labels="birds")
    before = stored(project)
    assert execution.run_part(store, next(c for c in late if c.part.step == "write")) == []
    assert stored(project) == before
    assert "n0" not in before
    assert before["n1"][1] == ["birds"]


def test_a_superseded_attempt_writes_nothing_in_any_step(store, monkeypatch, tmp_path):
    project, steps = new_project(made_up(3)), []

    def superseded_first(store, claim, run):
        parts.release_part(store, claim, "it was paused")
        successor = wait_until(lambda: parts.claim_part(store, claim.part))
        before = snapshot(store, project.name), jobs.get_job(store, claim.part.job)
        assert execution.run_part(store, claim) == []
        jobs.fail_job(store, claim.part.job, "too late", token=claim.token)
        assert (snapshot(store, project.name), jobs.get_job(store, claim.part.job)) == before
        steps.append(claim.part.step)
        return execution.run_part(store, successor)

    monkeypatch.setattr(submission, "run_part", superseded_first)
    monkeypatch.setattr(parts, "lease_ms", lambda store: 0)
    assert project.run(made_up(30), tmp_path / "out.csv", **QUICK).classify.texts == 30
    assert {"write", "fit", "classify", "finish"} <= set(steps)


def test_a_cancelled_jobs_part_writes_nothing(store, monkeypatch):
    project = new_project(made_up(3))
    before = stored(project)

    def cancelled_first(store, claim, run):
        Jobs().cancel(claim.part.job)
        return execution.run_part(store, claim)

    monkeypatch.setattr(submission, "run_part", cancelled_first)
    with pytest.raises(TextkinError, match="cancelled"):
        project.ingest(made_up(9))
    assert stored(project) == before


def test_a_holder_that_lost_its_hold_writes_nothing(store):
    name = new_project(made_up(3)).name
    with pytest.raises(TextkinError, match="others went on"), holding(store, name, "a change"):
        projects.create_labels(store, name, ["in time"])
        store.renew("MATCH (h:Hold {project: $name}) DELETE h", name=name)
        projects.create_labels(store, name, ["too late"])
    assert {"in time", "too late"} & set(projects.label_counts(store, name)) == {"in time"}


@pytest.mark.slow
def test_a_process_that_is_paused_in_a_transaction_loses_its_locks_and_repeats_it(store):
    project = new_project(made_up(3))
    with psutil.Popen([sys.executable, "-c", PAUSED, project.name, "pause"]) as paused:
        try:
            wait_until(lambda: paused.status() == psutil.STATUS_STOPPED)
            Project(project.name).texts.relabel("n0", labels="birds")
            assert project.ingest(made_up(5)[3:]).new == 2
        finally:
            paused.resume()
    assert paused.returncode == 0
    assert (
        store.read("MATCH (p:Project {name: $name}) RETURN p.tries", name=project.name)[0][0] == 1
    )


def test_a_write_that_outlasts_a_lease_is_given_more_time():
    store, tries = open_store(Settings(lease_seconds=1)), []

    def slow(transaction):
        tries.append(1)
        # The first try lasts until the server ends it.
        wait_until(lambda: transaction.run("RETURN 1").single() and len(tries) > 1)
        time.sleep(1.7)
        transaction.run("RETURN 1").consume()
        return 7

    assert store.transact(slow) == 7


def test_a_wait_for_the_jobs_lock_costs_no_lease(store):
    brief = open_store(Settings(lease_seconds=1))
    with started_job(store) as part, ThreadPoolExecutor(1) as pool:
        lock = "MATCH (j:Job {id: $job}) SET j.lock = true REMOVE j.lock"
        lease = "MATCH (:Job {id: $job})-[:HAS_PART]->(p {state: 'running'}) RETURN p.lease_until"

        def lease_until():
            return store.read(lease, job=part.job)[0][0]

        def hold_up_a_claim(transaction):
            transaction.run(lock, job=part.job).consume()
            claiming = pool.submit(parts.claim_part, brief, part)
            time.sleep(0.5)
            return claiming, transaction.run("RETURN timestamp()").single()[0]

        claiming, released = store.transact(hold_up_a_claim)
        claim, first = claiming.result(), lease_until()
        assert first >= released + 1000

        def hold_up_its_end(transaction):
            transaction.run(lock, job=part.job).consume()
            ending = pool.submit(execution.run_part, brief, claim, lambda *_: Outcome())
            wait_until(lambda: lease_until() > first)
            return ending

        assert store.transact(hold_up_its_end).result()


@pytest.mark.slow
def test_a_hung_step_gives_its_part_back_and_ends_its_process(store):
    with started_job(store) as part:
        ended = subprocess.run([sys.executable, "-c", HUNG, part.job], capture_output=True)
        assert (ended.returncode, b"hangs" in ended.stderr) == (1, True), ended.stderr
        assert wait_until(lambda: parts.claim_part(store, part))


@pytest.mark.slow
def test_computing_reporting_and_awaiting_a_server_are_no_hang(monkeypatch):
    def long(store, job, payload):
        with awaiting():
            time.sleep(1.5)
        for _ in range(15):
            report_progress("Working")
            time.sleep(0.1)
        until = time.monotonic() + 1.5
        while time.monotonic() < until:
            pass
        return Outcome(b"done")

    store, hangs = open_store(Settings(lease_seconds=1)), []
    monkeypatch.setattr(execution, "step_function", lambda step: long)
    with started_job(store) as part:
        outcome = execution.run_step(store, parts.claim_part(store, part), lambda: hangs.append(1))
    assert (outcome.result, hangs) == (b"done", [])


def test_a_step_of_the_clock_ends_no_owner(monkeypatch):
    owner, boot, created = this_process(), psutil.boot_time(), psutil.Process().create_time()
    monkeypatch.setattr(psutil, "boot_time", lambda: boot + 3600)
    monkeypatch.setattr(psutil.Process, "create_time", lambda self: created - 3600)
    assert this_process() == owner
    assert not has_ended(owner)
    machine, pid, started = json.loads(owner)
    assert has_ended(json.dumps([machine, pid, started - 100]))

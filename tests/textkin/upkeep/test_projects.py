"""Deleting a project, and keeping such work apart from jobs."""

import json
import logging
import os
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from types import SimpleNamespace

import pytest

from tests.corpus import made_up, stored
from tests.snapshots import snapshot, surviving
from textkin import InputError, Jobs, Project, Projects, TextkinError
from textkin.upkeep.deletion import wipe_project
from textkin_graphstore import members
from textkin_graphstore.server import faults
from textkin_graphstore.work import holds
from textkin_schema.jobs import TEXTS_PER_PART, JobOptions
from textkin_workers.runner.holding import ALL_JOBS, WRITING_JOBS, holding
from textkin_workers.runner.ownership import this_process
from textkin_workers.submission import new_job


@contextmanager
def once_it_waits(work, caplog):
    """Start `work` in a thread, and enter the block when it has said that it waits."""
    waits = threading.Event()
    handler = logging.Handler()
    handler.emit = lambda record: record.getMessage().startswith("Waiting") and waits.set()
    caplog.set_level(logging.INFO, "textkin")
    logging.getLogger("textkin").addHandler(handler)
    pool = ThreadPoolExecutor(1)
    try:
        future = pool.submit(work)
        future.add_done_callback(lambda _: waits.set())
        waits.wait()
        assert not future.done(), future.result()
        yield future
    finally:
        logging.getLogger("textkin").removeHandler(handler)
        pool.shutdown(wait=False)


def test_a_deletion_resumes_and_leaves_nothing_but_other_projects(
    trained, project, store, interrupted, monkeypatch
):
    monkeypatch.setattr(members, "NODES_PER_WRITE", 25)
    monkeypatch.setattr(members, "EDGES_PER_WRITE", 40)
    monkeypatch.setattr(members, "UIDS_PER_READ", 20)
    name, other = trained.name, project.name
    trained.classify()
    assert Jobs().list(name)
    before, theirs = snapshot(store, name), snapshot(store, other)

    with interrupted(12):
        Projects().delete(name)
    assert Projects().get(name).unfinished == "deletion"
    for use in (Project(name).status, lambda: Project(name).ingest(made_up(2))):
        with pytest.raises(InputError, match="partly deleted"):
            use()
    for number in range(8, 200, 3):
        with interrupted(number):
            Projects().delete(name)
        if not surviving(store, before):
            break
    assert number > 8
    assert surviving(store, before) == []
    assert Jobs().list(name) == []
    assert snapshot(store, other) == theirs
    assert Project(name).ingest(made_up(2)).new == 2


def test_nothing_is_destroyed_under_a_job(trained, store):
    name, before = trained.name, snapshot(store, trained.name)
    with new_job(store, name, "classify-stored", JobOptions(model=1)) as job:
        for change in (
            lambda: Projects().delete(name),
            lambda: trained.texts.delete("n0"),
            lambda: trained.labels.merge("fruit", into="tools"),
            lambda: trained.models.delete(1),
        ):
            with pytest.raises(TextkinError, match=f"jobs cancel {job.id}"):
                change()
        assert snapshot(store, name) == before
        trained.texts.relabel("n0", labels="tools")
    trained.texts.delete("n0")


def test_a_backup_waits_for_a_job_that_writes(project, store, tmp_path, caplog):
    with (
        new_job(store, project.name, "ingest", JobOptions()),
        once_it_waits(lambda: project.backup(tmp_path / "b"), caplog) as backup,
    ):
        project.texts.relabel("n29", labels="birds")
    assert backup.result().labelled == 19


def test_a_job_that_writes_waits_for_a_backup(trained, store, caplog):
    with holding(store, trained.name, "a backup", WRITING_JOBS):
        assert len(trained.classify(iter(["owl"]))) == 1
        with once_it_waits(lambda: trained.ingest(made_up(31)), caplog) as ingest:
            assert len(stored(trained)) == 30
    assert ingest.result().new == 1


def test_a_job_that_waited_for_a_deletion_does_not_bring_the_project_back(project, store, caplog):
    name = project.name
    with (
        holding(store, name, "a deletion", ALL_JOBS),
        once_it_waits(lambda: project.ingest(made_up(31)), caplog) as ingest,
    ):
        wipe_project(store, name)
    with pytest.raises(TextkinError, match="deleted or replaced"):
        ingest.result()
    assert snapshot(store, name) == {}


def test_a_hold_that_was_left_behind_stops_nobody(project, store):
    machine, _, started = json.loads(this_process())
    # An earlier process that had the id which this one has now.
    dead = json.dumps([machine, os.getpid(), started - 100])
    for owner, work in (
        (dead, lambda: project.ingest(made_up(32))),
        (this_process(), lambda: project.texts.delete("n30")),
    ):
        hold = holds.Hold("token", owner, "a backup", ["ingest"], 0)
        assert holds.take_hold(store, project.name, hold)
        work()
    assert len(stored(project)) == 31


def test_an_ingest_stops_between_parts_when_the_disk_is_nearly_full(project, monkeypatch):
    before, free = stored(project), iter([10**9, 10**9, 10**6, 10**6])
    records = [{"id": f"x{n}", "text": f"text {n}"} for n in range(TEXTS_PER_PART + 5)]
    with monkeypatch.context() as patch:
        usage = SimpleNamespace(disk_usage=lambda path: SimpleNamespace(free=next(free)))
        patch.setattr(faults, "shutil", usage)
        for _ in range(2):
            with pytest.raises(TextkinError, match="disk space left"):
                project.ingest(records)
    assert before.items() <= stored(project).items()
    assert project.ingest(records).new == 5

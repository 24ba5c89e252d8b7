"""A project of format 1 is brought up to date, and none of its labels is lost unasked."""

import pytest

from tests.corpus import made_up, new_project, stored, write_csv
from textkin import Jobs
from textkin_graphstore import layout
from textkin_graphstore.corpus import sources
from textkin_graphstore.work import jobs
from textkin_schema.jobs import JobOptions
from textkin_schema.records.ingest import IngestReport
from textkin_workers.submission import new_job

TO_FORMAT_1 = """
MATCH (p:Project {name: $name}) REMOVE p.last_source, p.changes
WITH p
CALL (p) { MATCH (n:Source|Rows|Change {project: p.name}) DETACH DELETE n }
MATCH (t:Text {project: p.name})
REMOVE t.sources, t.says
SET t.added_by = 'j1', t.changed_by = 'j1'
FOREACH (r IN [(t)-[r:LABELED]->() | r] | REMOVE r.source)
"""
RECORDS = made_up(12, labelled=6)


@pytest.fixture
def old(store):
    project = new_project(RECORDS)
    store.write(TO_FORMAT_1, name=project.name)
    return project


def test_a_migration_that_is_cut_short_can_be_run_again(old, store, monkeypatch):
    before, close_rows, calls = stored(old), sources.close_rows, iter([True, False])

    def dying(*arguments):
        if not next(calls):
            raise KeyboardInterrupt
        close_rows(*arguments)

    monkeypatch.setattr("textkin_graphstore.corpus.texts.PAGE", 5)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(sources, "close_rows", dying)
        layout.migrate_project(store, old.name, 1)
    assert [(one.rows, one.labelled) for one in old.status().sources] == [(5, 5)]
    for _ in range(2):
        layout.migrate_project(store, old.name, 1)
        assert [(s.number, s.rows, s.labelled) for s in old.status().sources] == [(1, 12, 6)]
    assert stored(old) == before


def test_an_earlier_label_yields_only_to_a_file_that_has_given_it(old, store, tmp_path):
    layout.migrate_project(store, old.name, 1)
    other = [one | {"label": "other"} for one in RECORDS]
    path = write_csv(tmp_path / "in.csv", [other[0], *RECORDS[1:]])
    report = old.ingest(path)
    assert (report.unchanged, report.labels_kept, report.source.number) == (12, 1, 2)
    assert [one.labelled for one in old.status().sources] == [1, 5]
    old.ingest(write_csv(path, [*other[:2], *RECORDS[2:]]))
    assert [stored(old)[name][1] for name in ("n0", "n1")] == [["fruit"], ["other"]]
    old.ingest(path, as_source=1)
    assert stored(old)["n0"][1] == ["other"]


def test_a_job_of_format_1_can_be_retried(old, store):
    part = b'[[2, "n11", null, ["late"], {}, 12], [3, "more", "one more owl", ["birds"], {}, 13]]'
    with new_job(store, old.name, "ingest", JobOptions()) as job:
        job.send("write", [part])
        job.start(IngestReport(read=2))
        jobs.cancel_job(store, job.id)
    layout.migrate_project(store, old.name, 1)
    report = Jobs().retry(job.id).result.ingest
    assert (report.new, report.updated) == (1, 1)
    assert [stored(old)[name][1] for name in ("n11", "more")] == [["late"], ["birds"]]
    assert [(one.number, one.labelled) for one in old.status().sources] == [(1, 8)]

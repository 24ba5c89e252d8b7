"""A run is one stored job, which its caller takes through one verb at a time."""

import io
import secrets
import sys

from tests.corpus import QUICK, made_up
from textkin import Jobs, Project
from textkin.client.placing.arrival import Visitor
from textkin.client.requests import TrainRequest
from textkin.client.verbs import Verbs
from textkin.files.table import open_reader
from textkin_schema.jobs import TEXTS_PER_PART
from textkin_schema.options.abstain import NO_ABSTAINING


def test_each_verb_of_a_run_does_its_own_work_and_no_more(store):
    name, records, training = secrets.token_hex(6), made_up(), TrainRequest.of(QUICK)
    with (
        open_reader(records) as reader,
        Verbs(store, name).run(
            Visitor(store, reader, training.reading).into(name), training, NO_ABSTAINING, sync=False
        ) as job,
    ):
        project = Project(name)
        assert project.status().texts == 0
        job.complete("ingest")
        assert (project.status().texts, project.models.list()) == (len(records), [])
        job.complete("train")
        assert len(project.models.list()) == 1
        assert (job.stored().step, job.stored().parts_done) == ("classify", 0)
        job.complete("classify")
        assert [answer.text for answer in job.predictions()] == [r["text"] for r in records]
        assert job.collect().classify.texts == len(records)
    assert [(found.kind, found.state) for found in Jobs().list(name)] == [("run", "done")]


def test_a_pipe_gets_the_first_rows_before_the_last_are_classified(plain, monkeypatch):
    class Pipe(io.BytesIO):
        def write(self, data):
            if b"first of all" in data:
                done_by_then.append(Jobs().list(plain.name, limit=1)[0].parts_done)
            return super().write(data)

    done_by_then = []
    monkeypatch.setattr(sys, "stdout", io.TextIOWrapper(Pipe()))
    report = plain.classify_to("-", ["first of all", *["an old pear"] * TEXTS_PER_PART])
    assert (done_by_then, report.texts) == ([1], TEXTS_PER_PART + 1)

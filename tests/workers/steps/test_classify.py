"""A large batch runs its parts side by side, and gets the answers that small ones do."""

import subprocess
import sys
from itertools import cycle, islice

import pytest

from tests.corpus import QUICK, made_up, new_project, read_csv
from textkin import Jobs
from textkin_workers.steps import classify

TEXTS = [record["text"] for record in made_up(70, seed=2)]


@pytest.fixture(scope="module")
def project():
    project = new_project(made_up(60))
    project.train(**QUICK)
    project.train(method="fast", **QUICK)
    return project


@pytest.mark.parametrize(("model", "parts"), [(1, 12), (2, 1)])
def test_it_resumes_and_keeps_its_order(project, model, parts, monkeypatch, tmp_path):
    source, out = tmp_path / "many.csv", tmp_path / "out.csv"
    source.write_text("\n".join(["text", *islice(cycle(TEXTS), 12_000)]))
    calls, real = [], classify.classify

    def interrupted_once(store, job, payload):
        calls.append(job.parts)
        if len(calls) == min(7, parts):
            raise KeyboardInterrupt
        return real(store, job, payload)

    monkeypatch.setattr(classify, "classify", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        project.classify_to(out, source, model=model)
    (job,) = Jobs().list(project.name, limit=1)
    report = project.classify_to(out, source, model=model)
    # The other lane may have been cut short in a part, too.
    assert set(calls) == {parts} and parts + 1 <= len(calls) <= parts + 2
    assert (Jobs().get(job.id).state, report.texts) == ("done", 12_000)
    assert 1800 < report.drift.compared < 2200
    alone = [answer.labels[0] for answer in project.classify(TEXTS, model=model)]
    assert [row["predicted_label"] for row in read_csv(out)] == list(islice(cycle(alone), 12_000))


@pytest.mark.slow
def test_a_stored_model_answers_on_a_cpu_without_torch(project, monkeypatch):
    monkeypatch.setenv("TEXTKIN_DEVICE", "cpu")
    script = f"""
import sys, textkin
for model in (1, 2):
    textkin.Project({project.name!r}).classify(iter(["an old pear"]), model=model)
print(*sys.modules)
"""
    loaded = subprocess.check_output([sys.executable, "-c", script], text=True).split()
    assert not {"torch", "sklearn"}.intersection(loaded)

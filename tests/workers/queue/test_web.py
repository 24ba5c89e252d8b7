"""The server's jobs, with a real broker and a real worker."""

from tests.corpus import QUICK, made_up, new_project
from tests.team import wait_until
from tests.textkin.web.client import Api, running
from textkin.web.app import create_app


def test_the_pages_jobs_say_that_no_worker_listens_and_run_when_one_does(team, queued, jobs):
    base = f"/api/projects/{new_project(made_up(45, 9)).name}"
    with running(create_app(queued)) as address, Api(address) as api:
        training = api.post(f"{base}/train", json=QUICK | {"classify": True})
        job = f"/api/jobs/{training.json()['id']}"
        assert "No worker is listening for gpu" in wait_until(lambda: api.read(job)["obstacle"])

        team.start_worker("worker", "--slots", "1")
        assert api.finish(training)["classify"]["texts"] == 45
        assert api.read(job)["obstacle"] is None
        assert api.read(base)["classified"]
        drawing = api.post(f"{base}/map")
        api.finish(drawing)
        assert len(api.read(f"{base}/map")["points"]) > 40
    ran = [jobs.get(started.json()["id"]) for started in (training, drawing)]
    assert [(one.kind, one.local) for one in ran] == [("run-stored", False), ("map", False)]

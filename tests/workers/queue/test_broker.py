"""These tests have a real broker, and no worker."""

import pytest
import redis

from tests.corpus import made_up, write_csv
from tests.team import free_port
from textkin import InputError, Project, Settings, TextkinError
from textkin_graphstore.layout import open_store
from textkin_workers.queue import sweeper


@pytest.mark.slow
def test_with_no_worker_a_detached_job_says_so_and_waits(team, queued, jobs):
    write_csv(team.folder / "waiting.csv", made_up(5))
    ended = team.command("ingest", "waiting.csv", "--project", "waiting", "--detach")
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

"""These tests have a real broker, and no worker."""

import subprocess

import pytest
import redis

from tests.corpus import made_up, write_csv
from tests.team import free_port
from textkin import InputError, Project, Settings, TextkinError
from textkin_graphstore.layout import open_store
from textkin_workers.queue import broker, sweeper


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


@pytest.mark.slow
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


@pytest.mark.slow
def test_the_tls_options_of_a_broker_url_are_taken_in_any_spelling(require, tmp_path):
    require("redis-server")
    require("openssl")
    key, certificate, port = tmp_path / "key.pem", tmp_path / "certificate.pem", free_port()
    request = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:P-256 -subj /CN=test"
    named = ["-addext", "subjectAltName=IP:127.0.0.1", "-keyout", key, "-out", certificate]
    subprocess.run([*request.split(), *named], check=True, capture_output=True)
    command = f"redis-server --bind 127.0.0.1 --port 0 --tls-port {port} --tls-auth-clients no"
    files = ["--tls-cert-file", certificate, "--tls-key-file", key]

    def check(options):
        broker.check(Settings(broker_url=f"rediss://127.0.0.1:{port}/0?{options}"))

    with subprocess.Popen([*command.split(), *files], cwd=tmp_path, stdout=subprocess.PIPE) as tls:
        try:
            assert any(b"Ready to accept" in line for line in tls.stdout)
            for spelling in ("REQUIRED", "CERT_REQUIRED", "required"):
                check(f"ssl_cert_reqs={spelling}&ssl_ca_certs={certificate}")
                with pytest.raises(TextkinError, match="certificate verify failed"):
                    check(f"ssl_cert_reqs={spelling}")
            check("ssl_cert_reqs=None")
        finally:
            tls.kill()


@pytest.mark.parametrize(
    "url",
    [
        "redis://:s3/cret@localhost",
        "amqp://:s3cret@localhost",
        "redis://host?password=s3cret",
        "rediss://:s3cret@localhost?ssl_cert_reqs=s3",
        "rediss://localhost?ssl_pasword=s3cret",
    ],
)
def test_a_malformed_broker_url_is_not_repeated(monkeypatch, url):
    monkeypatch.setenv("TEXTKIN_BROKER_URL", url)
    with pytest.raises(InputError, match="TEXTKIN_BROKER_URL") as raised:
        Project()
    assert "s3" not in str(raised.value)

"""docker-compose.yml, checked by Compose and then acted out with plain processes."""

import os
import socket
import subprocess
import sys
from pathlib import Path

import pytest
import yaml

from tests.corpus import new_project, stored
from tests.team import Team, free_port, wait_until
from tests.textkin.web.client import Api
from textkin import Jobs, Project, Settings
from textkin_graphstore.server import launcher
from textkin_workers.queue import broker

TOKEN = "a-token-of-the-team"
ROOT = Path(__file__).parents[3]


@pytest.fixture
def compose(require, tmp_path):
    require("docker-compose")
    # In place of a developer's own .env.
    (empty := tmp_path / "empty.env").touch()

    def config(**variables):
        command = ["docker-compose", "--env-file", empty, "--profile", "gpu", "config"]
        environment = {"PATH": os.environ["PATH"], **variables}
        return subprocess.run(command, cwd=ROOT, env=environment, capture_output=True, text=True)

    return config


def is_open(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def test_there_is_no_default_password(compose):
    secrets = {"NEO4J_PASSWORD", "REDIS_PASSWORD", "TEXTKIN_TOKEN"}
    for missing in secrets:
        refused = compose(**dict.fromkeys(secrets - {missing}, "a-password"))
        assert refused.returncode
        assert missing in refused.stderr


def test_the_tokens_of_outside_services_reach_all_that_call_them(compose):
    tokens = {"HF_TOKEN": "for-the-hub", "TEXTKIN_TAGME_TOKEN": "for-tagme"}
    checked = compose(NEO4J_PASSWORD="a", REDIS_PASSWORD="b", TEXTKIN_TOKEN=TOKEN, **tokens)
    services = yaml.safe_load(checked.stdout)["services"]
    for name in ("worker", "worker-gpu", "web"):
        assert tokens.items() <= services[name]["environment"].items()


@pytest.mark.slow
def test_the_services_work_as_plain_processes(compose, require, settings, store, tmp_path):
    require("redis-server")
    login, team = launcher.credentials(settings), Team(tmp_path, {})
    password = login.password.get_secret_value()
    checked = compose(NEO4J_PASSWORD=password, REDIS_PASSWORD=team.password, TEXTKIN_TOKEN=TOKEN)
    assert checked.returncode == 0, checked.stderr
    services = yaml.safe_load(checked.stdout)["services"]
    assert set(services) == {"neo4j", "redis", "web", "worker", "worker-gpu"}
    for service in services.values():
        assert service["healthcheck"]["test"]
        assert all("127.0.0.1" in str(port) for port in service.get("ports", []))

    # The test's own Neo4j stands in for the image, and knows every setting that the file makes.
    variables = services["neo4j"]["environment"]
    assert variables.pop("NEO4J_AUTH") == f"{login.user}/{password}"
    names = {name[6:].replace("_", ".").replace("..", "_") for name in variables}
    assert names <= {record["name"] for record in store.read("SHOW SETTINGS YIELD name")}

    worker, web = services["worker"], services["web"]
    team.environment = {**os.environ, "TEXTKIN_HOME": str(tmp_path / "no shared disk")} | {
        name: value.replace("bolt://neo4j:7687", login.uri).replace(
            "redis:6379", f"127.0.0.1:{team.port}"
        )
        for name, value in web["environment"].items()
        if value is not None
    }
    assert web["environment"] == worker["environment"] | {"TEXTKIN_TOKEN": TOKEN}
    port = str(free_port())

    def here(command):
        return [word.replace("8790", port).replace("0.0.0.0", "127.0.0.1") for word in command]

    def serving():
        command = [sys.executable, *here(web["healthcheck"]["test"][2:])]
        return not subprocess.run(command, capture_output=True).returncode

    def healthy():
        command = [sys.executable, "-m", *worker["healthcheck"]["test"][1:]]
        return not subprocess.run(command, env=team.environment, capture_output=True).returncode

    try:
        team.start_redis(services["redis"]["command"])
        team.start_worker(*worker["command"])
        team.start_worker(*here(web["command"]))
        # Each health check starts Python, so cheaper checks do the waiting.
        wait_until(lambda: broker.listening(Settings(broker_url=team.url)))
        wait_until(healthy)
        name = new_project(["first"]).name
        Project(name, settings=Settings(broker_url=team.url)).ingest(
            [{"id": "2", "text": "second"}]
        )
        assert stored(Project(name))["2"] == ("second", [])

        wait_until(lambda: is_open(int(port)))
        wait_until(serving)
        with Api(f"http://127.0.0.1:{port}", TOKEN) as api:
            assert api.get("/ready").status_code == 200
            third = {"texts": [{"id": "3", "text": "third"}]}
            job = api.post(f"/api/projects/{name}/texts", json=third)
            assert api.finish(job)["ingest"]["new"] == 1
        assert not Jobs().get(job.json()["id"]).local
        team.kill_workers()
        assert not (healthy() or serving())
    finally:
        team.close()
    assert password not in team.log.read_text()
    assert not (tmp_path / "no shared disk").exists()

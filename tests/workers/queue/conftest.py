import secrets

import pytest

from tests.team import Team
from textkin import Jobs, Project, Settings

# A long lease keeps a slow machine's workers from being taken for dead. Tests that kill a worker
# end its leases themselves. The memory leaves room for a process to stay warm between trainings.
WORKER_ENVIRONMENT = {"TEXTKIN_LEASE_SECONDS": "12", "TEXTKIN_MEMORY_GB": "8"}


@pytest.fixture(scope="module")
def team(tmp_path_factory, store, require):
    """The team has a Redis, and no worker yet."""
    require("redis-server")
    team = Team(tmp_path_factory.mktemp("team"), WORKER_ENVIRONMENT)
    team.start_redis()
    yield team
    team.close()
    if team.log.exists():
        log = team.log.read_text()
        print(log)  # noqa: T201
        assert team.password not in log


@pytest.fixture(scope="module")
def queued(team):
    """A caller with these settings submits to the team, and sweeps each second while it waits."""
    return Settings(broker_url=team.url, lease_seconds=2)


@pytest.fixture(scope="module")
def jobs(queued):
    return Jobs(settings=queued)


@pytest.fixture
def remote(queued):
    """This function makes new projects whose work goes to the team."""
    return lambda: Project(f"team-{secrets.token_hex(4)}", settings=queued)

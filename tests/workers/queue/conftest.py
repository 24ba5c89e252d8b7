import secrets

import pytest

from tests.team import Team
from textkin import Jobs, Project, Settings

LEASE_SECONDS = 6


@pytest.fixture(scope="module")
def team(tmp_path_factory, store, require):
    """Redis, with no worker yet."""
    require("redis-server")
    team = Team(tmp_path_factory.mktemp("team"), {"TEXTKIN_LEASE_SECONDS": str(LEASE_SECONDS)})
    team.start_redis()
    yield team
    team.close()
    if team.log.exists():
        log = team.log.read_text()
        print(log)  # noqa: T201
        assert team.password not in log


@pytest.fixture(scope="module")
def queued(team):
    """The settings of a caller that submits to the team."""
    return Settings(broker_url=team.url, lease_seconds=LEASE_SECONDS)


@pytest.fixture(scope="module")
def jobs(queued):
    return Jobs(settings=queued)


@pytest.fixture
def remote(queued):
    """Makes new projects whose work goes to the team."""
    return lambda: Project(f"team-{secrets.token_hex(4)}", settings=queued)

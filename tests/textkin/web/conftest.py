import pytest

from tests.corpus import THOROUGH, made_up, new_project
from tests.models.pathwalk.walks import quick
from tests.textkin.web.client import Api, running
from textkin.web.app import create_app


@pytest.fixture(scope="session")
def app(settings, store):
    return create_app(settings)


@pytest.fixture(scope="session")
def address(app):
    with running(app) as address:
        yield address


@pytest.fixture(scope="session")
def api(address):
    with Api(address) as api:
        yield api


def _trained(api, records, training):
    project = new_project(records)
    body = training | {"evaluate": True, "classify": True}
    api.finish(api.post(f"/api/projects/{project.name}/train", json=body))
    return project


@pytest.fixture(scope="session")
def trained(api):
    """This project is cross-validated and classified. Tests leave its texts and labels alone."""
    return _trained(api, made_up(), THOROUGH)


@pytest.fixture(scope="session")
def walked(api):
    """This project is like `trained`, but its method is PathWalk."""
    return _trained(api, made_up(90, 60), quick())

"""No request that the OpenAPI description suggests, or that breaks it, gets a 500."""

import zlib
from collections import Counter
from contextlib import suppress

import hypothesis
import pytest
import schemathesis
import torch
from schemathesis.checks import not_a_server_error
from schemathesis.specs.openapi.checks import response_schema_conformance

from tests.corpus import QUICK, made_up, new_project
from tests.team import Team
from tests.textkin.web.client import Api, running
from textkin import InputError, Jobs, Settings
from textkin.web.access import server_token
from textkin.web.app import create_app

pytestmark = pytest.mark.slow

EXAMPLES_PER_ROUTE = 5


@pytest.fixture(scope="module")
def queued(tmp_path_factory, store, require):
    """A server whose broker has no workers, so that no made-up training is ever run."""
    require("redis-server")
    team = Team(tmp_path_factory.mktemp("fuzz"), {})
    team.start_redis()
    try:
        with running(create_app(Settings(broker_url=team.url))) as address:
            yield address
    finally:
        team.close()


@pytest.fixture(scope="module")
def own(queued):
    """A project and a job for the requests to fall on, in place of other tests'."""
    project = new_project(made_up(30))
    project.train(**QUICK)
    with Api(queued) as api:
        job = api.post(f"/api/projects/{project.name}/audit", json={}).json()
    assert job["state"] == "queued"
    Jobs().cancel(job["id"])
    return {"project": project.name, "job": job["id"]}


def signed():
    return {"Authorization": f"Bearer {server_token(Settings())}"}


def send(case, own):
    deletes_project = case.operation.label == "DELETE /api/projects/{project}"
    stray = deletes_project or zlib.crc32(f"{case.query}{case.body}".encode()) % 8 == 0
    for name, drawn in (case.path_parameters or {}).items():
        if name in own:
            case.path_parameters[name] = own[name] + (f"-{drawn}" if stray else "")
        elif not stray and case.method != "DELETE":
            # The project has a model and a source of this number.
            case.path_parameters[name] = 1
    if case.operation.label == "GET /api/jobs":
        case.query = {"project": own["project"], **(case.query or {})}
    response = case.call(timeout=120, headers=signed())
    if response.status_code == 202:
        with suppress(InputError):
            Jobs().cancel(response.json()["id"])
    case.validate_response(response, checks=[not_a_server_error, response_schema_conformance])
    return response.status_code


def test_no_request_meets_a_server_error(queued, own):
    # Training has turned this on, and Hypothesis then refuses to draw floats.
    torch.set_flush_denormal(False)
    description, statuses = (
        schemathesis.openapi.from_url(f"{queued}openapi.json", headers=signed()),
        Counter(),
    )

    @hypothesis.seed(0)
    @hypothesis.settings(
        max_examples=EXAMPLES_PER_ROUTE,
        suppress_health_check=list(hypothesis.HealthCheck),
        phases=[hypothesis.Phase.generate],
    )
    @hypothesis.given(data=hypothesis.strategies.data())
    def fuzz(cases, data):
        statuses[send(data.draw(cases), own)] += 1

    for found in description.get_all_operations():
        operation = found.ok()
        fuzz(operation.as_strategy(schemathesis.GenerationMode.POSITIVE))
        if operation.body or operation.query:
            fuzz(operation.as_strategy(schemathesis.GenerationMode.NEGATIVE))
    # Otherwise the requests would not have got past the first check.
    assert {200, 202, 204, 400, 404, 422} <= statuses.keys()

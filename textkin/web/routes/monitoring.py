"""The routes for health, readiness and metrics."""

import anyio
from fastapi import APIRouter, Response

from textkin.web.guard import OPEN_TO_ALL
from textkin.web.service import Served
from textkin_schema.errors import TextkinError

# The store would go on trying for longer than any probe waits.
_READY_SECONDS = 10

router = APIRouter(tags=["Monitoring"])


@router.get(OPEN_TO_ALL)
async def health() -> dict[str, str]:
    """The process is alive. It is the one route that needs no token."""
    return {"status": "ok"}


@router.get("/ready")
async def ready(service: Served) -> dict[str, str]:
    """Neo4j answers and has its indexes, and so does the broker if there is one."""
    with anyio.move_on_after(_READY_SECONDS):
        await anyio.to_thread.run_sync(service.host.check_ready, abandon_on_cancel=True)
        return {"status": "ok"}
    raise TextkinError(f"Neo4j or the broker did not answer within {_READY_SECONDS} seconds.")


@router.get("/metrics", response_class=Response)
def metrics(service: Served) -> Response:
    """In Prometheus's text format."""
    return service.metrics.response()

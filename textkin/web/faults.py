"""Turns each expected fault into a status and `{"detail": cause}`."""

import re
import sys
import tempfile
from collections.abc import Awaitable, Callable, Coroutine, Mapping
from functools import cache
from pathlib import Path
from typing import Any

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from pydantic import BaseModel
from pydantic_core import from_json

from textkin_schema.errors import BusyError, InputError, StaleError, TextkinError
from textkin_schema.settings import Settings

_FAULTS_NAMED = 5
_LONGEST_DETAIL = 2000


class Fault(BaseModel):
    """Every error response has this body."""

    #: The detail gives the cause and the remedy.
    detail: str


RESPONSES: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Fault, "description": "The request cannot be carried out as it is."},
    503: {"model": Fault, "description": "Neo4j, the broker or a download is out of reach."},
}


def refusal(status: int, detail: str, headers: Mapping[str, str] | None = None) -> Response:
    printable = detail[:_LONGEST_DETAIL].encode(errors="backslashreplace").decode()
    return JSONResponse({"detail": printable}, status, headers)


def without_paths(message: str, settings: Settings) -> str:
    """Hide the server's folders in a message that was written for its terminal."""
    return _folders(settings.home, settings.cache).sub("…/", message)


def explain_faults(app: FastAPI, settings: Settings) -> None:
    def answering(status: int) -> Callable[[Request, Exception], Awaitable[Response]]:
        async def answer(request: Request, error: Exception) -> Response:
            return refusal(status, without_paths(str(error), settings))

        return answer

    statuses = {InputError: 400, BusyError: 409, StaleError: 409, TextkinError: 503}
    for kind, status in statuses.items():
        app.add_exception_handler(kind, answering(status))
    app.add_exception_handler(RequestValidationError, _invalid)
    app.add_exception_handler(Exception, _unforeseen)


class StrictRoute(APIRoute):
    """Refuses JSON that Python would accept and the store could not hold."""

    def get_route_handler(self) -> Callable[[Request], Coroutine[Any, Any, Response]]:
        handle = super().get_route_handler()

        async def strictly(request: Request) -> Response:
            return await handle(_StrictRequest(request.scope, request.receive))

        return strictly


class _StrictRequest(Request):
    async def body(self) -> bytes:
        """Refuse a body that is not JSON, which would otherwise get an upload's larger limit."""
        is_json = self.headers.get("content-type", "").lower().startswith("application/json")
        announced = self.headers.get("content-length", "0") != "0"
        if not is_json and (announced or "transfer-encoding" in self.headers):
            raise HTTPException(415, "Send JSON, with `Content-Type: application/json`.")
        return await super().body()

    async def json(self) -> Any:
        try:
            # Unlike the standard parser, this one refuses half a surrogate pair and bounds depth.
            return from_json(await self.body(), allow_inf_nan=False)
        except ValueError as error:
            raise HTTPException(400, f"The body is not valid JSON: {error}.") from None


async def _invalid(request: Request, error: Exception) -> Response:
    assert isinstance(error, RequestValidationError)
    faults = (
        f"{'.'.join(map(str, fault['loc'][1:] or fault['loc']))}: {fault['msg']}"
        for fault in error.errors()[:_FAULTS_NAMED]
    )
    return refusal(422, f"{'; '.join(faults)}.")


async def _unforeseen(request: Request, error: Exception) -> Response:
    return refusal(500, "textkin has met a fault of its own. The server's log has the details.")


@cache
def _folders(*own: Path) -> re.Pattern[str]:
    roots = {*own, Path(tempfile.gettempdir()), Path.home(), Path.cwd(), Path(sys.prefix)}
    spelt = {str(form) for root in roots for form in (root, root.resolve()) if form.name}
    choice = "|".join(map(re.escape, sorted(spelt, key=len, reverse=True)))
    return re.compile(rf"(?<![\w/])(?:{choice})(?!\w)(?:[\\/][^\\/\s]+(?=[\\/]))*[\\/]?")

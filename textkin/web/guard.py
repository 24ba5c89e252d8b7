"""Stands before every route: who may ask, from where, and how much they may send."""

import base64
import ipaddress
import secrets
from contextlib import suppress
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from textkin.web.faults import refusal

MAX_JSON_BYTES = 8 * 2**20
OPEN_TO_ALL = "/health"
#: Nothing but our own files runs or loads, and no script can turn a string into markup.
POLICY = (
    "default-src 'self'; img-src 'self' data:; object-src 'none'; base-uri 'none'; "
    "form-action 'none'; frame-ancestors 'none'; require-trusted-types-for 'script'"
)
_HEADERS = {
    "Content-Security-Policy": POLICY,
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "X-Content-Type-Options": "nosniff",
    "Cache-Control": "no-cache",
}


def is_loopback(host: str) -> bool:
    with suppress(ValueError):
        return ipaddress.ip_address(host).is_loopback
    return host.lower() == "localhost"


class Guard:
    """Middleware that checks the caller, limits the request's size and adds security headers.

    With a token, any Host is served, since a site that has rebound its name lacks the token.
    """

    def __init__(self, app: ASGIApp, token: str | None = None, upload_bytes: int = 0) -> None:
        self._app, self._token, self._upload_bytes = app, token, upload_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http":
            return await self._app(scope, receive, send)

        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                for name, value in _HEADERS.items():
                    MutableHeaders(scope=message).setdefault(name, value)
            await send(message)

        headers = Headers(scope=scope)
        try:
            self._check_caller(scope, headers)
            receive = self._limited(headers, receive)
        except HTTPException as fault:
            answer = refusal(fault.status_code, fault.detail, fault.headers)
            return await answer(scope, receive, send_with_headers)
        if scope["path"].startswith("/api/projects/"):
            # A project's name may hold a slash, so it is decoded only after routing.
            scope["path"] = scope["raw_path"].decode("latin-1")
        await self._app(scope, receive, send_with_headers)

    def _check_caller(self, scope: Scope, headers: Headers) -> None:
        host = headers.get("host", "")
        if self._token is None and not is_loopback(_name_in(host)):
            raise HTTPException(
                403, "This server answers only as localhost. For another name, set TEXTKIN_TOKEN."
            )
        origin = headers.get("origin")
        foreign = origin is not None and origin.partition("://")[2].lower() != host.lower()
        # A link from elsewhere may open the pages, and nothing more.
        opens_pages = scope["path"] == "/" and headers.get("sec-fetch-mode") == "navigate"
        from_here = headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        if foreign or not (from_here or opens_pages):
            raise HTTPException(403, "Pages of another site may not call this server.")
        if self._token is None or scope["path"] == OPEN_TO_ALL:
            return
        if not secrets.compare_digest(_token_in(headers), self._token.encode()):
            raise HTTPException(
                401,
                "Send the server's token as `Authorization: Bearer TOKEN`, or as the password.",
                {"WWW-Authenticate": 'Basic realm="textkin", charset="UTF-8"'},
            )

    def _limited(self, headers: Headers, receive: Receive) -> Receive:
        is_file = headers.get("content-type", "").lower().startswith("multipart/form-data")
        left = most = self._upload_bytes if is_file else MAX_JSON_BYTES
        remedy = "TEXTKIN_UPLOAD_MB raises that." if is_file else "Send it in parts, or as a file."
        too_large = HTTPException(413, f"The request is over {most / 2**20:g} MB. {remedy}")
        announced = headers.get("content-length", "")
        if announced.isdecimal() and float(announced) > most:
            raise too_large

        async def counting() -> Message:
            nonlocal left
            message = await receive()
            left -= len(message.get("body", b""))
            if left < 0:
                raise too_large
            return message

        return counting


def _name_in(host: str) -> str:
    with suppress(ValueError):
        return "" if "@" in host else urlsplit(f"//{host}").hostname or ""
    return ""


def _token_in(headers: Headers) -> bytes:
    """Read the bearer token, or the password that a browser sends under any user name."""
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return base64.b64decode(given).partition(b":")[2]
    return given.strip().encode("latin-1") if scheme.lower() == "bearer" else b""

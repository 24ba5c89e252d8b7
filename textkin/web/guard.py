"""Stands before every route: who may ask, from where, and how much they may send."""

import base64
import ipaddress
import secrets
from contextlib import suppress
from urllib.parse import parse_qs, urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import HTMLResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from textkin.web.faults import refusal

MAX_JSON_BYTES = 8 * 2**20
OPEN_TO_ALL = "/health"
#: A form posts the token here, and gets a page that signs its browser in.
SIGN_IN = "/sign-in"
_MAX_FORM_BYTES = 2**12
# A browser keeps a password that has worked, and sends it to that port alone. It would send a
# cookie to every port of the host, and so to other people's servers.
_WELCOME = """\
<!doctype html>
<title>textkin</title>
<script nonce="{nonce}">
const request = new XMLHttpRequest();
request.open("GET", "/", true, "textkin", "{password}");
request.onloadend = () => location.replace("/");
request.send();
</script>
"""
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

    Only a server that has a token may take `any_host`, since a site can rebind its name to ours.
    """

    def __init__(
        self, app: ASGIApp, token: str | None = None, any_host: bool = False, upload_bytes: int = 0
    ) -> None:
        self._app, self._token, self._upload_bytes = app, token, upload_bytes
        self._any_host = any_host
        # Another server may get this port later, so a browser is given no lasting secret.
        self._session = secrets.token_hex()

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
            self._check_host(headers)
            if self._token and (scope["method"], scope["path"]) == ("POST", SIGN_IN):
                welcome = await self._sign_in(Request(scope, receive), self._token)
                return await welcome(scope, receive, send_with_headers)
            self._check_caller(scope, headers)
            receive = self._limited(headers, receive)
        except HTTPException as fault:
            answer = refusal(fault.status_code, fault.detail, fault.headers)
            return await answer(scope, receive, send_with_headers)
        if scope["path"].startswith("/api/projects/"):
            # A project's name may hold a slash, so it is decoded only after routing.
            scope["path"] = scope["raw_path"].decode("latin-1")
        await self._app(scope, receive, send_with_headers)

    def _check_host(self, headers: Headers) -> None:
        if not (self._any_host or is_loopback(_name_in(headers.get("host", "")))):
            raise HTTPException(
                403, "This server answers only as localhost. For another name, set TEXTKIN_TOKEN."
            )

    async def _sign_in(self, request: Request, token: str) -> Response:
        """Take the token from a form of any origin, since ours lies in a local file."""
        form = b""
        async for piece in request.stream():
            if len(form := form + piece) > _MAX_FORM_BYTES:
                break
        given = parse_qs(form.decode("latin-1")).get("token", [""])[0]
        if not secrets.compare_digest(given.encode(), token.encode()):
            raise HTTPException(403, "That is not this server's token.")
        nonce = secrets.token_hex()
        policy = f"{POLICY}; script-src 'nonce-{nonce}'"
        return HTMLResponse(
            _WELCOME.format(nonce=nonce, password=self._session),
            headers={"Content-Security-Policy": policy, "Cache-Control": "no-store"},
        )

    def _check_caller(self, scope: Scope, headers: Headers) -> None:
        host, origin = headers.get("host", ""), headers.get("origin")
        foreign = origin is not None and origin.partition("://")[2].lower() != host.lower()
        # A link from elsewhere may open the pages, and nothing more.
        opens_pages = scope["path"] == "/" and headers.get("sec-fetch-mode") == "navigate"
        from_here = headers.get("sec-fetch-site", "none") in ("same-origin", "none")
        if foreign or not (from_here or opens_pages):
            raise HTTPException(403, "Pages of another site may not call this server.")
        if self._token is None or scope["path"] == OPEN_TO_ALL:
            return
        given, known = _token_in(headers), (self._token, self._session)
        if not any(secrets.compare_digest(given, secret.encode()) for secret in known):
            raise HTTPException(
                401,
                "Send the server's token as `Authorization: Bearer TOKEN`, or as the password. "
                "`textkin serve --print-token` shows it.",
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

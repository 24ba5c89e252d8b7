"""Listens on an address, and runs an app there until the process is told to end."""

import socket
from contextlib import suppress

import uvicorn
from starlette.types import ASGIApp

from textkin_schema.errors import InputError

_PARTING_SECONDS = 10


def listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family, backlog=2048)
    except (OSError, TypeError, UnicodeError) as error:
        raise InputError(
            f"Cannot listen on port {port} of {host!r}: {error}. Choose another --port or --host."
        ) from None
    # asyncio sets this only on sockets of its own making. Without it, an answer can wait 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}/" if ":" in host else f"http://{host}:{port}/"


def run(app: ASGIApp, listener: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        log_level="warning",
        # A request's address can hold what someone searched for.
        access_log=False,
        server_header=False,
        ws="none",
        timeout_graceful_shutdown=_PARTING_SECONDS,
    )
    # Ctrl-C is how a server is meant to end.
    with suppress(KeyboardInterrupt):
        uvicorn.Server(config).run([listener])

"""Starts the managed server on request, and waits until it answers."""

from collections.abc import Iterator
from contextlib import contextmanager

from textkin_graphstore.server import launcher
from textkin_graphstore.server.folder import ServerFolder
from textkin_schema.records.server import Credentials, ServerStatus
from textkin_schema.settings import Settings


def start(settings: Settings, cut_log: bool = False) -> ServerStatus:
    """Start the server unless it is running, and wait until it answers a query."""
    launcher.require_managed(settings, "start")
    launcher.launch(settings, cut_log)
    # The driver is slow to import, so it is left until the JVM is on its way.
    from textkin_graphstore.connection import connect

    connect(settings).read("RETURN 1")
    return launcher.status(settings)


@contextmanager
def kept_up(settings: Settings) -> Iterator[Credentials]:
    """Keep the server running for another tool, whose queries do not reset the idle time."""
    launcher.require_managed(settings, "open")
    with ServerFolder.inside(settings.home).lease():
        start(settings)
        yield launcher.credentials(settings)

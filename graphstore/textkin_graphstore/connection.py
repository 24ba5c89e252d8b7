"""Connects to Neo4j, and retries queries that fail for a transient reason."""

import logging
import os
import random
import threading
import time
from asyncio import CancelledError
from collections.abc import Callable
from contextlib import nullcontext
from dataclasses import dataclass, field
from typing import TypeVar

import neo4j
from neo4j import ManagedTransaction, Record
from neo4j.exceptions import DriverError, IncompleteCommit, Neo4jError

from textkin_graphstore.fence import check_fences
from textkin_graphstore.server import launcher
from textkin_graphstore.server.faults import explain, is_out_of_memory, is_passing, overran
from textkin_graphstore.server.folder import ServerFolder
from textkin_schema.errors import InputError, TextkinError
from textkin_schema.progress import awaiting
from textkin_schema.records.server import Credentials
from textkin_schema.settings import Settings

T = TypeVar("T")

logger = logging.getLogger("textkin.graphstore")
# With no handler, Python prints the driver's note on each lost connection, even one we recover.
logging.getLogger("neo4j").addHandler(logging.NullHandler())

CONNECT_SECONDS = 5.0
RETRY_SECONDS = 45.0
FIRST_PAUSE, LONGEST_PAUSE = 0.1, 2.0
# Memory that another transaction holds is soon free; a query that is too large never fits.
MEMORY_ATTEMPTS = 3
LONGEST_WRITE_SECONDS = 600.0


@dataclass
class _Link:
    """A link is one process's connection to the server."""

    lock: threading.Lock = field(default_factory=threading.Lock)
    credentials: Credentials | None = None
    driver: neo4j.Driver | None = None
    has_answered: bool = False


class Store:
    """A store is a Neo4j database. It may be shared between threads and inherited across a fork.

    Work is tried again after a deadlock or a lost connection, so it must have no effects outside
    its transaction. Faults of the server or the settings raise TextkinError. Faults of the query,
    such as a broken constraint, raise the driver's own errors.

    A write honours the thread's fences. The server ends it after a lease, so that a process which
    is paused inside one gives up its locks. A process that lives tries again with twice the time.
    """

    def __init__(self, settings: Settings) -> None:
        self.settings = settings
        self._folder = ServerFolder.inside(settings.home) if settings.neo4j_uri is None else None
        # A forked child leaves its parent's link alone: closing it would close the parent's too.
        self._links: dict[int, _Link] = {}

    def read(self, query: str, /, **params: object) -> list[Record]:
        """Run one query in a read transaction."""
        return self.in_session(lambda session: list(session.run(query, params)), read_only=True)

    def write(self, query: str, /, **params: object) -> list[Record]:
        """Run one query in a write transaction."""
        return self.transact(lambda transaction: list(transaction.run(query, params)))

    def renew(self, query: str, /, **params: object) -> list[Record]:
        """Run a heartbeat's write, which the server commits without waiting for this process.

        So it holds no lock while the process is paused. It may run twice, and honours no fence.
        """
        return self.in_session(lambda session: list(session.run(query, params)))

    def write_in_rounds(self, query: str, limit: int, /, **params: object) -> None:
        """Repeat a write that changes up to `$limit` rows and counts them, until none is left."""
        while self.write(query, limit=limit, **params)[0][0] == limit:
            pass

    def transact(self, work: Callable[[ManagedTransaction], T]) -> T:
        """Run several queries in one write transaction."""

        def checked(transaction: ManagedTransaction) -> T:
            result = work(transaction)
            check_fences(transaction)
            return result

        def within(seconds: float) -> T:
            limited = neo4j.unit_of_work(timeout=seconds)(checked)
            return self.in_session(lambda session: session.execute_write(limited))

        seconds = self.settings.lease_seconds
        while True:
            try:
                return within(seconds)
            except TextkinError as error:
                if not overran(error.__cause__) or seconds >= LONGEST_WRITE_SECONDS:
                    raise
            seconds = min(2 * seconds, LONGEST_WRITE_SECONDS)

    def in_session(
        self, work: Callable[[neo4j.Session], T], *, read_only: bool = False, fetch_size: int = -1
    ) -> T:
        """Run work that manages its own transactions. A retry repeats all of it."""

        def attempt(driver: neo4j.Driver, database: str | None) -> T:
            with driver.session(
                database=database,
                default_access_mode=neo4j.READ_ACCESS if read_only else neo4j.WRITE_ACCESS,
                fetch_size=fetch_size,
                bookmark_manager=driver.execute_query_bookmark_manager,
            ) as session:
                try:
                    return work(session)
                except KeyboardInterrupt:
                    # Half a reply may have been read, and an orderly close would wait for the rest.
                    # Only for a cancellation does the driver drop the connection instead.
                    session.__exit__(CancelledError, None, None)  # type: ignore[no-untyped-call]
                    raise

        return self._persist(attempt, read_only)

    def close(self) -> None:
        """Close this process's connections. The next query opens new ones."""
        link = self._links.pop(os.getpid(), None)
        if link and link.driver:
            link.driver.close()

    def _persist(self, attempt: Callable[[neo4j.Driver, str | None], T], read_only: bool) -> T:
        # The driver's own retries cannot start a server, nor follow it to a new port.
        link = self._links.setdefault(os.getpid(), _Link())
        failures, spent = 0, 0.0
        with awaiting(), self._folder.lease() if self._folder else nullcontext():
            while True:
                credentials = launcher.credentials(self.settings)
                began = time.monotonic()
                try:
                    return attempt(self._driver(link, credentials), credentials.database)
                except (Neo4jError, DriverError) as error:
                    failures += 1
                    # The time that a long transaction ran does not count against the retries.
                    spent += min(time.monotonic() - began, CONNECT_SECONDS)
                    transient = (
                        is_passing(error)
                        or (read_only and isinstance(error, IncompleteCommit))
                        or _was_closed(error, link, credentials)
                    )
                    hopeless = is_out_of_memory(error) and failures >= MEMORY_ATTEMPTS
                    if not (transient and link.has_answered) or hopeless or spent > RETRY_SECONDS:
                        if fault := explain(error, self.settings):
                            # The driver's complaint about a URI quotes it, secrets and all.
                            raise fault from (None if isinstance(fault, InputError) else error)
                        raise
                    logger.debug("Trying again after %r", error)
                # Jitter keeps two writers that have deadlocked from colliding again.
                pause = min(FIRST_PAUSE * 2**failures, LONGEST_PAUSE) * random.uniform(0.5, 1)
                time.sleep(pause)
                spent += pause

    def _driver(self, link: _Link, credentials: Credentials) -> neo4j.Driver:
        with link.lock:
            if link.driver is None or link.credentials != credentials:
                if link.driver is not None:
                    link.driver.close()
                link.driver = _open_driver(credentials, managed=self._folder is not None)
                link.credentials = credentials
            if not link.has_answered:
                # A server that has never answered is more likely misnamed than restarting.
                if self._folder is None:
                    link.driver.verify_connectivity()
                link.has_answered = True
            return link.driver


def _was_closed(error: Exception, link: _Link, used: Credentials) -> bool:
    """Tell whether another thread followed the server to a new port, closing our driver."""
    return type(error) is DriverError and link.credentials != used


def _open_driver(credentials: Credentials, managed: bool) -> neo4j.Driver:
    password = credentials.password
    return neo4j.GraphDatabase.driver(
        credentials.uri,
        auth=(credentials.user, password.get_secret_value()) if password else None,
        connection_timeout=CONNECT_SECONDS,
        # A JVM that has just started on a busy machine is slow to greet its first client.
        connection_acquisition_timeout=60 if managed else CONNECT_SECONDS,
        max_transaction_retry_time=0,
        fetch_size=-1,
        notifications_min_severity="OFF",
        telemetry_disabled=True,
    )


_stores: dict[Settings, Store] = {}


def connect(settings: Settings) -> Store:
    """Return the shared store for these settings. Nothing is contacted before the first query."""
    return _stores.get(settings) or _stores.setdefault(settings, Store(settings))

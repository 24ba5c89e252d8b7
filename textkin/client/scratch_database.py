"""Gives a pass over a table somewhere to keep notes on every row."""

import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from textkin_schema.errors import TextkinError


@contextmanager
def scratch_database() -> Iterator[sqlite3.Connection]:
    """A nameless database is a temporary file, so memory stays flat however long the input is."""
    try:
        with closing(sqlite3.connect("")) as connection:
            # Up to 32 MB of it stay in memory.
            connection.execute("PRAGMA cache_size = -32000")
            yield connection
    except sqlite3.OperationalError as error:
        raise TextkinError(
            f"Cannot write a temporary file: {error}. "
            "Free some space, or set TMPDIR to another folder."
        ) from error

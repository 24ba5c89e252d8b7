"""Finds the stored texts of a file whose rows have been shuffled or numbered anew."""

import json
from collections.abc import Iterable, Iterator, Mapping

from textkin.client.scratch_database import scratch_database
from textkin_schema.keys import body_digest
from textkin_schema.payloads import IncomingText, Outline
from textkin_schema.rows import Row

_TABLES = """
CREATE TABLE stored (handle TEXT UNIQUE, digest INTEGER, cells TEXT);
CREATE INDEX alike ON stored (digest, cells);
CREATE TABLE incoming (id TEXT UNIQUE, digest INTEGER, cells TEXT);
CREATE TABLE pairs (id TEXT PRIMARY KEY, handle TEXT);
"""
_UNPAIRED = "SELECT * FROM incoming WHERE NOT EXISTS (SELECT 1 FROM pairs WHERE id = incoming.id)"
#: Among the copies of one body, the surest matches are made first.
_MATCHES = (
    "SELECT handle FROM stored WHERE handle = :id AND +digest = :digest AND cells = :cells",
    "SELECT handle FROM stored WHERE digest = :digest AND cells = :cells LIMIT 1",
    "SELECT handle FROM stored WHERE handle = :id AND +digest = :digest",
    "SELECT handle FROM stored WHERE digest = :digest LIMIT 1",
)


def with_handles(
    texts: Iterable[IncomingText],
    rows: Iterable[tuple[Row, str]],
    stored: Iterable[Outline],
    columns: Iterable[str],
) -> Iterator[IncomingText]:
    """Give each text the handle of a stored one with its body. `rows` has them with their ids."""
    names = [name.strip() for name in columns]

    def cells(extra: Mapping[str, object]) -> str:
        return json.dumps([extra.get(name) for name in names])

    with scratch_database() as notes:
        notes.executescript(_TABLES)
        notes.executemany(
            "INSERT INTO stored VALUES (?, ?, ?)",
            ((text.handle, text.digest, cells(text.extra)) for text in stored),
        )
        notes.executemany(
            "INSERT OR IGNORE INTO incoming VALUES (?, ?, ?)",
            ((name, body_digest(row.text), cells(row.extra)) for row, name in rows if row.text),
        )
        for match in _MATCHES:
            for name, digest, others in notes.execute(_UNPAIRED):
                asked = {"id": name, "digest": digest, "cells": others}
                if found := notes.execute(match, asked).fetchone():
                    notes.execute("DELETE FROM stored WHERE handle = ?", found)
                    notes.execute("INSERT INTO pairs VALUES (?, ?)", (name, *found))
        for text in texts:
            found = notes.execute("SELECT handle FROM pairs WHERE id = ?", (text.id,)).fetchone()
            yield text._replace(handle=found[0]) if found and text.body else text

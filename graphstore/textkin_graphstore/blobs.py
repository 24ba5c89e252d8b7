"""A blob is a named byte string or set of arrays that belongs to a node and is kept in chunks."""

from collections.abc import Iterator, Mapping
from typing import Any

from neo4j import ManagedTransaction
from numpy.typing import NDArray

from textkin_graphstore.connection import Store
from textkin_graphstore.members import present
from textkin_schema.blobs import pack_arrays, unpack_arrays
from textkin_schema.errors import TextkinError
from textkin_schema.keys import uid

CHUNK_BYTES = 4 << 20
_CHUNKS_PER_DELETE = 20

_WRITE = """
MATCH (owner:Textkin {uid: $owner})
MERGE (c:Textkin {uid: $uid})
SET c:Chunk, c.name = $name, c.number = $number, c.chunks = $chunks, c.data = $data
MERGE (owner)-[:STORED_IN]->(c)
"""
_READ = "MATCH (c:Textkin {uid: $uid}) RETURN c.data AS data, c.chunks AS chunks"
_NAMES = "MATCH (:Textkin {uid: $owner})-[:STORED_IN]->(c) RETURN DISTINCT c.name ORDER BY c.name"
_DELETE_NAMED = """
MATCH (:Textkin {uid: $owner})-[:STORED_IN]->(c:Textkin) WHERE c.name STARTS WITH $prefix
WITH c LIMIT $limit
DETACH DELETE c
RETURN count(*)
"""
_DELETE_SURPLUS = """
MATCH (:Textkin {uid: $owner})-[:STORED_IN]->(c:Textkin {name: $name}) WHERE c.number >= $chunks
DETACH DELETE c
"""


def write_blob(store: Store, owner: int, name: str, data: bytes) -> None:
    for chunk in _chunks(owner, name, data):
        store.write(_WRITE, **chunk)


def read_blob(store: Store, owner: int, name: str) -> bytes:
    pieces: list[bytes] = []
    while found := store.read(_READ, uid=uid("chunk", owner, name, len(pieces))):
        pieces.append(found[0]["data"])
        if len(pieces) == found[0]["chunks"]:
            return b"".join(pieces)
    raise TextkinError(
        f"Part of a model ({name}) is no longer in the store. Use a newer model, or train again."
    )


def blob_names(store: Store, owner: int) -> list[str]:
    return [found[0] for found in store.read(_NAMES, owner=owner)]


def has_blob(store: Store, owner: int, name: str) -> bool:
    return len(present(store, [uid("chunk", owner, name, 0)])) > 0


def delete_blobs(store: Store, owner: int, prefix: str) -> None:
    """Delete the blobs whose names begin so."""
    store.write_in_rounds(_DELETE_NAMED, _CHUNKS_PER_DELETE, owner=owner, prefix=prefix)


def write_arrays(store: Store, owner: int, name: str, arrays: Mapping[str, NDArray[Any]]) -> None:
    write_blob(store, owner, name, pack_arrays(arrays))


def replace_arrays(store: Store, owner: int, name: str, arrays: Mapping[str, NDArray[Any]]) -> None:
    """Replace a blob in one transaction, so that an interruption leaves the old arrays whole."""
    chunks = list(_chunks(owner, name, pack_arrays(arrays)))

    def replace(tx: ManagedTransaction) -> None:
        for chunk in chunks:
            tx.run(_WRITE, chunk).consume()
        tx.run(_DELETE_SURPLUS, owner=owner, name=name, chunks=len(chunks)).consume()

    store.transact(replace)


def read_arrays(store: Store, owner: int, name: str) -> dict[str, NDArray[Any]]:
    return unpack_arrays(read_blob(store, owner, name))


def _chunks(owner: int, name: str, data: bytes) -> Iterator[dict[str, Any]]:
    starts = range(0, max(len(data), 1), CHUNK_BYTES)
    for number, start in enumerate(starts):
        yield {
            "owner": owner,
            "uid": uid("chunk", owner, name, number),
            "name": name,
            "number": number,
            "chunks": len(starts),
            "data": data[start : start + CHUNK_BYTES],
        }

"""Named byte strings and arrays that belong to a node, kept in chunks."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

from textkin.graphstore.connection import Store
from textkin.schema.errors import TextkinError
from textkin.schema.keys import uid

_CHUNK_BYTES = 4 << 20

_WRITE = """
MATCH (owner:Textkin {uid: $owner})
MERGE (c:Textkin {uid: $uid})
SET c:Chunk, c.name = $name, c.number = $number, c.chunks = $chunks, c.data = $data
MERGE (owner)-[:STORED_IN]->(c)
"""
_READ = "MATCH (c:Textkin {uid: $uid}) RETURN c.data AS data, c.chunks AS chunks"
_DELETE_CHUNKS = """
MATCH (:Textkin {uid: $owner})-[:STORED_IN]->(c:Textkin)
WITH c LIMIT 8
DETACH DELETE c
RETURN count(*)
"""
_DELETE_OWNER = "MATCH (owner:Textkin {uid: $owner}) DETACH DELETE owner"


def write_blob(store: Store, owner: int, name: str, data: bytes) -> None:
    starts = range(0, max(len(data), 1), _CHUNK_BYTES)
    for number, start in enumerate(starts):
        store.write(
            _WRITE,
            owner=owner,
            uid=uid("chunk", owner, name, number),
            name=name,
            number=number,
            chunks=len(starts),
            data=data[start : start + _CHUNK_BYTES],
        )


def read_blob(store: Store, owner: int, name: str) -> bytes:
    pieces: list[bytes] = []
    while found := store.read(_READ, uid=uid("chunk", owner, name, len(pieces))):
        pieces.append(found[0]["data"])
        if len(pieces) == found[0]["chunks"]:
            return b"".join(pieces)
    raise TextkinError(
        f"Part of a model ({name}) is no longer in the store. Use a newer model, or train again."
    )


def write_arrays(store: Store, owner: int, name: str, arrays: Mapping[str, NDArray[Any]]) -> None:
    contiguous = {key: np.ascontiguousarray(array) for key, array in arrays.items()}
    write_blob(store, owner, name, safetensors.numpy.save(contiguous))


def read_arrays(store: Store, owner: int, name: str) -> dict[str, NDArray[Any]]:
    return safetensors.numpy.load(read_blob(store, owner, name))


def delete_owner(store: Store, owner: int) -> None:
    """Delete a node and its blobs."""
    while store.write(_DELETE_CHUNKS, owner=owner)[0][0]:
        pass
    store.write(_DELETE_OWNER, owner=owner)

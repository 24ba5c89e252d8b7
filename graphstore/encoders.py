"""Encoders that came from a folder. The store keeps a copy, since the folder may change or go."""

from collections.abc import Mapping

import numpy as np

from textkin.graphstore.blobs import read_arrays, write_arrays
from textkin.graphstore.connection import Store
from textkin.schema.encoder import EncoderRef
from textkin.schema.keys import uid

_BEGIN = """
MERGE (e:Textkin {uid: $uid})
ON CREATE SET e:Encoder, e.project = $project, e.identity = $identity, e.whole = false
RETURN e.whole
"""
_FINISH = "MATCH (e:Textkin {uid: $uid}) SET e.whole = true"


def needs_files(store: Store, project: str, ref: EncoderRef) -> bool:
    """Make a place for the encoder, and say whether `write_files` has yet to fill it."""
    owner = _uid(project, ref.identity)
    return not store.write(_BEGIN, uid=owner, project=project, identity=ref.identity)[0][0]


def write_files(store: Store, project: str, ref: EncoderRef, files: Mapping[str, bytes]) -> None:
    owner = _uid(project, ref.identity)
    write_arrays(store, owner, "files", {k: np.frombuffer(v, np.uint8) for k, v in files.items()})
    store.write(_FINISH, uid=owner)


def read_files(store: Store, project: str, ref: EncoderRef) -> dict[str, bytes]:
    arrays = read_arrays(store, _uid(project, ref.identity), "files")
    return {name: array.tobytes() for name, array in arrays.items()}


def _uid(project: str, identity: str) -> int:
    return uid("encoder", project, identity)

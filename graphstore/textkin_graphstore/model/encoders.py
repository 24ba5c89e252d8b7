"""Stores the files of encoders that came from a folder or were tuned."""

from collections.abc import Mapping

import numpy as np

from textkin_graphstore.blobs import read_arrays, write_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.deletion import delete_nodes
from textkin_schema.keys import uid
from textkin_schema.records.encoder import EncoderRef

_BEGIN = """
MERGE (e:Textkin {uid: $uid})
ON CREATE SET e:Encoder, e.project = $project, e.identity = $identity, e.whole = false,
              e.tuned = $tuned
RETURN e.whole
"""
_TUNED = "MATCH (e:Encoder:Textkin {project: $project}) WHERE e.tuned IS NOT NULL RETURN e.tuned"
_FINISH = "MATCH (e:Textkin {uid: $uid}) SET e.whole = true"


def needs_files(store: Store, project: str, ref: EncoderRef, tuned: bool = False) -> bool:
    """Create the Encoder node if it is missing, and tell whether its files are still to come."""
    named = {"identity": ref.identity, "tuned": ref.model_dump_json() if tuned else None}
    return not store.write(_BEGIN, uid=_uid(project, ref.identity), project=project, **named)[0][0]


def write_files(store: Store, project: str, ref: EncoderRef, files: Mapping[str, bytes]) -> None:
    owner = _uid(project, ref.identity)
    write_arrays(store, owner, "files", {k: np.frombuffer(v, np.uint8) for k, v in files.items()})
    store.write(_FINISH, uid=owner)


def read_files(store: Store, project: str, ref: EncoderRef) -> dict[str, bytes]:
    arrays = read_arrays(store, _uid(project, ref.identity), "files")
    return {name: array.tobytes() for name, array in arrays.items()}


def tuned_encoders(store: Store, project: str) -> list[EncoderRef]:
    return [EncoderRef.model_validate_json(e[0]) for e in store.read(_TUNED, project=project)]


def delete_encoder(store: Store, project: str, ref: EncoderRef) -> None:
    delete_nodes(store, [_uid(project, ref.identity)])


def _uid(project: str, identity: str) -> int:
    return uid("encoder", project, identity)

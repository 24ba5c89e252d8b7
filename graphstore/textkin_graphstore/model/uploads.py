"""Stores sources' and trainings' files, and local or tuned encoders, as workers share no disk."""

from collections.abc import Iterable, Mapping

import numpy as np

from textkin_graphstore.blobs import read_arrays, read_blob, write_arrays, write_blob
from textkin_graphstore.connection import Store
from textkin_graphstore.members import delete_nodes
from textkin_schema.keys import uid
from textkin_schema.records.encoder import EncoderRef

#: The digest of a source's file begins with this prefix.
ORIGINAL = "original-"

_BEGIN_UPLOAD = """
MERGE (u:Textkin {uid: $uid})
ON CREATE SET u:Upload, u.project = $project, u.digest = $digest, u.whole = false
RETURN u.whole
"""
_FINISH = "MATCH (u:Textkin {uid: $uid}) SET u.whole = true"
# An upload is named by its digest, in the JSON of whatever uses it.
_UNUSED = """
MATCH (u:Upload:Textkin {project: $project})
WHERE NOT EXISTS { MATCH (m:Model:Textkin {project: $project}) WHERE m.info CONTAINS u.digest }
  AND NOT EXISTS { MATCH (s:Source:Textkin {project: $project})
                   WHERE s.provenance CONTAINS u.digest }
  AND NOT EXISTS { MATCH (j:Job:Textkin {project: $project})
                   WHERE j.state <> 'done' AND j.options CONTAINS u.digest }
SET u.whole = false
RETURN u.uid
"""
_ORIGINALS = """
MATCH (u:Upload:Textkin {project: $project, whole: true}) WHERE u.digest STARTS WITH $prefix
RETURN u.digest
"""
_DROP_ORIGINALS = """
MATCH (u:Upload:Textkin {project: $project}) WHERE u.digest STARTS WITH $prefix
WITH u, COLLECT { MATCH (s:Source:Textkin {project: $project})
                  WHERE s.provenance CONTAINS u.digest RETURN s.number } AS owners
WHERE owners = [] OR any(number IN owners WHERE number IN $numbers)
SET u.whole = false
RETURN u.uid
"""

_BEGIN_ENCODER = """
MERGE (e:Textkin {uid: $uid})
ON CREATE SET e:Encoder, e.project = $project, e.identity = $identity, e.whole = false,
              e.tuned = $tuned
RETURN e.whole
"""
_TUNED = "MATCH (e:Encoder:Textkin {project: $project}) WHERE e.tuned IS NOT NULL RETURN e.tuned"


def write_uploads(store: Store, project: str, uploads: Iterable[tuple[str, bytes]]) -> None:
    """Store pairs of a digest and its content. The job that names them must already exist."""
    for digest, content in uploads:
        owner = _upload_uid(project, digest)
        if not store.write(_BEGIN_UPLOAD, uid=owner, project=project, digest=digest)[0][0]:
            write_blob(store, owner, "content", content)
            store.write(_FINISH, uid=owner)


def read_upload(store: Store, project: str, digest: str) -> bytes:
    return read_blob(store, _upload_uid(project, digest), "content")


def prune_uploads(store: Store, project: str) -> None:
    delete_nodes(store, [found[0] for found in store.write(_UNUSED, project=project)])


def whole_originals(store: Store, project: str) -> set[str]:
    return {found[0] for found in store.read(_ORIGINALS, project=project, prefix=ORIGINAL)}


def delete_originals(store: Store, project: str, numbers: Iterable[int]) -> None:
    """Delete the kept files of these sources, and any that no source has."""
    found = store.write(_DROP_ORIGINALS, project=project, prefix=ORIGINAL, numbers=list(numbers))
    delete_nodes(store, [upload for (upload,) in found])


def _upload_uid(project: str, digest: str) -> int:
    return uid("upload", project, digest)


def needs_files(store: Store, project: str, ref: EncoderRef, tuned: bool = False) -> bool:
    """Create the Encoder node if it is missing, and tell whether its files are still to come."""
    named = {"identity": ref.identity, "tuned": ref.model_dump_json() if tuned else None}
    return not store.write(
        _BEGIN_ENCODER, uid=_encoder_uid(project, ref.identity), project=project, **named
    )[0][0]


def write_files(store: Store, project: str, ref: EncoderRef, files: Mapping[str, bytes]) -> None:
    owner = _encoder_uid(project, ref.identity)
    write_arrays(store, owner, "files", {k: np.frombuffer(v, np.uint8) for k, v in files.items()})
    store.write(_FINISH, uid=owner)


def read_files(store: Store, project: str, ref: EncoderRef) -> dict[str, bytes]:
    arrays = read_arrays(store, _encoder_uid(project, ref.identity), "files")
    return {name: array.tobytes() for name, array in arrays.items()}


def tuned_encoders(store: Store, project: str) -> list[EncoderRef]:
    return [EncoderRef.model_validate_json(e[0]) for e in store.read(_TUNED, project=project)]


def delete_encoder(store: Store, project: str, ref: EncoderRef) -> None:
    delete_nodes(store, [_encoder_uid(project, ref.identity)])


def _encoder_uid(project: str, identity: str) -> int:
    return uid("encoder", project, identity)

"""Stores the files that a training needs, since workers share no disk with the caller."""

from collections.abc import Iterable

from textkin_graphstore.blobs import read_blob, write_blob
from textkin_graphstore.connection import Store
from textkin_graphstore.deletion import delete_nodes
from textkin_schema.keys import uid

_BEGIN = """
MERGE (u:Textkin {uid: $uid})
ON CREATE SET u:Upload, u.project = $project, u.digest = $digest, u.whole = false
RETURN u.whole
"""
_FINISH = "MATCH (u:Textkin {uid: $uid}) SET u.whole = true"
# An upload is named by its digest, in the JSON of whatever uses it.
_UNUSED = """
MATCH (u:Upload:Textkin {project: $project})
WHERE NOT EXISTS { MATCH (m:Model:Textkin {project: $project}) WHERE m.info CONTAINS u.digest }
  AND NOT EXISTS { MATCH (j:Job:Textkin {project: $project})
                   WHERE j.state <> 'done' AND j.options CONTAINS u.digest }
SET u.whole = false
RETURN u.uid
"""


def write_uploads(store: Store, project: str, uploads: Iterable[tuple[str, bytes]]) -> None:
    """Store pairs of a digest and its content. The job that names them must already exist."""
    for digest, content in uploads:
        owner = _uid(project, digest)
        if not store.write(_BEGIN, uid=owner, project=project, digest=digest)[0][0]:
            write_blob(store, owner, "content", content)
            store.write(_FINISH, uid=owner)


def read_upload(store: Store, project: str, digest: str) -> bytes:
    return read_blob(store, _uid(project, digest), "content")


def prune_uploads(store: Store, project: str) -> None:
    delete_nodes(store, [found[0] for found in store.write(_UNUSED, project=project)])


def _uid(project: str, digest: str) -> int:
    return uid("upload", project, digest)

"""Caches what is costly to work out for a body: its embeddings, and TAGME's answer.

A Vector node holds one encoder's embedding of one distinct body in a project. An Annotation node
holds TAGME's answer for one body, so that the body is sent only once.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import PAGE
from textkin_graphstore.members import delete_nodes, in_pages, present
from textkin_graphstore.projects import project_uid
from textkin_schema.arrays import Floats, Ints
from textkin_schema.errors import TextkinError
from textkin_schema.keys import uid

_NOTE_ENCODER = """
MATCH (p:Textkin {uid: $project}) WHERE NOT $encoder IN p.encoders
SET p.encoders = p.encoders + $encoder
"""
_FORGET_ENCODER = """
MATCH (p:Textkin {uid: $project})
SET p.encoders = [encoder IN p.encoders WHERE encoder <> $encoder]
"""
_ENCODERS = "MATCH (p:Textkin {uid: $project}) UNWIND p.encoders AS encoder RETURN encoder"
_WRITE = """
UNWIND $vectors AS vector
MERGE (v:Textkin {uid: vector[0]})
ON CREATE SET v:Vector, v.project = $project, v.data = vector[1], v.cut = vector[2],
              v.encoder = $encoder
"""
_READ = "UNWIND $uids AS uid MATCH (v:Textkin {uid: uid}) RETURN collect([uid, v.data, v.cut])"
_ALL = "MATCH (v:Vector:Textkin {project: $project, encoder: $encoder}) RETURN collect(v.uid)"
_DELETE = "UNWIND $uids AS uid MATCH (v:Textkin {uid: uid}) DETACH DELETE v"

_READ_ANSWERS = "UNWIND $uids AS uid MATCH (a:Textkin {uid: uid}) RETURN uid, a.answer"
_ALL_ANSWERS = "MATCH (a:Annotation:Textkin {project: $project}) RETURN collect(a.uid)"
_WRITE_ANSWERS = """
UNWIND $rows AS row
MERGE (a:Textkin {uid: row[0]})
ON CREATE SET a:Annotation, a.project = $project, a.answer = row[1]
"""


@dataclass(frozen=True)
class Vectors:
    """This collection holds one encoder's vectors, keyed by the digests of the bodies."""

    store: Store
    project: str
    encoder: str

    def present(self, digests: Ints) -> NDArray[np.bool_]:
        uids = self._uids(digests)
        return np.isin(uids, present(self.store, uids))

    def write(self, digests: Ints, vectors: Floats, cut: NDArray[np.bool_]) -> None:
        self.store.write(_NOTE_ENCODER, project=project_uid(self.project), encoder=self.encoder)
        data = (vector.tobytes() for vector in vectors.astype("<f4"))
        rows = sorted(zip(self._uids(digests).tolist(), data, cut.tolist(), strict=True))
        self.store.write(_WRITE, project=self.project, encoder=uid(self.encoder), vectors=rows)

    def read(self, digests: Ints) -> tuple[Floats, NDArray[np.bool_]]:
        """Return the vectors of one or more bodies, and whether the encoder truncated each."""
        vectors, cut = np.empty((0, 0), np.float32), np.empty(len(digests), bool)
        for number, page in enumerate(in_pages(self._uids(digests), PAGE)):
            found = {row[0]: row for row in self.store.read(_READ, uids=page)[0][0]}
            if len(found) < len(set(page)):
                raise TextkinError(
                    f"Some vectors of project {self.project!r} have been deleted from the store. "
                    "Run `textkin train` to make them again."
                )
            rows = np.frombuffer(b"".join(found[key][1] for key in page), "<f4")
            if not number:
                vectors = np.empty((len(digests), len(rows) // len(page)), np.float32)
            place = slice(number * PAGE, number * PAGE + len(page))
            vectors[place] = rows.reshape(len(page), -1)
            cut[place] = [found[key][2] for key in page]
        return vectors, cut

    def delete(self, digests: Ints) -> None:
        for page in in_pages(self._uids(digests), PAGE):
            self.store.write(_DELETE, uids=page)

    def keep_only(self, digests: Ints) -> None:
        found = self.store.read(_ALL, project=self.project, encoder=uid(self.encoder))[0][0]
        self.delete(np.setdiff1d(self._uids(np.array(found, np.int64)), digests))

    def forget(self) -> None:
        """Delete all of this encoder's vectors."""
        self.keep_only(np.empty(0, np.int64))
        self.store.write(_FORGET_ENCODER, project=project_uid(self.project), encoder=self.encoder)

    def _uids(self, digests: Ints) -> Ints:
        """Map body digests to node uids. XOR is its own inverse, so this also maps them back."""
        return digests ^ np.int64(uid("vector", self.project, self.encoder))


def all_vectors(store: Store, project: str) -> list[Vectors]:
    encoders = store.read(_ENCODERS, project=project_uid(project))
    return [Vectors(store, project, found["encoder"]) for found in encoders]


@dataclass(frozen=True)
class Annotations:
    """This cache holds a project's TAGME answers, keyed by the digests of the bodies."""

    store: Store
    project: str

    def get(self, digests: Sequence[int]) -> dict[int, str]:
        digest_of = {self._uid(digest): digest for digest in digests}
        pages = (self.store.read(_READ_ANSWERS, uids=page) for page in in_pages([*digest_of], PAGE))
        return {digest_of[node]: answer for page in pages for node, answer in page}

    def put(self, entries: Mapping[int, str]) -> None:
        rows = sorted((self._uid(digest), answer) for digest, answer in entries.items())
        self.store.write(_WRITE_ANSWERS, project=self.project, rows=rows)

    def keep_only(self, digests: Ints) -> None:
        if found := self.store.read(_ALL_ANSWERS, project=self.project)[0][0]:
            delete_nodes(self.store, sorted({*found} - {*map(self._uid, digests.tolist())}))

    def _uid(self, digest: int) -> int:
        return uid("annotation", self.project, digest)

"""Annotation nodes: what TAGME answered for a body, so that it is asked only once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import PAGE
from textkin_schema.keys import uid

_READ = "UNWIND $rows AS row MATCH (a:Textkin {uid: row[0]}) RETURN row[1], a.answer"
_WRITE = """
UNWIND $rows AS row
MERGE (a:Textkin {uid: row[0]})
ON CREATE SET a:Annotation, a.project = $project, a.answer = row[1]
"""


@dataclass(frozen=True)
class Annotations:
    """Answers by their bodies' digests."""

    store: Store
    project: str

    def get(self, digests: Sequence[int]) -> dict[int, str]:
        rows = [(self._uid(digest), digest) for digest in digests]
        pages = (rows[start : start + PAGE] for start in range(0, len(rows), PAGE))
        return {found[0]: found[1] for page in pages for found in self.store.read(_READ, rows=page)}

    def put(self, entries: Mapping[int, str]) -> None:
        rows = sorted((self._uid(digest), answer) for digest, answer in entries.items())
        self.store.write(_WRITE, project=self.project, rows=rows)

    def _uid(self, digest: int) -> int:
        return uid("annotation", self.project, digest)

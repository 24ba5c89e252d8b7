"""An Annotation node caches TAGME's answer for one body, so that the body is sent only once."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import PAGE
from textkin_graphstore.members import in_pages
from textkin_schema.keys import uid

_READ = "UNWIND $uids AS uid MATCH (a:Textkin {uid: uid}) RETURN uid, a.answer"
_WRITE = """
UNWIND $rows AS row
MERGE (a:Textkin {uid: row[0]})
ON CREATE SET a:Annotation, a.project = $project, a.answer = row[1]
"""


@dataclass(frozen=True)
class Annotations:
    """This cache holds a project's TAGME answers, keyed by the digests of the bodies."""

    store: Store
    project: str

    def get(self, digests: Sequence[int]) -> dict[int, str]:
        digest_of = {self._uid(digest): digest for digest in digests}
        pages = (self.store.read(_READ, uids=page) for page in in_pages([*digest_of], PAGE))
        return {digest_of[node]: answer for page in pages for node, answer in page}

    def put(self, entries: Mapping[int, str]) -> None:
        rows = sorted((self._uid(digest), answer) for digest, answer in entries.items())
        self.store.write(_WRITE, project=self.project, rows=rows)

    def _uid(self, digest: int) -> int:
        return uid("annotation", self.project, digest)

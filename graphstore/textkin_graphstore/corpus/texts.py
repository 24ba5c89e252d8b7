"""Reads Text nodes, in bulk for a model or a few at a time for a person.

A text has two keys. `key` stands for its id, and moves to a new node when the body changes. `uid`
stands for the id and the body together, and is what graphs refer to.
"""

import json
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.members import Uids, in_pages
from textkin_graphstore.projects import label_uid, scoped
from textkin_schema.corpus import Corpus, Listing
from textkin_schema.examples import Text, attributes_in
from textkin_schema.keys import uid
from textkin_schema.payloads import Question
from textkin_schema.records.upkeep import TextDetails
from textkin_schema.rows import StoredText

PAGE = 5000
#: This lists the labels that the text `t` has in the column `$target`.
LABELS = """COLLECT {
    MATCH (t)-[:LABELED]->(l:Textkin) WHERE coalesce(l.target, '') = $target
    RETURN l.name ORDER BY l.name
}"""
_IS_LABELLED = "EXISTS { (t)-[:LABELED]->(l) WHERE coalesce(l.target, '') = $target }"

#: A query for `pages` begins so. Two ingests can give out one position, so the uid breaks ties.
NEXT_PAGE = """
MATCH (t:Textkin)
USING INDEX SEEK t:Textkin(project, position)
WHERE t.project = $project AND t.position >= $position
  AND (t.position > $position OR t.uid > $uid)
WITH t ORDER BY t.project, t.position, t.uid LIMIT $limit
"""
_LISTING = f"""{NEXT_PAGE}
RETURN collect([t.position, t.uid, t.digest, t:Text, {LABELS}])
"""
_BODIES = """
UNWIND $uids AS uid
MATCH (t:Textkin {uid: uid})
RETURN collect([uid, t.id, t.body, t.extra]) AS page
"""
_BY_KEY = "UNWIND $keys AS key MATCH (t:Textkin {key: key}) RETURN t.id, t.body"
_COUNTS = f"""
MATCH (t:Textkin)
USING INDEX SEEK t:Textkin(project, position)
WHERE t.project = $project AND t.position >= 0 AND t:Text
RETURN count(t) AS texts, count(CASE WHEN {_IS_LABELLED} THEN 1 END) AS labelled
"""
_LAST_POSITION = """
MATCH (t:Textkin)
USING INDEX SEEK t:Textkin(project, position)
WHERE t.project = $project AND t.position >= 0
RETURN t.position ORDER BY t.project DESC, t.position DESC LIMIT 1
"""

_FIND = f"""
MATCH (t:Textkin)
USING INDEX SEEK t:Textkin(project, position)
WHERE t.project = $project AND t.position >= 0 AND t:Text
  AND ($label IS NULL OR EXISTS {{ (t)-[:LABELED]->(:Textkin {{uid: $label}}) }})
  AND NOT ($unlabelled AND {_IS_LABELLED})
  AND ($contains IS NULL OR toLower(t.body) CONTAINS toLower($contains))
WITH t ORDER BY t.project, t.position, t.uid SKIP $offset LIMIT $limit
RETURN t.id AS id, t.body AS text, t.extra AS extra, {LABELS} AS labels
"""
_BY_UID = f"""
UNWIND $uids AS uid
MATCH (t:Textkin {{uid: uid}})
RETURN t.id AS id, t.body AS text, t.extra AS extra, {LABELS} AS labels
"""
_BY_LABEL = """
MATCH (l:Label:Textkin {project: $project})<-[:LABELED]-(t) WHERE coalesce(l.target, '') = $target
WITH t, l ORDER BY l.name
RETURN t.id, collect(l.name)
"""
_FIRST_LABELS = """
MATCH (l:Label:Textkin {project: $project})<-[:LABELED]-(t:Text)
WHERE coalesce(l.target, '') = $target
WITH t.uid AS uid, min(l.name) AS name
RETURN collect([uid, name])
"""
_DETAILS = f"""
MATCH (t:Textkin {{key: $key}})
RETURN t.id AS id, t.body AS text, t.extra AS extra, {LABELS} AS labels,
       COLLECT {{ MATCH (t)-[p:PREDICTED]->(l:Textkin) WHERE coalesce(l.target, '') = $target
                 RETURN {{model: p.model, label: l.name, score: p.score}}
                 ORDER BY p.model DESC, p.score DESC }} AS predictions
"""


def text_key(project: str, text_id: str) -> int:
    return uid("id", project, text_id)


def text_uid(project: str, text_id: str, body: str) -> int:
    return uid("text", project, len(text_id), text_id, body)


def pages(store: Store, query: str, project: str, **parameters: object) -> Iterator[list[Any]]:
    """Run a query over all texts, retired ones too. Each row begins with a position and a uid."""
    after = {"position": -1, "uid": 0}
    while page := store.read(query, **scoped(project), limit=PAGE, **after, **parameters)[0][0]:
        after = {"position": page[-1][0], "uid": page[-1][1]}
        yield page


def listing_pages(
    store: Store, project: str, *, retired: bool = False, end: int | None = None
) -> Iterator[Listing]:
    """Yield the project's texts before position `end`, or else its retired ones, in pages."""
    for page in pages(store, _LISTING, project):
        rows = [row for row in page if row[3] != retired and (end is None or row[0] < end)]
        yield Listing(
            np.array([row[1] for row in rows], np.int64),
            np.array([row[2] for row in rows], np.int64),
            {row[1]: sorted(row[4]) for row in rows if row[4]},
        )


def list_texts(
    store: Store, project: str, *, retired: bool = False, end: int | None = None
) -> Listing:
    found = list(listing_pages(store, project, retired=retired, end=end))
    nothing = np.empty(0, np.int64)
    return Listing(
        np.concatenate([nothing, *(page.uids for page in found)]),
        np.concatenate([nothing, *(page.digests for page in found)]),
        {text: names for page in found for text, names in page.labels.items()},
    )


def read_texts(store: Store, uids: Uids) -> Iterator[tuple[str, str]]:
    """Yield the id and body of each of these texts, in order."""
    return ((text_id, body) for _, text_id, body, _ in _read(store, uids))


def other_columns(store: Store, uids: Uids) -> dict[int, dict[str, object]]:
    return {text: json.loads(extra or "{}") for text, _, _, extra in _read(store, uids)}


def open_corpus(
    store: Store, project: str, columns: Sequence[str] = (), end: int | None = None
) -> Corpus:
    """List the project's texts, to be read as they came, with the values of these columns."""

    def read(uids: Uids) -> Iterator[Text]:
        for _, _, body, extra in _read(store, uids):
            attributes = attributes_in(json.loads(extra), columns) if extra and columns else ()
            yield Text(body, attributes)

    listing = list_texts(store, project, end=end)
    return Corpus(listing.uids, listing.digests, listing.labels, read)


def questions(store: Store, uids: Sequence[int], columns: Sequence[str]) -> list[Question]:
    return [
        Question(text_id, body, None, attributes_in(json.loads(extra or "{}"), columns))
        for _, text_id, body, extra in _read(store, uids)
    ]


def bodies_by_id(store: Store, project: str, ids: Sequence[str]) -> dict[str, str]:
    found = store.read(_BY_KEY, keys=[text_key(project, text_id) for text_id in ids])
    return {record[0]: record[1] for record in found}


def stored_texts(store: Store, project: str) -> Iterator[StoredText]:
    for page in listing_pages(store, project):
        for text, text_id, body, extra in _read(store, page.uids):
            labels = page.labels.get(text, [])
            yield StoredText(id=text_id, text=body, labels=labels, extra=json.loads(extra or "{}"))


def count_texts(store: Store, project: str) -> tuple[int, int]:
    """Return the number of texts and the number of labelled texts."""
    counts = store.read(_COUNTS, **scoped(project))[0]
    return counts["texts"], counts["labelled"]


def next_position(store: Store, project: str) -> int:
    return max((found[0] + 1 for found in store.read(_LAST_POSITION, project=project)), default=0)


def _read(store: Store, uids: Uids) -> Iterator[list[Any]]:
    for wanted in in_pages(uids, PAGE):
        found = {row[0]: row for row in store.read(_BODIES, uids=wanted)[0][0]}
        yield from (found[text] for text in wanted if text in found)


def find_texts(
    store: Store,
    project: str,
    label: str | None,
    unlabelled: bool,
    contains: str | None,
    limit: int,
    offset: int,
) -> list[StoredText]:
    found = store.read(
        _FIND,
        **scoped(project),
        label=None if label is None else label_uid(project, label),
        unlabelled=unlabelled,
        contains=contains,
        limit=limit,
        offset=offset,
    )
    return [StoredText(**_fields(record.data())) for record in found]


def with_labels(store: Store, project: str, uids: list[int]) -> list[StoredText]:
    found = store.read(_BY_UID, **scoped(project), uids=uids)
    return [StoredText(**_fields(record.data())) for record in found]


def labels_by_id(store: Store, project: str) -> dict[str, list[str]]:
    return {found[0]: found[1] for found in store.read(_BY_LABEL, **scoped(project))}


def first_labels(store: Store, project: str) -> dict[int, str]:
    """Map each labelled text's uid to the first of its labels, with no pass over the others."""
    return dict(store.read(_FIRST_LABELS, **scoped(project))[0][0])


def text_details(store: Store, project: str, text_id: str) -> TextDetails | None:
    found = store.read(_DETAILS, **scoped(project), key=text_key(project, text_id))
    return TextDetails(**_fields(found[0].data())) if found else None


def _fields(stored: dict[str, Any]) -> dict[str, Any]:
    return stored | {"extra": json.loads(stored["extra"] or "{}")}

"""Finds texts for a person to look at."""

import json
from typing import Any

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import text_key
from textkin_graphstore.projects import label_uid
from textkin_schema.records.upkeep import TextDetails
from textkin_schema.rows import StoredText

_FIND = """
MATCH (t:Textkin)
USING INDEX t:Textkin(project, position)
WHERE t.project = $project AND t.position >= 0 AND t:Text
  AND ($label IS NULL OR EXISTS { (t)-[:LABELED]->(:Textkin {uid: $label}) })
  AND NOT ($unlabelled AND EXISTS { (t)-[:LABELED]->() })
  AND ($contains IS NULL OR toLower(t.body) CONTAINS toLower($contains))
WITH t ORDER BY t.project, t.position, t.uid SKIP $offset LIMIT $limit
RETURN t.id AS id, t.body AS text, t.extra AS extra,
       COLLECT { MATCH (t)-[:LABELED]->(l:Textkin) RETURN l.name ORDER BY l.name } AS labels
"""
_BY_UID = """
UNWIND $uids AS uid
MATCH (t:Textkin {uid: uid})
RETURN t.id AS id, t.body AS text, t.extra AS extra,
       COLLECT { MATCH (t)-[:LABELED]->(l:Textkin) RETURN l.name ORDER BY l.name } AS labels
"""
_DETAILS = """
MATCH (t:Textkin {key: $key})
RETURN t.id AS id, t.body AS text, t.extra AS extra,
       COLLECT { MATCH (t)-[:LABELED]->(l:Textkin) RETURN l.name ORDER BY l.name } AS labels,
       COLLECT { MATCH (t)-[p:PREDICTED]->(l:Textkin)
                 RETURN {model: p.model, label: l.name, score: p.score}
                 ORDER BY p.model DESC, p.score DESC } AS predictions
"""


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
        project=project,
        label=None if label is None else label_uid(project, label),
        unlabelled=unlabelled,
        contains=contains,
        limit=limit,
        offset=offset,
    )
    return [StoredText(**_fields(record.data())) for record in found]


def with_labels(store: Store, uids: list[int]) -> list[StoredText]:
    return [StoredText(**_fields(record.data())) for record in store.read(_BY_UID, uids=uids)]


def text_details(store: Store, project: str, text_id: str) -> TextDetails | None:
    found = store.read(_DETAILS, key=text_key(project, text_id))
    return TextDetails(**_fields(found[0].data())) if found else None


def _fields(stored: dict[str, Any]) -> dict[str, Any]:
    return stored | {"extra": json.loads(stored["extra"] or "{}")}

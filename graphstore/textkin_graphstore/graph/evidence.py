"""Reads the nodes that an explanation names, and writes the queries that it hands out.

Those hold only numbers and a graph's id, so no user's text can act in them.
"""

from collections.abc import Iterable

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import LABELS
from textkin_graphstore.projects import scoped
from textkin_schema.records.explanation import Described

_DESCRIBE = f"""
UNWIND $uids AS uid
MATCH (t:Textkin {{uid: uid}})
RETURN collect([uid, coalesce(t.body, t.name, t.kind + ': ' + t.value), t.id, {LABELS}])
"""
_OF_STORED_TEXT = """\
UNWIND {uids} AS uid
MATCH (text:Textkin {{uid: {text}}})-[link {{graph: '{graph}'}}]->(evidence:Textkin {{uid: uid}})
OPTIONAL MATCH (evidence)-[labelled:LABELED]->(label)
RETURN text, link, evidence, labelled, label"""
_OF_NEW_TEXT = """\
UNWIND {uids} AS uid
MATCH (evidence:Textkin {{uid: uid}})
OPTIONAL MATCH (evidence)-[labelled:LABELED]->(label)
RETURN evidence, labelled, label"""
_OF_PATH = """\
UNWIND {pairs} AS pair
MATCH (word:Textkin {{uid: pair[0]}})-[link:NEXT]->(next:Textkin {{uid: pair[1]}})
RETURN word, link, next"""


def describe(store: Store, project: str, uids: Iterable[int]) -> dict[int, Described]:
    found = store.read(_DESCRIBE, **scoped(project), uids=list(uids))[0][0]
    return {row[0]: Described(*row[1:]) for row in found}


def links_query(graph: str, text: int | None, uids: Iterable[int]) -> str:
    """Return the Cypher that shows these nodes, linked to the stored text with uid `text`."""
    assert graph.isalnum()
    listed = [int(uid) for uid in uids]
    if text is None:
        return _OF_NEW_TEXT.format(uids=listed)
    return _OF_STORED_TEXT.format(uids=listed, text=int(text), graph=graph)


def path_query(pairs: Iterable[tuple[int, int]]) -> str:
    """Return the Cypher that shows the edges between these pairs of tokens' uids."""
    return _OF_PATH.format(pairs=[[int(a), int(b)] for a, b in dict.fromkeys(pairs)])

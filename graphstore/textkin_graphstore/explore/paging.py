"""Lists filtered pages of texts. One filter picks the source: an index or node to start from.

A source yields texts in the order of a `key`, and stops as soon as the page is full. A cursor is
the last key and how many texts had it. A source with no order gives every text the key 0.

Other filters are tested text by text, so a page costs more where few texts pass. `disagrees` and
`labelled=false` have no source of their own, and at worst read every labelled text.
"""

import json
import math
from collections.abc import Iterator

import regex

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import text_key
from textkin_graphstore.model.trained import ranking_of
from textkin_graphstore.projects import label_uid
from textkin_schema.errors import InputError
from textkin_schema.records.overview import MOST_LISTED, ListedText, TextFilter, TextPage

_FILTERED = """
WITH t, key,
     COLLECT { MATCH (t)-[:LABELED]->(l:Textkin) RETURN l ORDER BY l.name } AS given,
     COLLECT { MATCH (t)-[p:PREDICTED {model: $model}]->(l:Textkin)
               RETURN {uid: l.uid, name: l.name, score: p.score} ORDER BY p.score DESC } AS answers
WHERE ($keys = [] OR t.key IN $keys)
  AND ($label IS NULL OR $label IN [l IN given | l.uid])
  AND ($labelled IS NULL OR $labelled = (given <> []))
  AND ($predicted IS NULL OR $predicted IN [a IN answers | a.uid])
  AND (NOT $scored OR $low <= answers[-1].score <= $high)
  AND (NOT $disagrees OR (given <> [] AND answers <> [] AND (size(given) <> size(answers)
       OR any(l IN given WHERE NOT l.uid IN [a IN answers | a.uid]))))
WITH t, key, given, answers SKIP $skip LIMIT $limit
RETURN key, t.id, t.body, t.extra, [l IN given | l.name], [a IN answers | [a.name, a.score]]
"""
_IN_FILE_ORDER = """
MATCH (t:Textkin)
USING INDEX t:Textkin(project, position)
WHERE t.project = $project AND t.position >= toInteger($start) AND t:Text
WITH t ORDER BY t.project, t.position
WITH t, t.position AS key
"""
_BY_ID = """
UNWIND $keys AS wanted
MATCH (t:Textkin {key: wanted})
WITH t, 0 AS key
"""
_BY_WORDS = """
CALL db.index.fulltext.queryNodes('textkin_body', $words) YIELD node AS t
WHERE t.project = $project AND t:Text
WITH t, 0 AS key
"""
_BY_LABEL = """
MATCH (l:Label:Textkin {project: $project}) WHERE $label IS NULL OR l.uid = $label
WITH l ORDER BY l.name
CALL (l) { MATCH (l)<-[:LABELED]-(t) RETURN t }
WITH l, t
WHERE $label IS NOT NULL OR all(other IN [(t)-[:LABELED]->(o) | o.uid] WHERE other >= l.uid)
WITH t, 0 AS key
"""
# A text with several predicted labels is listed at its weakest.
_BY_SCORE = """
MATCH (t)-[r:PREDICTED]->(l)
USING INDEX r:PREDICTED(ranking, score)
WHERE r.ranking = $ranking AND r.score >= $start AND r.score <= $high
WITH t, r, l ORDER BY r.ranking, r.score
WITH t, r, l
WHERE all(other IN [(t)-[p:PREDICTED {model: $model}]->(o) | [p.score, o.uid]]
          WHERE other >= [r.score, l.uid])
WITH t, r.score AS key
"""
# The index would pass over many other labels' edges to find those of a rare one.
_BY_RARE_PREDICTION = """
MATCH (:Textkin {uid: $predicted})<-[:PREDICTED {model: $model}]-(t)
WITH t, COLLECT { MATCH (t)-[p:PREDICTED {model: $model}]->() RETURN min(p.score) }[0] AS key
WHERE key >= $start
WITH t, key ORDER BY key, t.uid
"""
_PREDICTIONS_OF = "MATCH (l:Textkin {uid: $uid}) RETURN COUNT { (l)<-[:PREDICTED]-() }"
RARE_UP_TO = 2000
_MOST_WORDS = 20
_SEARCHABLE = regex.compile(r"[\p{L}\p{N}\p{Extended_Pictographic}]")


def find_page(store: Store, project: str, model: int | None, asked: TextFilter) -> TextPage:
    start, skip = _read_cursor(asked.after)
    scored = asked.min_score is not None or asked.max_score is not None
    low, high = asked.min_score or 0.0, 1.0 if asked.max_score is None else asked.max_score
    source = _source(store, project, asked, scored)
    found = store.read(
        source + _FILTERED,
        project=project,
        model=model,
        ranking=ranking_of(project, model or 0),
        keys=[text_key(project, text_id) for text_id in dict.fromkeys(asked.id)],
        words=_lucene_query(asked.search or ""),
        label=asked.label and label_uid(project, asked.label),
        labelled=asked.labelled,
        predicted=asked.predicted and label_uid(project, asked.predicted),
        scored=scored,
        low=low,
        high=high,
        disagrees=asked.disagrees,
        start=max(start, low) if source == _BY_SCORE else start,
        skip=skip,
        limit=asked.limit + 1,
    )
    rows, cursor = found[: asked.limit], None
    if len(found) > asked.limit:
        last = rows[-1][0]
        cursor = f"{last!r}_{sum(row[0] == last for row in rows) + skip * (last == start)}"
    texts = [
        ListedText(
            id=text_id,
            text=body,
            extra=json.loads(extra or "{}"),
            labels=labels,
            predicted=dict(answers),
        )
        for _, text_id, body, extra, labels, answers in rows
    ]
    return TextPage(texts=texts, next=cursor)


def all_texts(store: Store, project: str, model: int | None) -> Iterator[ListedText]:
    """Yield all of the project's texts, in the order of their first ingest."""
    after = None
    while True:
        page = find_page(store, project, model, TextFilter(limit=MOST_LISTED, after=after))
        yield from page.texts
        if (after := page.next) is None:
            return


def _source(store: Store, project: str, asked: TextFilter, scored: bool) -> str:
    if asked.search and asked.search.strip():
        return _BY_WORDS
    if asked.id:
        return _BY_ID
    if asked.label or asked.labelled or asked.disagrees:
        return _BY_LABEL
    if asked.predicted:
        edges = store.read(_PREDICTIONS_OF, uid=label_uid(project, asked.predicted))
        return _BY_SCORE if edges and edges[0][0] > RARE_UP_TO else _BY_RARE_PREDICTION
    return _BY_SCORE if scored else _IN_FILE_ORDER


def _lucene_query(search: str) -> str:
    """Build a query that requires every word, escaping anything that is Lucene's syntax."""
    words = [word for word in search.lower().split() if _SEARCHABLE.search(word)]
    if search.strip() and not 0 < len(words) <= _MOST_WORDS:
        raise InputError(f"Search for 1 to {_MOST_WORDS} words of letters, digits or emoji.")
    clauses = []
    for word in words:
        phrase = '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'
        clauses.append(f"+({phrase} {word}*)" if word.isalnum() else f"+{phrase}")
    return " ".join(clauses)


def _read_cursor(cursor: str | None) -> tuple[float, int]:
    if cursor is None:
        return 0, 0
    try:
        key, _, count = cursor.partition("_")
        start, skip = float(key), int(count)
    except ValueError:
        start, skip = math.nan, 0
    if not (0 <= start < 2**53 and 0 <= skip < 2**31):
        raise InputError(f"{cursor!r} is no cursor. Give `after` the `next` of the page before.")
    return start, skip

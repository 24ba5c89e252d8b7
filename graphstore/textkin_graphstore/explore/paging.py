"""Lists filtered pages of texts. One filter picks the source: an index or node to start from.

A source yields texts in the order of a `key` and then of their uids, neither of which a relabelling
changes. A cursor is the last text's key and uid, so no text is skipped or repeated.

Other filters are tested text by text, so a page costs more where few texts pass. `disagrees` and
`labelled=false` have no source of their own, and at worst read every labelled text. A search, and a
filter by label, sort all that they find.
"""

import json
import math
import unicodedata
from collections.abc import Iterator

import regex
from neo4j import Record

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import text_key
from textkin_graphstore.layout import prepare_search
from textkin_graphstore.model.trained import ranking_of
from textkin_graphstore.projects import label_uid, scoped
from textkin_schema.errors import InputError
from textkin_schema.records.overview import MOST_LISTED, ListedText, TextFilter, TextPage

_PASSING = """
WITH t, key
WHERE ($keys = [] OR t.key IN $keys) AND [key, t.uid] > [$start, $uid]
WITH t, key,
     COLLECT { MATCH (t)-[:LABELED]->(l:Textkin) WHERE coalesce(l.target, '') = $target
               RETURN l ORDER BY l.name } AS given,
     CASE WHEN $with_answers THEN
         COLLECT { MATCH (t)-[p:PREDICTED {model: $model}]->(l:Textkin)
                   RETURN {uid: l.uid, name: l.name, score: p.score} ORDER BY p.score DESC }
     END AS answers
WHERE ($only.label IS NULL OR $only.label IN [l IN given | l.uid])
  AND ($only.labelled IS NULL OR $only.labelled = (given <> []))
  AND ($only.predicted IS NULL OR $only.predicted IN [a IN answers | a.uid])
  AND (NOT $scored OR $low <= answers[-1].score <= $high)
  AND (NOT $disagrees OR (given <> [] AND answers <> [] AND (size(given) <> size(answers)
       OR any(l IN given WHERE NOT l.uid IN [a IN answers | a.uid]))))
"""
_PAGE = """
WITH t, key, given, answers LIMIT $limit
RETURN key, t.uid, t.id, t.body, t.extra,
       [l IN given | l.name], [a IN answers | [a.name, a.score]]
"""
_COUNT = "RETURN count(*)"
_IN_FILE_ORDER = """
MATCH (t:Textkin)
USING INDEX SEEK t:Textkin(project, position)
WHERE t.project = $project AND t.position >= toInteger($start) AND t:Text
WITH t ORDER BY t.project, t.position, t.uid
WITH t, t.position AS key
"""
_BY_ID = """
UNWIND $keys AS wanted
MATCH (t:Textkin {key: wanted})
WITH t, 0 AS first
"""
# A text that has the search for its id comes first, and so does one that a source calls so.
_BY_SEARCH = """
CALL () {
    CALL db.index.fulltext.queryNodes('textkin_body', $words) YIELD node AS t RETURN t
    UNION
    MATCH (t:Textkin {key: $sought}) RETURN t
    UNION
    MATCH (t:Textkin {alias: $sought}) USING INDEX SEEK t:Textkin(alias) RETURN t
}
WITH t WHERE t.project = $project AND t:Text
WITH t, CASE WHEN $sought IN [t.key, t.alias] THEN 1 ELSE 0 END AS first
"""
_BY_LABEL = """
MATCH (l:Label:Textkin {project: $project})
WHERE coalesce(l.target, '') = $target AND ($only.label IS NULL OR l.uid = $only.label)
CALL (l) { MATCH (l)<-[:LABELED]-(t) RETURN t }
WITH DISTINCT t, 0 AS first
"""
_SORTED_BY_FILE = """
WITH t, CASE first WHEN 1 THEN -1 ELSE t.position END AS key ORDER BY key, t.uid
"""
_SORTED_BY_SCORE = """
WITH t, COLLECT { MATCH (t)-[p:PREDICTED {model: $model}]->() RETURN min(p.score) }[0] AS key
ORDER BY key, t.uid
"""
# A text with several predicted labels is listed at its weakest.
_BY_SCORE = """
MATCH (t)-[r:PREDICTED]->(l)
USING INDEX SEEK r:PREDICTED(ranking, score)
WHERE r.ranking = $ranking AND r.score >= $lowest AND r.score <= $high
WITH t, r, l ORDER BY r.ranking, r.score, t.uid
WITH t, r, l
WHERE all(other IN [(t)-[p:PREDICTED {model: $model}]->(o) | [p.score, o.uid]]
          WHERE other >= [r.score, l.uid])
WITH t, r.score AS key
"""
# The index would pass over many other labels' edges to find those of a rare one.
_BY_RARE_PREDICTION = "MATCH (:Textkin {uid: $only.predicted})<-[:PREDICTED {model: $model}]-(t)"
_PREDICTIONS_OF = "MATCH (l:Textkin {uid: $uid}) RETURN COUNT { (l)<-[:PREDICTED]-() }"
RARE_UP_TO = 2000
_MOST_WORDS = 20
_SEARCHABLE = regex.compile(r"[\p{L}\p{N}\p{Extended_Pictographic}]")
#: The index keeps an apostrophe inside a word, and tells these apart.
_APOSTROPHES = "'’‘ʼ＇"
_APOSTROPHE = regex.compile(rf"(?<=\w)[{_APOSTROPHES}`´](?=\w)")
_PLAIN_WORD = regex.compile(rf"[\p{{L}}\p{{N}}\p{{M}}{_APOSTROPHES}]+")


def find_page(store: Store, project: str, model: int | None, asked: TextFilter) -> TextPage:
    found = _read(store, project, model, asked, _PAGE)
    rows = found[: asked.limit]
    texts = [
        ListedText(
            id=text_id,
            text=body,
            extra=json.loads(extra or "{}"),
            labels=labels,
            predicted=dict(answers),
        )
        for _, _, text_id, body, extra, labels, answers in rows
    ]
    cursor = f"{rows[-1][0]!r}_{rows[-1][1]}" if len(found) > asked.limit else None
    return TextPage(texts=texts, next=cursor)


def count_passing(store: Store, project: str, model: int | None, asked: TextFilter) -> int:
    """Count the texts that pass the filters. Unlike a page, this reads all of their source."""
    return int(_read(store, project, model, asked, _COUNT)[0][0])


def all_texts(store: Store, project: str, model: int | None) -> Iterator[ListedText]:
    """Yield all of the project's texts, in the order of their first ingest."""
    after = None
    while True:
        page = find_page(store, project, model, TextFilter(limit=MOST_LISTED, after=after))
        yield from page.texts
        if (after := page.next) is None:
            return


def _read(
    store: Store, project: str, model: int | None, asked: TextFilter, ending: str
) -> list[Record]:
    start, uid = _read_cursor(asked.after)
    scored = asked.min_score is not None or asked.max_score is not None
    low, high = asked.min_score or 0.0, 1.0 if asked.max_score is None else asked.max_score
    search = (asked.search or "").strip()
    return store.read(
        _source(store, project, asked, scored) + _PASSING + ending,
        **scoped(project),
        model=model,
        ranking=ranking_of(project, model or 0),
        keys=[text_key(project, text_id) for text_id in dict.fromkeys(asked.id)],
        words=_lucene_query(search),
        sought=text_key(project, search),
        # Neo4j would plan anew for each mixture of null parameters, but never looks into a map.
        only={
            "label": asked.label and label_uid(project, asked.label),
            "labelled": asked.labelled,
            "predicted": asked.predicted and label_uid(project, asked.predicted),
        },
        scored=scored,
        low=low,
        high=high,
        disagrees=asked.disagrees,
        with_answers=ending == _PAGE or scored or asked.disagrees or bool(asked.predicted),
        start=start,
        uid=uid,
        lowest=max(start, low),
        limit=asked.limit + 1,
    )


def _source(store: Store, project: str, asked: TextFilter, scored: bool) -> str:
    sorted_ = _SORTED_BY_SCORE if scored or asked.predicted else _SORTED_BY_FILE
    if asked.search and asked.search.strip():
        prepare_search(store)
        return _BY_SEARCH + sorted_
    if asked.id:
        return _BY_ID + sorted_
    if asked.label or asked.labelled or asked.disagrees:
        return _BY_LABEL + sorted_
    if asked.predicted:
        edges = store.read(_PREDICTIONS_OF, uid=label_uid(project, asked.predicted))
        return _BY_SCORE if edges and edges[0][0] > RARE_UP_TO else _BY_RARE_PREDICTION + sorted_
    return _BY_SCORE if scored else _IN_FILE_ORDER


def _lucene_query(search: str) -> str:
    """Build a query that requires every word, escaping anything that is Lucene's syntax."""
    words = [word for word in search.lower().split() if _SEARCHABLE.search(word)]
    if search and not 0 < len(words) <= _MOST_WORDS:
        raise InputError(f"Search for 1 to {_MOST_WORDS} words of letters, digits or emoji.")
    return " ".join(f"+({' '.join(map(_clause, _spellings(word)))})" for word in words)


def _spellings(word: str) -> list[str]:
    """List the ways in which keyboards and programs write one word."""
    bare = word.strip(_APOSTROPHES) or word
    forms = {unicodedata.normalize(form, bare) for form in ("NFC", "NFD")}
    return sorted({_APOSTROPHE.sub(mark, form) for form in forms for mark in _APOSTROPHES})


def _clause(word: str) -> str:
    phrase = '"' + word.replace("\\", "\\\\").replace('"', '\\"') + '"'
    return f"{phrase} {word}*" if _PLAIN_WORD.fullmatch(word) else phrase


def _read_cursor(cursor: str | None) -> tuple[float, int]:
    if cursor is None:
        return -2.0, 0
    try:
        key, _, last = cursor.partition("_")
        start, uid = float(key), int(last)
    except ValueError:
        start, uid = math.nan, 0
    if not (-1 <= start < 2**53 and -(2**63) <= uid < 2**63):
        raise InputError(f"{cursor!r} is no cursor. Give `after` the `next` of the page before.")
    return start, uid

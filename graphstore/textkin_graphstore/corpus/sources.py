"""Reads and writes Source nodes, and migrates a project that had none.

A source's rows are in Rows nodes, one for each part of the job that read it. `keys` refers to the
texts in the file's order, and `line` orders the nodes. Neither holds any of a text.
"""

import json
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import datetime
from typing import Any, NamedTuple

from neo4j import ManagedTransaction

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.columns import column_properties
from textkin_graphstore.projects import project_uid, scoped
from textkin_schema.keys import uid
from textkin_schema.records.sources import EARLIER, Intake, Provenance, SourceInfo

_RESERVE = """
MATCH (p:Textkin {uid: $project})
SET p.lock = true REMOVE p.lock
WITH p
SET p.last_source = coalesce(p.last_source, 0) + 1
RETURN p.last_source
"""
_LIST = """
MATCH (s:Source:Textkin {project: $project})
RETURN s.number, s.added, s.read,
       reduce(n = 0, rows IN [(s)-[:HAS_ROWS]->(r {job: s.job}) | size(r.keys)] | n + rows),
       s.provenance
ORDER BY s.read DESC, s.number DESC
"""
_LABELLED = """
MATCH (l:Label:Textkin {project: $project})<-[r:LABELED]-(t) WHERE coalesce(l.target, '') = $target
RETURN r.source, count(DISTINCT t)
"""
_PROVENANCES = "MATCH (s:Source:Textkin {project: $project}) RETURN s.number, s.provenance"
_EVERYWHERE = "MATCH (s:Source:Textkin) RETURN s.project, s.provenance ORDER BY s.read DESC"
_OPEN_ROWS = """
MERGE (r:Textkin {uid: $uid})
ON CREATE SET r:Rows, r.project = $project, r.job = $job, r.line = $line
RETURN r.fates
"""
# A job that may yet be retried needs the rows that it has written, to know what the file lacks.
_CLOSE_ROWS = """
MATCH (r:Textkin {uid: $uid})
SET r.keys = $keys, r.fates = $fates
MERGE (s:Textkin {uid: $source})
ON CREATE SET s:Source, s.project = r.project, s.number = $number, s.added = datetime()
MERGE (s)-[:HAS_ROWS]->(r)
WITH s, r WHERE s.job IS NULL OR s.job <> r.job
SET s.job = r.job, s.read = datetime(), s.name = $name, s.provenance = $provenance
WITH s
MATCH (s)-[:HAS_ROWS]->(old)
WHERE old.job <> s.job
WITH old.job AS job, collect(old) AS pages
WHERE NOT EXISTS { MATCH (j:Job:Textkin {id: job}) WHERE j.state <> 'done' }
FOREACH (page IN pages | DETACH DELETE page)
"""
_PAGES = "MATCH (:Textkin {uid: $source})-[:HAS_ROWS]->(r {job: $job}) RETURN r.uid ORDER BY r.line"
_KEYS = "MATCH (r:Textkin {uid: $uid}) RETURN r.keys"
_COLUMNS = f"""{texts.NEXT_PAGE}
RETURN collect([t.position, t.uid, CASE WHEN t:Text THEN coalesce(t.extra, '{{}}') END])
"""
_ADOPT = """
UNWIND $texts AS text
MATCH (t:Textkin {uid: text[0]})
SET t += text[1], t.sources = coalesce(t.sources, [$number]), t.says = coalesce(t.says, [0])
REMOVE t.added_by, t.changed_by, t.reworded
FOREACH (r IN [(t)-[r:LABELED]->(:Textkin) WHERE r.source IS NULL | r] | SET r.source = $number)
RETURN collect(t.key)
"""
_RESERVE_EARLIER = """
MATCH (p:Textkin {uid: $project}) SET p.last_source = coalesce(p.last_source, $number)
"""
_MIGRATION = "migration"


class Known(NamedTuple):
    """A known source is one that a project has, with what serves to know it again."""

    number: int
    added: datetime
    read: datetime
    rows: int
    provenance: Provenance


def source_uid(project: str, number: int | None) -> int:
    return uid("source", project, number)


def reserve_number(store: Store, project: str) -> int:
    """Reserve a number. Its Source node is made when the first of its rows are written."""
    return int(store.write(_RESERVE, project=project_uid(project))[0][0])


def known_sources(store: Store, project: str) -> list[Known]:
    """List the sources, the last read first."""
    return [
        Known(
            number, added.to_native(), read.to_native(), rows, Provenance.model_validate_json(kept)
        )
        for number, added, read, rows, kept in store.read(_LIST, project=project)
    ]


def labelled_by(store: Store, project: str) -> Counter[int]:
    """Count the texts whose labels came from each source."""
    return Counter({found[0]: found[1] for found in store.read(_LABELLED, **scoped(project))})


def list_sources(store: Store, project: str) -> list[SourceInfo]:
    labelled = labelled_by(store, project)
    return [
        SourceInfo(**one._asdict(), **dict(one.provenance), labelled=labelled[one.number])
        for one in sorted(known_sources(store, project), key=lambda one: one.number)
    ]


def provenances(tx: ManagedTransaction, project: str) -> dict[int, Provenance]:
    found = tx.run(_PROVENANCES, project=project)
    return {number: Provenance.model_validate_json(kept) for number, kept in found}


def all_provenances(store: Store) -> list[tuple[str, Provenance]]:
    """List every source with the name of its project, the last read first."""
    return [(name, Provenance.model_validate_json(kept)) for name, kept in store.read(_EVERYWHERE)]


def open_rows(tx: ManagedTransaction, project: str, job: str, line: int) -> bytes | None:
    """Begin a part's Rows node. If the part has been written before, return its rows' fates."""
    asked: dict[str, Any] = {"project": project, "job": job, "line": line}
    fates: bytes | None = tx.run(_OPEN_ROWS, asked, uid=uid("rows", project, job, line)).value()[0]
    return fates


def close_rows(
    tx: ManagedTransaction,
    project: str,
    job: str,
    line: int,
    intake: Intake,
    keys: Sequence[int],
    fates: bytes = b"",
) -> None:
    """Record a part's rows, and with a job's first part the source as it now is."""
    tx.run(
        _CLOSE_ROWS,
        uid=uid("rows", project, job, line),
        keys=keys,
        fates=fates,
        source=source_uid(project, intake.number),
        number=intake.number,
        name=intake.source.name,
        provenance=intake.source.model_dump_json(),
    ).consume()


def row_keys(store: Store, project: str, number: int | None, job: str) -> Iterator[int]:
    """Yield the keys of the texts that a job found in a source, in the file's order."""
    for (page,) in store.read(_PAGES, source=source_uid(project, number), job=job):
        yield from store.read(_KEYS, uid=page)[0][0]


def adopt_earlier(store: Store, project: str) -> None:
    """Take a project from format 1 to 2: its texts and labels become those of one source.

    No file can take back that source's labels, since any of them may be a person's. A file that
    gives a text the same labels becomes their source.
    """
    store.write(_RESERVE_EARLIER, project=project_uid(project), number=EARLIER.number)
    for line, page in enumerate(texts.pages(store, _COLUMNS, project)):
        current = [(text, column_properties(json.loads(extra))) for _, text, extra in page if extra]

        def adopt(tx: ManagedTransaction, line: int = line, current: Any = current) -> None:
            open_rows(tx, project, _MIGRATION, line)
            keys = tx.run(_ADOPT, texts=current, number=EARLIER.number).value()[0]
            close_rows(tx, project, _MIGRATION, line, EARLIER, keys)

        store.transact(adopt)

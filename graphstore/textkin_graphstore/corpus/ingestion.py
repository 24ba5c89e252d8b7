"""Adds, updates and retires Text nodes, on record. Every write can be repeated."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from functools import partial
from typing import Any

import numpy as np
from neo4j import ManagedTransaction

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import history, matching, sources
from textkin_graphstore.corpus.columns import column_properties
from textkin_graphstore.corpus.history import Cause
from textkin_graphstore.corpus.marks import Labels, Marks, mark_properties
from textkin_graphstore.corpus.matching import Held, Match, saying
from textkin_graphstore.corpus.precedence import Fate, label_columns, settle, taken_back
from textkin_graphstore.corpus.relabelling import write_labels
from textkin_graphstore.corpus.texts import NEXT_PAGE, PAGE, pages, text_key, text_uid
from textkin_graphstore.members import in_pages
from textkin_graphstore.projects import project_uid
from textkin_graphstore.server.faults import require_room
from textkin_schema.arrays import Ints
from textkin_schema.keys import body_digest
from textkin_schema.payloads import IncomingText
from textkin_schema.records.sources import Intake, Provenance
from textkin_schema.scope import MAIN, scope

# The next two queries keep the project's count of texts, so that the web app needs no scan.
_RETIRE = """
UNWIND $keys AS key
MATCH (t:Textkin {key: key})
SET t.id = t.id
WITH t WHERE t:Text
REMOVE t:Text, t.key
SET t:RetiredText
FOREACH (link IN [(t)-[r:LABELED|PREDICTED]->(:Textkin) | r] | DELETE link)
WITH count(t) AS retired WHERE retired > 0
MATCH (p:Textkin {uid: $project})
SET p.texts = p.texts - retired
RETURN retired
"""
# A retired text that comes back must not bring along what was said of it before.
_CREATE = """
UNWIND $texts AS text
MERGE (t:Textkin {uid: text.uid})
WITH t, text, t:Text AS counted
REMOVE t:RetiredText
SET t:Text, t = text
WITH count(CASE WHEN NOT counted THEN 1 END) AS added WHERE added > 0
MATCH (p:Textkin {uid: $project})
SET p.texts = p.texts + added, p.classified_by = null
"""
_UPDATE = "UNWIND $changes AS change MATCH (t:Textkin {key: change[0]}) SET t += change[1]"
_KEYS = f"{NEXT_PAGE} RETURN collect([t.position, t.uid, t.key])"
_LABELLED_BY = """
MATCH (:Label:Textkin {project: $project})<-[:LABELED {source: $source}]-(t)
RETURN collect(DISTINCT t.key)
"""
# The count is kept with the job, so that a step which is repeated reports the whole of it.
_COUNT_REMOVED = """
MATCH (j:Job:Textkin {id: $job})
SET j.removed = coalesce(j.removed, 0) + $count
RETURN j.removed
"""
_DELETE_RETIRED = """
UNWIND $uids AS uid
MATCH (t:Textkin {uid: uid})
SET t.id = t.id
WITH t WHERE t:RetiredText
DETACH DELETE t
"""


def write_texts(
    store: Store, project: str, rows: Sequence[IncomingText], intake: Intake, cause: Cause
) -> list[Fate]:
    """Write rows of distinct ids in one transaction. A repeat only reports their fates again."""

    def write(tx: ManagedTransaction) -> bytes:
        if (fates := sources.open_rows(tx, project, cause.id, rows[0].line)) is not None:
            return fates
        matches = matching.match_rows(project, intake, rows, partial(matching.lock_named, tx))
        labelled = any(text and (text.labels or text.targets) for _, text, _ in matches)
        batch = _Batch(project, intake, sources.provenances(tx, project) if labelled else {})
        handles = _new_handles(tx, project, intake, rows, matches)
        fates = bytes(
            batch.add(row, match, handles.get(row.id, row.id))
            for row, match in zip(rows, matches, strict=True)
        )
        batch.write(tx, cause)
        sources.close_rows(tx, project, cause.id, rows[0].line, intake, batch.keys, fates)
        return fates

    require_room(store.settings)
    fates = {value: Fate(value) for value in range(256)}
    return [fates[value] for value in store.transact(write)]


def foresee_fates(
    store: Store, project: str, rows: Sequence[IncomingText], intake: Intake
) -> list[Fate]:
    """Say what writing these rows would make of each. The intake must have a number."""
    known = {one.number: one.provenance for one in sources.known_sources(store, project)}
    batch = _Batch(project, intake, known)
    matches = matching.match_rows(project, intake, rows, partial(matching.named, store))
    return [Fate(batch.add(row, match, row.id)) for row, match in zip(rows, matches, strict=True)]


def foresee_mirroring(
    store: Store, project: str, rows: Sequence[IncomingText], intake: Intake
) -> tuple[int, int]:
    """Count the stored texts that these rows stand for, and the labels that a sync would clear."""
    known = {one.number: one.provenance for one in sources.known_sources(store, project)}
    matches = matching.match_rows(project, intake, rows, partial(matching.named, store))
    found = [(row, match.text) for row, match in zip(rows, matches, strict=True) if match.text]
    fates = (
        settle(intake, known, text.marks(target), given, target)[1]
        for row, text in found
        for target, given in ((MAIN, row.labels), *row.targets)
        if not row.refused
    )
    return len(found), sum(Fate.CLEARED in fate for fate in fates)


def remove_missing(store: Store, project: str, intake: Intake, cause: Cause) -> int:
    """Deal with the texts that a job's file lacks, and count those that were changed.

    A sync retires them, and their nodes stay while a graph uses them. Otherwise they lose the
    labels that the file had given them.
    """

    def remove(tx: ManagedTransaction, keys: list[int]) -> None:
        with history.recording(tx, project, cause, keys):
            targets = None if intake.mode == "mirror" else label_columns(intake)
            count = give_up(tx, project, intake.number or 0, keys, targets)
        tx.run(_COUNT_REMOVED, job=cause.id, count=count).consume()

    if intake.mode == "mirror":
        stored = (
            key for page in pages(store, _KEYS, project) for *_, key in page if key is not None
        )
    else:
        stored = store.read(_LABELLED_BY, project=project, source=intake.number)[0][0]
    kept = np.fromiter(sources.row_keys(store, project, intake.number, cause.id), np.int64)
    for keys in in_pages(np.setdiff1d(np.fromiter(stored, np.int64), kept), PAGE):
        store.transact(partial(remove, keys=keys))
    return sum(found[0] for found in store.write(_COUNT_REMOVED, job=cause.id, count=0))


def give_up(
    tx: ManagedTransaction,
    project: str,
    source: int,
    keys: list[int],
    targets: list[str] | None,
    leaving: bool = False,
) -> int:
    """Take a source's labels in `targets` off texts, or with None retire them, and count them.

    A source that is `leaving` the project retracts nothing. So a copy of it keeps the labels that
    it repeats, and the texts remember what the source said, for when it comes back.
    """
    if targets is None:
        return int(sum(tx.run(_RETIRE, keys=keys, project=project_uid(project)).value()))
    return _take_back(tx, project, source, keys, targets, leaving)


def delete_retired(store: Store, uids: Ints) -> None:
    for page in in_pages(uids, PAGE):
        store.write(_DELETE_RETIRED, uids=page)


def _take_back(
    tx: ManagedTransaction,
    project: str,
    source: int,
    keys: list[int],
    targets: list[str],
    leaving: bool,
) -> int:
    found, known = matching.lock_named(tx, keys), sources.provenances(tx, project)
    if leaving:
        known = {n: one.model_copy(update={"echoes": False}) for n, one in known.items()}
    texts = [text for key in keys for text in found.get(key, ()) if text.key == key]
    changed = set()
    for target in targets:
        marks = {text.key: text.marks(target) for text in texts}
        labels = {key: taken_back(known, own, [source]) for key, own in marks.items()}
        write_labels(tx, scope(project, target), labels)
        for own in marks.values():
            if source in own.says and not leaving:
                own.says[source] = 0
        changed |= {key for key, own in marks.items() if len(labels[key]) < len(own.labels)}
    changes = [(text.key, _membership(text) | mark_properties(text.targets)) for text in texts]
    tx.run(_UPDATE, changes=changes).consume()
    return len(changed)


def _new_handles(
    tx: ManagedTransaction,
    project: str,
    intake: Intake,
    rows: Sequence[IncomingText],
    matches: Sequence[Match],
) -> dict[str, str]:
    """Find handles for the new texts whose id is the handle of another."""
    ids = [
        row.id
        for row, (key, text, others) in zip(rows, matches, strict=True)
        if others and row.body and not text and any(other.key == key for other in others)
    ]
    reserved = {match.key for match in matches}
    return matching.free_handles(tx, project, intake.number or 0, ids, reserved)


class _Batch:
    """A batch collects the writes that turn what is stored into what came in."""

    def __init__(self, project: str, intake: Intake, known: Mapping[int, Provenance]) -> None:
        self._project, self._intake, self._known = project, intake, known
        self._source = intake.number or 0
        self._own = {self._source, *intake.source.copy_of}
        self._retire: list[int] = []
        self._create: list[dict[str, Any]] = []
        self._update: dict[int, dict[str, Any]] = {}
        #: These are the labels to write, by target and by the text's key.
        self._labels: dict[str, dict[int, Labels]] = defaultdict(dict)
        self._displaced: list[Held] = []
        #: These are the keys of the rows' texts, in order.
        self.keys: list[int] = []

    def add(self, row: IncomingText, match: Match, handle: str) -> int:
        key, text, others = match
        if text:
            self.keys.append(text.key)
            if not row.refused:
                self._displaced += others
                return self._change(row, key, text)
        elif row.body is not None:
            self._displaced += others
            own = key if handle == row.id else text_key(self._project, handle)
            says, alias = {self._source: saying(row.labels)}, None if own == key else key
            called = {} if own == key else {self._source: key}
            new = Held(
                own, alias, handle, row.body, row.position, row.extra, says, called, False, {}
            )
            self._settle_targets(row, new, is_new_node=True)
            self._store(new)
            self.keys.append(own)
            if row.labels:
                self._labels[MAIN][own] = dict.fromkeys(row.labels, self._source)
            return Fate.NEW if own == key else Fate.NEW | Fate.APART
        elif not row.refused:
            several = len(others) > 1 and not self._intake.kin
            return Fate.UNKNOWN | Fate.APART if several else Fate.UNKNOWN
        return Fate.UNCHANGED

    def write(self, tx: ManagedTransaction, cause: Cause) -> None:
        matched = set(self.keys)
        for text in self._displaced if self._intake.source.kind == "table" else ():
            # In this source, the text's id now names another.
            if self._source in text.says and text.key not in matched:
                del text.says[self._source]
                self._update[text.key] = _membership(text)
        project = {"project": project_uid(self._project)}
        relabelled = [key for labels in self._labels.values() for key in labels]
        with history.recording(tx, self._project, cause, relabelled + self._retire):
            for query, name, values in (
                (_RETIRE, "keys", self._retire),
                (_CREATE, "texts", self._create),
                (_UPDATE, "changes", list(self._update.items())),
            ):
                if values:
                    tx.run(query, {name: values} | project).consume()
            for target, labels in sorted(self._labels.items()):
                write_labels(tx, scope(self._project, target), labels)

    def _change(self, row: IncomingText, key: int, text: Held) -> Fate:
        labels, fate = settle(self._intake, self._known, text, row.labels)
        said, reworded = self._said(text, row.labels, labels), row.body not in (None, text.body)
        before = mark_properties(text.targets)
        fate |= self._settle_targets(row, text, is_new_node=reworded)
        changed = marks if (marks := mark_properties(text.targets)) != before else {}
        if text.says.get(self._source) != said or text.called.get(self._source, text.key) != key:
            text.says[self._source], text.called[self._source] = said, key
            changed |= _membership(text)
        extra = text.extra | row.extra
        for target, _ in row.targets:
            # The column may have been one of the others before.
            extra.pop(target, None)
        if extra != text.extra:
            changed |= dict.fromkeys(column_properties(text.extra)) | column_properties(extra)
            text.extra, fate = extra, fate | Fate.UPDATED
        # A source that still finds the text by its alias keeps that.
        if row.handle and key != text.alias and not (text.alias and text.callers(text.alias)):
            text.alias = changed["alias"] = None if key == text.key else key
        if text.unlabelled and labels:
            changed["unlabelled"] = None
        if row.body is not None and reworded:
            self._retire.append(text.key)
            text.body, fate = row.body, fate | Fate.REWORDED
            self._store(text)
            changed = {"unlabelled": True} if text.unlabelled and not labels else {}
        if changed:
            self._update[text.key] = changed
        if labels != text.labels or (labels and Fate.REWORDED in fate):
            self._labels[MAIN][text.key] = labels
        return fate

    def _settle_targets(self, row: IncomingText, text: Held, is_new_node: bool) -> Fate:
        """Bring the text's marks up to the row. A new node needs the labels of every target."""
        fate = Fate.UNCHANGED
        for target, given in row.targets:
            marks = text.targets[target]
            labels, own = settle(self._intake, self._known, marks, given, target)
            marks.says[self._source] = self._said(marks, given, labels)
            if labels != marks.labels:
                marks.labels = self._labels[target][text.key] = labels
            marks.unlabelled, fate = marks.unlabelled and not labels, fate | own
        for target, marks in text.targets.items() if is_new_node else ():
            if marks.labels:
                self._labels[target][text.key] = marks.labels
        return fate

    def _said(self, marks: Held | Marks, given: Sequence[str], labels: Labels) -> int:
        """A blank cell that has taken nothing back leaves the earlier word standing."""
        if given or self._own.isdisjoint(labels.values()):
            return saying(given)
        return marks.says.get(self._source, saying(labels))

    def _store(self, text: Held) -> None:
        node = {
            "uid": text_uid(self._project, text.id, text.body),
            "project": self._project,
            "key": text.key,
            "alias": text.alias,
            "id": text.id,
            "position": text.position,
            "body": text.body,
            "digest": body_digest(text.body),
            **_membership(text),
        }
        if text.extra:
            node |= column_properties(text.extra)
        if text.targets:
            node |= mark_properties(text.targets)
        self._create.append({name: value for name, value in node.items() if value is not None})


def _membership(text: Held) -> dict[str, Any]:
    renamed = any(key != text.key for key in text.called.values())
    called = [text.called.get(source, text.key) for source in text.says] if renamed else None
    return {"sources": list(text.says), "says": list(text.says.values()), "called": called}

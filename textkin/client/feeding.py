"""Checks a table's rows against each other, which no part could, and packs them into parts."""

import json
import logging
import re
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from itertools import islice
from typing import TypeVar

from textkin.client.pairing import with_handles
from textkin.client.scratch_database import scratch_database
from textkin.files.table import Table
from textkin_schema import limits
from textkin_schema.errors import InputError
from textkin_schema.examples import attributes_in
from textkin_schema.jobs import TEXTS_PER_PART
from textkin_schema.keys import body_digest, derived_id, label_key
from textkin_schema.payloads import IncomingText, Outline, Question
from textkin_schema.records.ingest import MAX_REFUSALS, Conflict, IngestReport, Refusal
from textkin_schema.records.reports import ModelInfo
from textkin_schema.rows import Layout, Row
from textkin_schema.scope import MAIN

logger = logging.getLogger(__name__)

_SPELLINGS_SHOWN = 20
_CHARACTERS_SHOWN = 200

_COPIES = "SELECT digest, copies FROM bodies WHERE digest IN (SELECT value FROM json_each(?))"
_NOTE_COPIES = "REPLACE INTO bodies VALUES (?, ?)"
_NOTE_ID = "INSERT OR IGNORE INTO ids VALUES (?, ?)"
_LINE_OF = "SELECT line FROM ids WHERE id = ?"
_NOTE_LABELS = "INSERT OR IGNORE INTO labelled VALUES (?, ?, ?, FALSE)"
_OTHER_LABELS = "SELECT line, labels FROM labelled WHERE digest = ? AND labels != ? AND NOT told"
_TOLD = "UPDATE labelled SET told = TRUE WHERE digest = ?"

T = TypeVar("T")

_CHARACTERS_PER_PART = 2_000_000
_ROWS_NAMED_AT_ONCE = 500
# A part takes a dozen queries, and as long as a student takes for several thousand texts.
_MOST_PARTS_IN_ONE, _MOST_SCORES_PER_PART = 20, 500_000


def identified(rows: Iterable[Row]) -> Iterator[tuple[Row, str, int | None]]:
    """Yield each row, its id, and the line of an earlier row that had that id, if any."""
    with scratch_database() as seen:
        seen.execute("CREATE TABLE ids (id TEXT PRIMARY KEY, line INTEGER) WITHOUT ROWID")
        for row, text_id in _with_ids(rows):
            earlier = None
            usable = row.fault is None and (row.text is None or row.text.strip())
            if usable and not seen.execute(_NOTE_ID, (text_id, row.line)).rowcount:
                (earlier,) = seen.execute(_LINE_OF, (text_id,)).fetchone()
            yield row, text_id, earlier


def _with_ids(rows: Iterable[Row]) -> Iterator[tuple[Row, str]]:
    """A row with no id gets one from its body, and from the number of copies before it."""
    rest = iter(rows)
    with scratch_database() as seen:
        seen.execute("CREATE TABLE bodies (digest INTEGER PRIMARY KEY, copies INTEGER)")
        while batch := list(islice(rest, _ROWS_NAMED_AT_ONCE)):
            digests = [body_digest(row.text or "") for row in batch if row.id is None]
            copies, unused = dict(seen.execute(_COPIES, (json.dumps(digests),))), iter(digests)
            for row in batch:
                if (text_id := row.id) is None:
                    digest = next(unused)
                    copies[digest] = copies.get(digest, 0) + (not row.repeats)
                    text_id = derived_id(digest, copies[digest])
                yield row, text_id
            seen.executemany(_NOTE_COPIES, copies.items())


class Screening:
    """Checks rows, and fills in a report as they go by. `known` are the project's labels."""

    def __init__(self, layout: Layout, known: Iterable[str] = ()) -> None:
        self._layout = layout
        self._names = {label_key(name): name for name in known}
        self._spellings: dict[str, str] = {}
        self._respelled = 0
        self._counts: Counter[str] = Counter()
        self.report = IngestReport(layout=layout)

    def screened(self, rows: Iterable[Row]) -> Iterator[tuple[Row, str, list[str] | None]]:
        """Yield the rows with their ids and their labels' names, which a refused row lacks."""
        with scratch_database() as seen:
            seen.execute("CREATE TABLE labelled (digest INTEGER PRIMARY KEY, line, labels, told)")
            for row, text_id, earlier in identified(row for row in rows if not row.repeats):
                self.report.read += 1
                if reason := self._reason_to_refuse(row, earlier):
                    self._refuse(row, reason)
                    if earlier is None and len(text_id) <= limits.MAX_ID_CHARS:
                        yield row, text_id, None
                    continue
                if labels := self.named(row.labels):
                    self._note_conflict(seen, row, sorted(labels))
                yield row, text_id, labels
        self.report.labels = self.counts
        self._warn_of_unsplit_labels()

    def named(self, spellings: Sequence[str]) -> list[str]:
        """Return the names of one row's labels, and count them."""
        labels = list(dict.fromkeys(map(self._name_of, spellings)))
        if labels:
            self._counts.update(labels)
        return labels

    @property
    def counts(self) -> dict[str, int]:
        return dict(sorted(self._counts.items()))

    def _reason_to_refuse(self, row: Row, earlier: int | None) -> str | None:
        if row.fault:
            return row.fault
        if row.text is None and row.id is None:
            return "the id is empty"
        if row.text is not None and not row.text.strip():
            return "the text is empty"
        return None if earlier is None else f"{self._layout.unit} {earlier} has the same id"

    def _refuse(self, row: Row, reason: str) -> None:
        self.report.refused += 1
        if len(self.report.refusals) < MAX_REFUSALS:
            shown = row.id and row.id[:_CHARACTERS_SHOWN]
            self.report.refusals.append(Refusal(line=row.line, id=shown, reason=reason))

    def _name_of(self, spelling: str) -> str:
        """The first spelling of a label is its name."""
        if spelling in self._spellings:
            return self._spellings[spelling]
        name = self._names.setdefault(label_key(spelling), spelling)
        if len(self._names) > limits.MAX_LABELS:
            raise InputError(
                f"There are more than {limits.MAX_LABELS:,} different labels, so this is probably "
                "not the label column. Name it with --label-column, or pass --no-labels."
            )
        if name != spelling:
            self._respelled += 1
            if self._respelled <= _SPELLINGS_SHOWN:
                logger.info("The label %r is read as %r.", spelling, name)
        if len(self._spellings) < 10 * limits.MAX_LABELS:
            self._spellings[spelling] = name
        return name

    def _note_conflict(self, seen: sqlite3.Connection, row: Row, labels: list[str]) -> None:
        if row.text is None:
            return
        digest, listed = body_digest(row.text), json.dumps(labels)
        if seen.execute(_NOTE_LABELS, (digest, row.line, listed)).rowcount:
            return
        if other := seen.execute(_OTHER_LABELS, (digest, listed)).fetchone():
            seen.execute(_TOLD, (digest,))
            self.report.conflicting += 1
            if len(self.report.conflicts) < MAX_REFUSALS:
                conflict = Conflict(
                    text=row.text[:_CHARACTERS_SHOWN],
                    lines=(other[0], row.line),
                    labels=(json.loads(other[1]), labels),
                )
                self.report.conflicts.append(conflict)

    def _warn_of_unsplit_labels(self) -> None:
        """A label such as "billing, bug" is probably two, if each is also a label alone."""
        for name in self.report.labels:
            separator = re.search(r"[,;|]", name)
            parts = name.split(separator[0]) if separator else []
            if separator and all(label_key(part) in self._names for part in parts):
                logger.warning(
                    "%r was read as one label. If it is several, pass --label-separator %r.",
                    name,
                    separator[0],
                )
                return


def preview(table: Table) -> IngestReport:
    """Say what a table holds. The store is not asked, so every sound row counts as new."""
    table.labelling.review()
    feed = IngestFeed(table, {})
    feed.report.new = sum(not text.refused for batch in feed.batches(0) for text in batch)
    feed.report.dry_run = True
    return feed.report


def questions(rows: Iterable[Row], linked: Sequence[str]) -> Iterator[Question]:
    """`linked` names the columns that the model reads beside the text."""
    for row, name in _with_ids(rows):
        attributes = attributes_in(row.extra, linked) if linked else ()
        # The constructor would take as long as reading the row has.
        yield tuple.__new__(Question, (name, row.text or "", row.fault, attributes))


def question_parts(rows: Iterable[Row], linked: Sequence[str]) -> Iterator[list[Question]]:
    return _batches(questions(rows, linked), _length_of)


def parts_for_model(
    rows: Iterable[Row], model: ModelInfo, answer: Mapping[str, object]
) -> Iterator[list[Question]]:
    """A student that asks no graph gets larger parts. `answer` has the job's settings."""
    scale = 1
    if getattr(model.recipe.fit, "student", False) and not answer.get("cascade"):
        fitting = _MOST_SCORES_PER_PART // (len(model.labels) * TEXTS_PER_PART)
        scale = max(1, min(_MOST_PARTS_IN_ONE, fitting))
    return _batches(questions(rows, model.recipe.linked_columns), _length_of, scale)


def _length_of(question: Question) -> int:
    return len(question.text)


class IngestFeed:
    """Turns a table's rows into batches, and counts labels and columns. `known` are by target."""

    def __init__(self, table: Table, known: Mapping[str, Iterable[str]]) -> None:
        self._table, self._screening = table, Screening(table.layout, known.get(MAIN, ()))
        self._of_targets = {
            t: Screening(table.layout, known.get(t, ())) for t in table.layout.targets
        }
        self._columns: dict[str, None] = {}
        self.report = self._screening.report

    def batches(
        self, first_position: int, stored: Iterable[Outline] | None = None
    ) -> Iterator[list[IncomingText]]:
        """`stored` has the texts that the rows may have under other ids."""
        texts = self._incoming(first_position)
        if stored is not None:
            rows = ((row, text_id) for row, text_id, _ in identified(self._table.rows()))
            texts = with_handles(texts, rows, stored, self._table.layout.columns)
        return _batches(texts, lambda text: len(text.body or "") + len(str(text.extra)))

    def columns(self) -> list[str]:
        """Return the further columns that the rows had, in the file's order."""
        order = {name.strip(): place for place, name in enumerate(self._table.layout.columns)}
        return sorted(self._columns, key=lambda name: order.get(name, len(order)))

    def _incoming(self, position: int) -> Iterator[IncomingText]:
        for row, text_id, labels in self._screening.screened(self._table.rows()):
            if labels is None:
                yield IncomingText(row.line, text_id, None, [], {}, position, refused=True)
                continue
            self._columns |= dict.fromkeys(row.extra)
            further = tuple((t, self._of_targets[t].named(given)) for t, given in row.targets)
            yield IncomingText(
                row.line, text_id, row.text, labels, row.extra, position, targets=further
            )
            position += 1
        self.report.targets = {target: one.counts for target, one in self._of_targets.items()}


def _batches(items: Iterable[T], size_of: Callable[[T], int], scale: int = 1) -> Iterator[list[T]]:
    batch: list[T] = []
    size, most = 0, scale * TEXTS_PER_PART
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == most or size > _CHARACTERS_PER_PART:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

"""The caller's side of a job: turns rows into the payloads of parts."""

import logging
import sqlite3
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing
from typing import TypeVar

from textkin.graphstore import projects, texts
from textkin.graphstore.connection import Store
from textkin.schema.errors import InputError
from textkin.schema.examples import attributes_in
from textkin.schema.ingest_report import MAX_REFUSALS, IngestReport, Refusal
from textkin.schema.keys import body_digest, derived_id, label_key
from textkin.schema.payloads import QUESTIONS, TEXTS, IncomingText, Question
from textkin.schema.rows import Layout, Row

logger = logging.getLogger(__name__)

T = TypeVar("T")

TEXTS_PER_PART = 1000
MAX_LABELS = 10_000
_CHARACTERS_PER_PART = 2_000_000

_COUNT_BODY = (
    "INSERT INTO bodies VALUES (?, 1) ON CONFLICT (digest) DO UPDATE SET copies = copies + 1"
)
_COPIES = "SELECT copies FROM bodies WHERE digest = ?"
_NOTE_ID = "INSERT OR IGNORE INTO ids VALUES (?, ?)"
_LINE_OF = "SELECT line FROM ids WHERE id = ?"


def identified(rows: Iterable[Row]) -> Iterator[tuple[Row, str, int | None]]:
    """Each row, its id, and the line of an earlier row that had that id, if any."""
    # A nameless database is a temporary file, so memory stays flat however long the input is.
    with closing(sqlite3.connect("")) as seen:
        seen.execute("CREATE TABLE ids (id TEXT PRIMARY KEY, line INTEGER) WITHOUT ROWID")
        seen.execute("CREATE TABLE bodies (digest INTEGER PRIMARY KEY, copies INTEGER)")
        for row in rows:
            earlier = None
            if row.id is None:
                digest = body_digest(row.text or "")
                seen.execute(_COUNT_BODY, (digest,))
                text_id = derived_id(digest, seen.execute(_COPIES, (digest,)).fetchone()[0])
            else:
                text_id = row.id
            usable = row.fault is None and (row.text is None or row.text.strip())
            if usable and not seen.execute(_NOTE_ID, (text_id, row.line)).rowcount:
                (earlier,) = seen.execute(_LINE_OF, (text_id,)).fetchone()
            yield row, text_id, earlier


def questions(rows: Iterable[Row], linked: Sequence[str]) -> Iterator[Question]:
    """`linked` names the columns that the model reads beside the text."""
    for row, name, _ in identified(rows):
        yield Question(name, row.text or "", row.fault, attributes_in(row.extra, linked))


def question_parts(rows: Iterable[Row], linked: Sequence[str]) -> Iterator[bytes]:
    batches = _batches(questions(rows, linked), lambda question: len(question.text))
    return map(QUESTIONS.dump, batches)


class IngestFeed:
    """Checks rows against each other, which no part could, and counts what it has read."""

    def __init__(self, store: Store, project: str, layout: Layout) -> None:
        self._store, self._project, self._layout = store, project, layout
        self._names = {label_key(name): name for name in projects.label_counts(store, project)}
        self._spellings: dict[str, str] = {}
        self._labels: Counter[str] = Counter()
        self._columns: dict[str, None] = {}
        self.report = IngestReport(layout=layout)

    def parts(self, rows: Iterable[Row]) -> Iterator[bytes]:
        def size(text: IncomingText) -> int:
            return len(text.body or "") + len(str(text.extra))

        yield from map(TEXTS.dump, _batches(self._accepted(rows), size))
        self.report.labels = dict(sorted(self._labels.items()))
        order = {name.strip(): place for place, name in enumerate(self._layout.columns)}
        columns = sorted(self._columns, key=lambda name: order.get(name, len(order)))
        projects.create_project(self._store, self._project)
        projects.add_columns(self._store, self._project, columns, self._layout.text_column)
        projects.create_labels(self._store, self._project, self._labels)

    def _accepted(self, rows: Iterable[Row]) -> Iterator[IncomingText]:
        first = texts.next_position(self._store, self._project)
        for place, (row, text_id, earlier) in enumerate(identified(rows)):
            self.report.read += 1
            if reason := _reason_to_refuse(row, earlier):
                self.report.refused += 1
                if len(self.report.refusals) < MAX_REFUSALS:
                    self.report.refusals.append(Refusal(line=row.line, id=row.id, reason=reason))
                continue
            labels = list(dict.fromkeys(map(self._name_of, row.labels)))
            self._labels.update(labels)
            self._columns |= dict.fromkeys(row.extra)
            yield IncomingText(row.line, text_id, row.text, labels, row.extra, first + place)

    def _name_of(self, spelling: str) -> str:
        """The first spelling of a label is its name."""
        if spelling not in self._spellings:
            name = self._spellings[spelling] = self._names.setdefault(label_key(spelling), spelling)
            if name != spelling:
                logger.info("The label %r is read as %r.", spelling, name)
            if len(self._names) > MAX_LABELS:
                raise InputError(
                    f"There are more than {MAX_LABELS:,} different labels, so this is probably not "
                    "the label column. Name it with --label-column, or pass --no-labels."
                )
        return self._spellings[spelling]


def _reason_to_refuse(row: Row, earlier: int | None) -> str | None:
    if row.fault:
        return row.fault
    if row.text is None and row.id is None:
        return "the id is empty"
    if row.text is not None and not row.text.strip():
        return "the text is empty"
    if earlier is not None:
        return f"line {earlier} has the same id"
    return None


def _batches(items: Iterable[T], size_of: Callable[[T], int]) -> Iterator[list[T]]:
    batch: list[T] = []
    size = 0
    for item in items:
        batch.append(item)
        size += size_of(item)
        if len(batch) == TEXTS_PER_PART or size > _CHARACTERS_PER_PART:
            yield batch
            batch, size = [], 0
    if batch:
        yield batch

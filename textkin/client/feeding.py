"""The caller's side of a job: turns rows into the payloads of parts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from textkin.client.screening import Screening, identified
from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_schema.examples import attributes_in
from textkin_schema.jobs import TEXTS_PER_PART
from textkin_schema.payloads import QUESTIONS, TEXTS, IncomingText, Question
from textkin_schema.rows import Layout, Row

T = TypeVar("T")

_CHARACTERS_PER_PART = 2_000_000


def questions(rows: Iterable[Row], linked: Sequence[str]) -> Iterator[Question]:
    """`linked` names the columns that the model reads beside the text."""
    for row, name, _ in identified(rows):
        yield Question(name, row.text or "", row.fault, attributes_in(row.extra, linked))


def question_parts(rows: Iterable[Row], linked: Sequence[str]) -> Iterator[bytes]:
    batches = _batches(questions(rows, linked), lambda question: len(question.text))
    return map(QUESTIONS.dump, batches)


class IngestFeed:
    """Sends a table's sound rows, and then makes the project and the labels that they need."""

    def __init__(self, store: Store, project: str, layout: Layout) -> None:
        self._store, self._project, self._layout = store, project, layout
        self._screening = Screening(layout, projects.label_counts(store, project))
        self._columns: dict[str, None] = {}
        self.report = self._screening.report

    def parts(self, rows: Iterable[Row]) -> Iterator[bytes]:
        def size(text: IncomingText) -> int:
            return len(text.body or "") + len(str(text.extra))

        yield from map(TEXTS.dump, _batches(self._incoming(rows), size))
        order = {name.strip(): place for place, name in enumerate(self._layout.columns)}
        columns = sorted(self._columns, key=lambda name: order.get(name, len(order)))
        projects.create_project(self._store, self._project)
        projects.add_columns(self._store, self._project, columns, self._layout.text_column)
        projects.create_labels(self._store, self._project, self.report.labels)

    def _incoming(self, rows: Iterable[Row]) -> Iterator[IncomingText]:
        first = texts.next_position(self._store, self._project)
        for position, (row, text_id, labels) in enumerate(self._screening.accepted(rows), first):
            self._columns |= dict.fromkeys(row.extra)
            yield IncomingText(row.line, text_id, row.text, labels, row.extra, position)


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

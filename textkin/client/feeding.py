"""Turns rows into the payloads of a job's parts."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TypeVar

from textkin.client.screening import Screening, identified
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
    """Turns a table's sound rows into parts, and counts its labels and columns on the way."""

    def __init__(self, layout: Layout, known_labels: Iterable[str]) -> None:
        self._layout, self._screening = layout, Screening(layout, known_labels)
        self._columns: dict[str, None] = {}
        self.report = self._screening.report

    def parts(self, rows: Iterable[Row], first_position: int) -> Iterator[bytes]:
        texts = self._incoming(rows, first_position)
        return map(TEXTS.dump, _batches(texts, lambda t: len(t.body or "") + len(str(t.extra))))

    def columns(self) -> list[str]:
        """Return the further columns that the rows had, in the file's order."""
        order = {name.strip(): place for place, name in enumerate(self._layout.columns)}
        return sorted(self._columns, key=lambda name: order.get(name, len(order)))

    def _incoming(self, rows: Iterable[Row], first: int) -> Iterator[IncomingText]:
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

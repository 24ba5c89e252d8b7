"""Works out what must go for a project to mirror a file."""

from collections.abc import Iterable
from dataclasses import dataclass

from textkin.client.screening import identified
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import ingestion, texts
from textkin_schema.rows import Row


@dataclass(frozen=True)
class Removals:
    """The texts and labels that a sync would take out of a project."""

    #: The ids of texts that the file does not have.
    texts: list[str]
    #: The ids of labelled texts whose label cell is blank in the file.
    labels: list[str]

    @property
    def counts(self) -> tuple[int, int]:
        return len(self.texts), len(self.labels)

    def apply(self, store: Store, project: str) -> None:
        ingestion.clear_labels(store, project, self.labels)
        ingestion.retire_texts(store, project, self.texts)


def find_removals(store: Store, project: str, rows: Iterable[Row], has_labels: bool) -> Removals:
    """A refused row still stands for its text, and changes nothing about it."""
    labelled = {text.id: bool(text.labels) for text in texts.stored_texts(store, project)}
    blank = []
    for row, text_id, earlier in identified(rows):
        trusted = row.fault is None and earlier is None and (row.text or "").strip()
        if labelled.pop(text_id, False) and has_labels and trusted and not row.labels:
            blank.append(text_id)
    return Removals(list(labelled), blank)

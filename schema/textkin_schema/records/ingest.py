"""These records report how a file was read, and what became of its rows."""

from pydantic import BaseModel

from textkin_schema.rows import Layout

#: A report lists this many refused rows, and as many conflicts, and counts them all.
MAX_REFUSALS = 1000


class Refusal(BaseModel):
    """A refusal says which row was not stored, and why."""

    line: int
    id: str | None
    reason: str


class Conflict(BaseModel):
    """A conflict is a pair of rows that give one text different labels. Both are stored."""

    text: str
    lines: tuple[int, int]
    labels: tuple[list[str], list[str]]


class IngestReport(BaseModel):
    """An ingest report counts rows: `read` is `new` + `updated` + `unchanged` + `refused`."""

    layout: Layout | None = None
    read: int = 0
    new: int = 0
    updated: int = 0
    unchanged: int = 0
    refused: int = 0
    #: This counts the updated texts whose body changed.
    reworded: int = 0
    refusals: list[Refusal] = []
    #: This counts the file's rows for each label.
    labels: dict[str, int] = {}
    #: This counts the texts that the file labels in different ways; `conflicts` lists the first.
    conflicting: int = 0
    conflicts: list[Conflict] = []
    #: A dry run stores nothing, and counts the rows as for an empty project.
    dry_run: bool = False
    #: These two counts are 0 without `sync`.
    texts_removed: int = 0
    labels_cleared: int = 0

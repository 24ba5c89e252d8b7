"""These records report how a file was read, and what became of its rows."""

from pydantic import BaseModel

from textkin_schema.records.sources import Intake, SourceUsed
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
    #: This does so for each further label column.
    targets: dict[str, dict[str, int]] = {}
    #: This counts the texts that the file labels in different ways; `conflicts` lists the first.
    conflicting: int = 0
    conflicts: list[Conflict] = []
    #: A dry run stores nothing. Unless it has a `source`, it counts as for an empty project.
    dry_run: bool = False
    #: Only `sync` removes texts. It clears labels too, and so does `run`.
    texts_removed: int = 0
    labels_cleared: int = 0
    source: SourceUsed | None = None
    #: This counts the new texts whose id named another text, and so were stored as ID@SOURCE.
    set_apart: int = 0
    #: This counts the rows whose label gave way to the stored one; `overruled` lists the first.
    labels_kept: int = 0
    overruled: list[Refusal] = []


class SentReport(IngestReport):
    """A sent report is the caller's count of a file's rows, with what the job is to do with them.

    A job that format 1 stored has no intake.
    """

    intake: Intake | None = None

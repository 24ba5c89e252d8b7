"""What was understood of a file, and what became of its rows."""

from pydantic import BaseModel

from textkin_schema.rows import Layout

#: A report lists this many refused rows, and as many conflicts, and counts them all.
MAX_REFUSALS = 1000


class Refusal(BaseModel):
    line: int
    id: str | None
    reason: str


class Conflict(BaseModel):
    """Two rows that give one text different labels. Both are stored."""

    text: str
    lines: tuple[int, int]
    labels: tuple[list[str], list[str]]


class IngestReport(BaseModel):
    """`read` is the sum of `new`, `updated`, `unchanged` and `refused`."""

    layout: Layout | None = None
    read: int = 0
    new: int = 0
    updated: int = 0
    unchanged: int = 0
    refused: int = 0
    #: Those of the updated texts whose body changed.
    reworded: int = 0
    refusals: list[Refusal] = []
    #: Labelled rows of the file, by label.
    labels: dict[str, int] = {}
    #: Texts that the file has under different labels, and the first of them.
    conflicting: int = 0
    conflicts: list[Conflict] = []
    #: Nothing was stored, and rows were counted as for an empty project.
    dry_run: bool = False
    #: Both are 0 without `sync`.
    texts_removed: int = 0
    labels_cleared: int = 0

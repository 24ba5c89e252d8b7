"""What was understood of a file, and what became of its rows."""

from pydantic import BaseModel

from textkin.schema.rows import Layout

#: A report lists this many refused rows, and counts them all.
MAX_REFUSALS = 1000


class Refusal(BaseModel):
    line: int
    id: str | None
    reason: str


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
    #: Both are 0 without `sync`.
    texts_removed: int = 0
    labels_cleared: int = 0

"""These records describe the files that a project was given, and how a job takes one in."""

from datetime import datetime
from typing import Literal

from pydantic import BaseModel

from textkin_schema.rows import Layout, ReadOptions

#: A caller who knows which source a file is gives that source's number, or "new".
SourceChoice = int | Literal["new"] | None
#: `records` gathers small batches from Python and HTTP, and `earlier` is what format 1 stored.
SourceKind = Literal["table", "records", "earlier"]


class SourceInfo(BaseModel):
    """A source is a file, or a batch of records, that a project was given."""

    number: int
    name: str
    kind: SourceKind
    #: These are the times at which it was first and last read.
    added: datetime
    read: datetime
    #: The layout has its columns, their roles and its dialect. An `earlier` source has none.
    layout: Layout | None = None
    #: This counts its rows when it was last read.
    rows: int
    #: This counts the texts whose labels came from it.
    labelled: int


class ListedSource(SourceInfo):
    """A listed source says whether its table can be had back."""

    #: This is true if the store has a copy of its file.
    kept: bool


class Removal(BaseModel):
    """A removal counts what becomes of a source's texts if the source is removed."""

    #: No other source has these texts, so they go.
    texts: int
    #: A person has labelled this many of them.
    labelled_here: int
    #: These texts stay, and lose only the labels that the source gave them.
    shared: int


class Original(BaseModel):
    """An original is the store's copy of a source's file, with the way to read it."""

    upload: str
    name: str
    reading: ReadOptions


class Provenance(BaseModel):
    """A provenance is what the store keeps of a source in order to know it again."""

    name: str
    kind: SourceKind = "table"
    #: This is the file's absolute path. An upload, a pipe and Python values have none.
    place: str | None = None
    layout: Layout | None = None
    #: These are the options for reading it that a person gave.
    told: ReadOptions = ReadOptions()
    #: It is a corrected copy of these sources, and so may take back their labels.
    copy_of: list[int] = []
    #: It is a copy, or textkin wrote it, so it is no second witness to a label that it repeats.
    echoes: bool = False
    #: It came with no project named, so a renamed copy that names none follows it.
    unaddressed: bool = False
    original: Original | None = None


class Intake(BaseModel):
    """An intake says as which source a job stores its rows, and what it may change."""

    #: The number is None until one has been reserved for a new source.
    number: int | None = None
    source: Provenance
    #: The ids of these other sources name the same texts as the file's do.
    kin: list[int] = []
    #: A new body under a known id is the same text if it is a slight edit, or only if it is a
    #: typo, or always.
    rewording: Literal["edits", "typos", "always"] = "edits"
    #: The file has only ids, and they are those that the project shows.
    by_handle: bool = False
    #: `learn` takes back the source's own labels, and `mirror` whatever the file lacks.
    mode: Literal["add", "learn", "mirror"] = "add"
    #: If true, the rows that the source no longer has lose the labels that it gave them.
    whole: bool = False


#: The migration gives this source all that a project of format 1 had.
EARLIER = Intake(number=1, source=Provenance(name="(before the upgrade)", kind="earlier"))


class SourceUsed(BaseModel):
    """This record says as which source of which project a file was taken."""

    project: str
    #: A preview has no number for a new source.
    number: int | None
    name: str
    is_new: bool
    #: The file is a corrected copy of these sources.
    copy_of: list[int] = []
    #: This project has the file's name and other texts, so the file got a project of its own.
    unrelated_project: str | None = None

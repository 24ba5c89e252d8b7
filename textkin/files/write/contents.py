"""Defines what the writer of every format is given: the rows, and the sink that takes them."""

import codecs
import gzip
import shutil
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Generic, Literal, Protocol, TypeVar

from textkin.files.cells import LABEL_SEPARATOR, SheetCell, encodable, join_labels
from textkin.files.destination import cannot_write, replacing
from textkin.files.read.table import Table
from textkin.files.visible import visible

T = TypeVar("T")
Kind = Literal["text", "number", "list"]
Value = str | float | list[str] | None
Spelling = Callable[[float], str]

STANDARD_OUTPUT = "-"


class Contents(Protocol):
    """Contents offer their rows in three shapes. A writer asks for one shape, once."""

    @property
    def table(self) -> Table | None:
        """Return the table that the rows were read from, if there is one."""

    def records(self) -> Iterable[Mapping[str, object]]:
        """Return each row as a JSON object."""

    def cells(self, number: Spelling) -> tuple[list[str], Iterable[Sequence[str]]]:
        """Return a header, and each row as strings. `number` spells the scores."""

    def typed(self) -> tuple[dict[str, Kind], Iterable[Sequence[object]]]:
        """Return the kind of each column, and each row as values of those kinds."""


@dataclass(frozen=True)
class Listing(Generic[T]):
    """A listing is the contents of a file that has no table to follow, with a row for each item."""

    items: Iterable[T]
    kinds: dict[str, Kind]
    values_of: Callable[[T], Sequence[Value]]
    record_of: Callable[[T], Mapping[str, object]]
    #: A cell has these labels in a list, or they would not read back.
    fragile: Set[str] = frozenset()
    table: None = None

    def records(self) -> Iterator[Mapping[str, object]]:
        return map(self.record_of, self.items)

    def cells(self, number: Spelling) -> tuple[list[str], Iterator[list[str]]]:
        rows = map(self.values_of, self.items)
        cells = ([cell_of(value, number, self.fragile) for value in row] for row in rows)
        return list(self.kinds), cells

    def typed(self) -> tuple[dict[str, Kind], Iterator[Sequence[Value]]]:
        return self.kinds, map(self.values_of, self.items)


#: A score is shown to four places.
with_point: Spelling = "{:.4f}".format


def with_comma(score: float) -> str:
    return with_point(score).replace(".", ",")


def for_sheet(score: float) -> str:
    return SheetCell.of(with_point(score), round(score, 4), "0.0000")


def cell_of(value: Value, number: Spelling, fragile: Set[str] = frozenset()) -> str:
    if isinstance(value, float):
        return number(value)
    return join_labels(value, LABEL_SEPARATOR, fragile) if isinstance(value, list) else value or ""


@dataclass(frozen=True)
class Sink:
    """A sink is the file, or standard output, that a writer fills."""

    path: Path
    format: str
    force: bool
    ledger: Path

    @contextmanager
    def open(self) -> Iterator[IO[bytes]]:
        path = self.path
        with _reporting_faults(path), replacing(path, force=self.force, ledger=self.ledger) as file:
            yield file

    def write_lines(
        self, lines: Iterable[str], encoding: str = "utf-8", mark_if_needed: bool = False
    ) -> None:
        """Write text. `mark_if_needed` adds the byte-order mark that Excel needs beyond ASCII."""
        if str(self.path) == STANDARD_OUTPUT:
            with _reporting_faults("to standard output"):
                sys.stdout.flush()
                shown = map(_harmless, lines) if sys.stdout.isatty() else lines
                _encode(shown, "utf-8", sys.stdout.buffer)
                sys.stdout.buffer.flush()
            return
        with self.open() as file, ExitStack() as stack:
            stream: IO[bytes] | gzip.GzipFile = file
            if self.path.suffix.lower() == ".gz":
                # With no name or time inside, the same rows give the same bytes.
                stream = stack.enter_context(gzip.GzipFile("", "wb", 6, file, mtime=0))
            if not mark_if_needed:
                _encode(lines, encoding, stream)
                return
            body = stack.enter_context(tempfile.TemporaryFile(dir=Path(file.name).parent))
            if not _encode(lines, "utf-8", body):
                stream.write(codecs.BOM_UTF8)
            body.seek(0)
            shutil.copyfileobj(body, stream)


@contextmanager
def _reporting_faults(name: object) -> Iterator[None]:
    try:
        yield
    except ConnectionError:
        raise  # The disk is fine: a pipe's reader has left, or the rows' source has failed.
    except OSError as error:
        raise cannot_write(name, error) from error


def _harmless(line: str) -> str:
    return "\t".join(map(visible, line.rstrip("\r\n").split("\t"))) + "\n"


def _encode(lines: Iterable[str], encoding: str, stream: IO[bytes] | gzip.GzipFile) -> bool:
    """Write the lines, and say whether they were all ASCII."""
    encode = str.encode if encoding == "utf-8" else codecs.getincrementalencoder(encoding)().encode
    all_ascii = True
    for line in lines:
        if not line.isascii():
            all_ascii, line = False, encodable(line)
        stream.write(encode(line))
    return all_ascii

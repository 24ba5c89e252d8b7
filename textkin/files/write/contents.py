"""Defines the rows that the writer of every format is given."""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Generic, Literal, Protocol, TypeVar

from textkin.files.cells import LABEL_SEPARATOR, join_labels
from textkin.files.read.table import Table
from textkin.files.typed import SheetCell

T = TypeVar("T")
Kind = Literal["text", "number", "list"]
Value = str | float | list[str] | None


class Contents(Protocol):
    """Contents offer their rows in three shapes. A writer asks for one shape, once."""

    @property
    def table(self) -> Table | None:
        """Return the table that the rows were read from, if there is one."""

    def records(self) -> Iterable[Mapping[str, object]]:
        """Return each row as a JSON object."""

    def cells(self, decimal_mark: str = ".") -> tuple[list[str], Iterable[Sequence[str]]]:
        """Return a header, and each row as strings."""

    def typed(self) -> tuple[dict[str, Kind], Iterable[Sequence[object]]]:
        """Return the kind of each column, and each row as values of those kinds."""


@dataclass(frozen=True)
class Listing(Generic[T]):
    """A listing is the contents of a file that has no table to follow, with a row for each item."""

    items: Iterable[T]
    kinds: dict[str, Kind]
    values_of: Callable[[T], Sequence[Value]]
    record_of: Callable[[T], Mapping[str, object]]
    table: None = None

    def records(self) -> Iterator[Mapping[str, object]]:
        return map(self.record_of, self.items)

    def cells(self, decimal_mark: str = ".") -> tuple[list[str], Iterator[list[str]]]:
        rows = map(self.values_of, self.items)
        return list(self.kinds), ([cell_of(value, decimal_mark) for value in row] for row in rows)

    def typed(self) -> tuple[dict[str, Kind], Iterator[Sequence[Value]]]:
        return self.kinds, map(self.values_of, self.items)


def cell_of(value: Value, decimal_mark: str) -> str:
    if isinstance(value, float):
        return SheetCell.of(f"{value:.4f}".replace(".", decimal_mark), round(value, 4), "0.0000")
    return join_labels(value, LABEL_SEPARATOR) if isinstance(value, list) else value or ""

"""Samples a table, and counts how the sample's rows stand to a source's texts."""

from collections.abc import Iterator
from dataclasses import dataclass

from textkin.files.guess.header import spread
from textkin.files.table import Table
from textkin_schema.rows import Row

#: Fewer rows than this are no evidence of anything.
FEW = 5
_SAMPLED = 200


@dataclass(frozen=True)
class Sample:
    """A sample has sound rows from all over a table, and labelled ones apart."""

    rows: list[Row]
    labelled: list[Row]
    #: These count all of the table's sound rows, and its labelled ones.
    size: int
    labels: int

    @classmethod
    def of(cls, table: Table) -> "Sample":
        size = labels = 0
        labelled: list[Row] = []
        step = 1

        def sound() -> Iterator[Row]:
            nonlocal size, labels, labelled, step
            for row in table.rows():
                if row.fault or not (row.id if row.text is None else row.text.strip()):
                    continue
                if row.labels:
                    if labels % step == 0:
                        labelled.append(row)
                    if len(labelled) == 2 * _SAMPLED:
                        labelled, step = labelled[::2], step * 2
                    labels += 1
                size += 1
                yield row

        rows = spread(sound(), _SAMPLED)
        return cls(rows, labelled, size, labels)


@dataclass
class Evidence:
    """The evidence counts how a sample's rows stand to the texts of one source."""

    #: These count the rows whose id names the same body, that body with a typo or an edit, or
    #: another text. `moved` counts those whose body the source has under another id.
    same: int = 0
    typo: int = 0
    edit: int = 0
    other: int = 0
    moved: int = 0
    #: These rows have no id and a stored body, but other values in their further columns.
    twins: int = 0
    #: These rows are among `typo`, `edit` and `other`, and no source has them as they are.
    lookalikes: int = 0
    strangers: int = 0
    #: These count the labelled rows whose text has its labels from this source.
    agreed: int = 0
    disagreed: int = 0

    @property
    def known(self) -> int:
        return self.same + self.moved + self.typo + (self.edit if self.same >= self.edit else 0)

    @property
    def doubt(self) -> str | None:
        """Say why it is unclear whether the ids name the source's texts, if it is."""
        alike = self.lookalikes > max(self.same, self.strangers)
        if alike and (self.lookalikes >= FEW or self.edit > self.same + self.typo):
            return "most of its texts are like the stored ones, but not the same"
        overlap = self.known + self.strangers
        if overlap >= 2 * FEW and 0.4 <= self.strangers / overlap <= 0.6:
            return "about half of them name other texts"
        return None

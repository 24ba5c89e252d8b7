"""Samples a table, and counts how the sample's rows stand to a source's texts."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from textkin.files.guess.header import spread
from textkin.files.table import Table
from textkin_schema.rows import Row

#: Fewer rows than this are no evidence of anything.
FEW = 5
_SAMPLED = 200


@dataclass(frozen=True)
class Sample:
    """A sample has sound rows from all over a table, and labelled ones apart."""

    #: Each body is here once, so that a stock phrase such as "thanks" is one piece of evidence.
    rows: list[Row]
    repeated: list[Row]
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
                if (
                    row.fault
                    or row.repeats
                    or not (row.id if row.text is None else row.text.strip())
                ):
                    continue
                if row.labels or any(given for _, given in row.targets):
                    if labels % step == 0:
                        labelled.append(row)
                    if len(labelled) == 2 * _SAMPLED:
                        labelled, step = labelled[::2], step * 2
                    labels += 1
                size += 1
                yield row

        rows: dict[str | None, Row] = {}
        found = spread(sound(), _SAMPLED)
        repeated = [row for row in found if rows.setdefault(row.text or row.id, row) is not row]
        return cls(list(rows.values()), repeated, labelled, size, labels)


@dataclass
class LabelEvidence:
    """These count the labelled rows whose text has labels from a source, or was blank in it."""

    agreed: int = 0
    disagreed: int = 0
    added: int = 0


@dataclass
class Evidence:
    """The evidence counts how a sample's rows stand to the texts of one source."""

    #: These count the rows whose id names the same body, or one of each other likeness. `moved`
    #: counts those whose body the source has under another id.
    same: int = 0
    typo: int = 0
    edit: int = 0
    variant: int = 0
    other: int = 0
    moved: int = 0
    #: These rows have no id and a stored body, but one of their further columns has changed.
    twins: int = 0
    #: Of the rows that no source has as they are, the strangers are unlike the text with their id.
    lookalikes: int = 0
    strangers: int = 0
    #: Each label column has its own evidence.
    labels: dict[str, LabelEvidence] = field(default_factory=lambda: defaultdict(LabelEvidence))

    @property
    def known(self) -> int:
        return self.same + self.moved + self.typo + (self.edit if self.same >= self.edit else 0)

    @property
    def unknown(self) -> int:
        return self.other + self.variant + (0 if self.same >= self.edit else self.edit)

    @property
    def doubt(self) -> str | None:
        """Say why it is unclear whether the ids name the source's texts, if it is."""
        alike = self.lookalikes > max(self.same + self.moved, self.strangers)
        if alike and (self.lookalikes >= FEW or self.edit + self.variant > self.same + self.typo):
            return "most of its texts are like the stored ones, but not the same"
        others = self.strangers + min(self.variant, self.lookalikes)
        if self.known + others >= 2 * FEW and 0.4 <= others / (self.known + others) <= 0.6:
            return "about half of them name other texts"
        return None

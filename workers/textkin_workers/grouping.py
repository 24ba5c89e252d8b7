"""Groups texts by their values in a column, for figures that are broken down."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from textkin_schema.examples import attributes_in
from textkin_schema.keys import label_key
from textkin_workers.dates import Dates, periods_over, start_of

_SAMPLE = 300


def values_in(cells: Mapping[str, object], column: str) -> list[str]:
    return [value for _, value in attributes_in(cells, [column])]


def groups_of(values: Sequence[Sequence[str]], column: str) -> dict[str | None, list[int]]:
    """Map each value to the rows that have it, and None to those that have none.

    Values match as labels do, and dates go by their period, in its order. Other groups come the
    largest first.
    """
    cells = [value for row in values for value in row]
    if dates := Dates.of(column, cells[:: len(cells) // _SAMPLE + 1], named=False):
        days = [list(filter(None, map(dates.read, row))) for row in values]
        period, _ = periods_over(sorted(day for row in days for day in row))
        values = [[f"{period} of {start_of(day, period)}" for day in row] for row in days]
    spellings: dict[str, str] = {}
    groups: dict[str | None, list[int]] = defaultdict(list)
    for number, row in enumerate(values):
        for value in {spellings.setdefault(label_key(one), one) for one in row} or [None]:
            groups[value].append(number)
    order = sorted(groups, key=lambda value: (0 if dates else -len(groups[value]), value or "~"))
    return {value: groups[value] for value in order}

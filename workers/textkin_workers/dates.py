"""Reads a column of dates, however it is spelt, and sorts days into periods."""

import re
from collections.abc import Collection, Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, date, datetime, timedelta
from typing import Self

from dateutil import parser  # type: ignore[import-untyped]

from textkin_schema.records.volumes import Period

# A weekday or a time may stand before such a date.
_NUMERIC = re.compile(r"(?<![\d./:-])(\d\d?)([./-]) ?(\d\d?)\2 ?(\d{4}(?!\d)|\d\d(?![./:-]?\d))")
_YEAR_FIRST = re.compile(r"(\d{4})[./年년-] ?(\d\d?)[./月월-] ?(\d\d?)(?!\d)")
_DIGITS_ONLY = re.compile(r"(\d{4})(\d\d)(\d\d)(?:\d{4}|\d{6})")
_NUMBER = re.compile(r"[-+]?[\d.,]+")
_UNIX_TIME = re.compile(r"(1\d{9})(?:\d{3}|\.\d+)?")
_YEAR = re.compile(r"(?<!\d)\d{4}(?!\d)")
_DATE_NAME = re.compile(r"date|datum|time|creat|open|receiv|sent\b|[_ ](?:at|on)$", re.IGNORECASE)
#: A date outside these years stands for none, as 0001-01-01 and 9999-12-31 do.
_YEARS = range(1901, 2200)
_LONGEST = 60
_MOSTLY = 0.8
_DAYS: dict[Period, int] = {"day": 1, "week": 7, "month": 31, "year": 366}
_MOST_PERIODS = 45


@dataclass(frozen=True)
class Dates:
    """This reads the cells of one column. A date is taken as written, in whatever time zone."""

    #: 03/04/2031 is the third of April.
    day_first: bool
    #: The column is known to be about time, so 3.4.31 is no version, and ten digits no account.
    expected: bool

    @classmethod
    def of(cls, name: str, cells: Collection[str], named: bool) -> Self | None:
        """Judge a column by a sample of its cells. Return None unless most of them are dates.

        Of two orders that fit, dots mean the day first, and else the shorter span of time wins.
        """
        expected = named or bool(_DATE_NAME.search(name))
        dotted = any(map(_is_dotted, cells))

        def fit(reading: Self) -> tuple[int, bool, timedelta]:
            days = sorted(filter(None, map(reading.read, cells))) or [date.min]
            return (
                len(days) - (days[0] == date.min),
                dotted and reading.day_first,
                days[0] - days[-1],
            )

        best = max(cls(False, expected), cls(True, expected), key=fit)
        return best if fit(best)[0] >= max(1, 0 if named else _MOSTLY * len(cells)) else None

    def read(self, cell: str) -> date | None:
        with suppress(ValueError, OverflowError):
            found = self._parse(cell.strip()) if len(cell) <= _LONGEST else None
            return found if found and found.year in _YEARS else None
        return None

    def guesses_order(self, cells: Iterable[str]) -> bool:
        """Say whether these cells would be other dates, but as many, with day and month swapped."""
        other = Dates(not self.day_first, self.expected)
        pairs = [(self.read(cell), other.read(cell)) for cell in cells if not _is_dotted(cell)]
        return all(b for a, b in pairs if a) and any(a != b for a, b in pairs)

    def _parse(self, cell: str) -> date | None:
        # Some Unix times would pass for ISO dates of the 18th or the 20th century.
        if self.expected and (seconds := _UNIX_TIME.fullmatch(cell)):
            return datetime.fromtimestamp(int(seconds[1]), UTC).date()
        digits = _DIGITS_ONLY.fullmatch(cell) if self.expected else None
        if parts := digits or _YEAR_FIRST.match(cell):
            return date(*map(int, parts.groups()))
        with suppress(ValueError):
            if self.expected or not cell[:5].isdecimal():
                return datetime.fromisoformat(cell).date()
        if not (self.expected or _YEAR.search(cell)):
            return None
        if numeric := _NUMERIC.search(cell):
            day, month = (numeric[1], numeric[3]) if self.day_first else (numeric[3], numeric[1])
            form = "%d %m %Y" if len(numeric[4]) == 4 else "%d %m %y"
            return datetime.strptime(f"{day} {month} {numeric[4]}", form).date()
        if _NUMBER.fullmatch(cell) and cell.count(".") != 2:
            return None
        # A cell that has no year gets that of the default, and so is no date.
        found: datetime = parser.parse(cell, default=datetime.min, ignoretz=True)
        return found.date()


def _is_dotted(cell: str) -> bool:
    return bool((found := _NUMERIC.search(cell[:_LONGEST])) and found[2] == ".")


def start_of(day: date, period: Period) -> date:
    """Return the first day of a day's period. A week begins on Monday."""
    if period == "week":
        return day - timedelta(day.weekday())
    return day if period == "day" else date(day.year, day.month if period == "month" else 1, 1)


def periods_over(days: Sequence[date]) -> tuple[Period, list[date]]:
    """Choose a period for these sorted days, and list the starts of those between them.

    A few stray dates get their own periods, but stretch neither the choice nor the list.
    """
    strays = len(days) // 100
    first, last = days[strays], days[-1 - strays]
    short = (name for name, n in _DAYS.items() if (last - first).days < n * _MOST_PERIODS)
    period: Period = next(short, "year")
    between = (first + timedelta(n) for n in range((last - first).days))
    return period, sorted({start_of(day, period) for day in (*days, *between)})

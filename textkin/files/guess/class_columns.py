"""Tells a 0/1 column for each class from the other 0/1 columns that a table may have."""

import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

from textkin.files.cells import MISSING_MARKS, fold, spell

_BITS = {"1": True, "1.0": True, "true": True, "x": True, "0": False, "0.0": False, "false": False}
# Under these words a column is more often a survey's question, so it needs --label-column.
_FLAGS = _BITS | {"yes": True, "y": True, "no": False, "n": False}
_PROPERTY = re.compile(
    r"(?:is|has|was|can|needs?|channel|source|region|country|gender|lang|language|device|plan"
    r"|priority|status|day|month)_.*|.*ed|.*_flag"
    r"|vip|paid|active|open|read|sent|premium|member|subscriber|male|female"
)
_COUNT = re.compile(r" *-?[0-9]+(?:\.[0-9]+)? *")
_SLIPS = 3
_ENOUGH_PATTERNS = 10_000

#: This counts the rows that have a 1 in each set of columns.
Patterns = Counter[frozenset[int]]


def is_blank(value: object) -> bool:
    return not (cell := spell(value).strip()) or cell in MISSING_MARKS


def flag_in(value: object) -> bool | None:
    """Say whether a cell marks its column's class, or return None if it is no such mark."""
    return False if is_blank(value) else _FLAGS.get(spell(value).strip().lower())


def find_patterns(columns: Iterable[int], rows: Iterable[Sequence[object]]) -> Patterns:
    """Count the rows' patterns over those columns that hold 0s, 1s and blanks."""
    left = set(columns)
    slips: Counter[int] = Counter()
    seen: Counter[tuple[frozenset[int], frozenset[int]]] = Counter()
    for cells in rows:
        bits = {
            at: _BITS.get(spell(cells[at]).strip().lower())
            for at in left
            if not is_blank(cells[at])
        }
        odd = [at for at, bit in bits.items() if bit is None]
        slips.update(odd)
        # A slip of the hand costs only its row, while a 2 shows that the column counts something.
        left -= {at for at in odd if slips[at] > _SLIPS or _COUNT.fullmatch(spell(cells[at]))}
        if len(left) < 2 or len(seen) > _ENOUGH_PATTERNS:
            break
        seen[frozenset(at for at in bits if bits[at]), frozenset(bits)] += 1
    filled_in = {at: sum(n for (_, filled), n in seen.items() if at in filled) for at in left}
    left = {at for at in left if 10 * slips[at] <= filled_in[at]}
    patterns: Patterns = Counter()
    has_zeros = any((filled - ones) & left for ones, filled in seen)
    for (ones, filled), count in seen.items():
        # Where 0s are written, a row of blanks has yet to be labelled.
        if len(left) > 1 and (filled & left or not has_zeros):
            patterns[ones & left] += count
    return patterns


def class_columns(names: Mapping[int, str], patterns: Patterns) -> list[int]:
    """Classes shun each other, or leave no row out. A text's other properties do neither."""
    columns = {at for ones in patterns for at in ones}
    plain = {at for at in columns if not _PROPERTY.fullmatch(fold(names[at]))}
    rivals = _exclusive(columns, patterns)
    if len(rivals) > 2 and _marked(rivals, patterns) >= 0.8 * _marked(rivals | plain, patterns):
        are_asked = all(fold(names[at]).startswith("is_") for at in rivals)
        if 2 * len(rivals & plain) > len(rivals):
            return sorted(rivals | plain)
        if are_asked and _leave_no_row_out(rivals, patterns):
            return sorted(rivals)
    for chosen in (plain, columns):
        if 2 * len(plain) > len(chosen) and _leave_no_row_out(chosen, patterns):
            return sorted(chosen)
    return []


def _exclusive(columns: set[int], patterns: Patterns) -> set[int]:
    """Find many columns of which no two have a 1 in the same row."""
    company: dict[int, set[int]] = {at: set() for at in columns}
    for ones in patterns:
        for at in ones:
            company[at] |= ones
    found: set[int] = set()
    for at in sorted(columns, key=lambda at: (len(company[at]), at)):
        if found.isdisjoint(company[at]):
            found.add(at)
    return found


def _marked(columns: set[int], patterns: Patterns) -> int:
    return sum(count for ones, count in patterns.items() if ones & columns)


def _leave_no_row_out(columns: set[int], patterns: Patterns) -> bool:
    """Say whether far fewer rows lack a 1 than if the columns were independent."""
    rows = patterns.total()
    expected = rows * math.prod(1 - _marked({at}, patterns) / rows for at in columns)
    return expected >= 3 and rows - _marked(columns, patterns) <= expected / 10

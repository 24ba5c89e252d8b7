"""Judges a label cell by the rest of its column: does it hold no label, one or several?"""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Literal

from textkin.files.cells import MISSING_MARKS, tidy_labels
from textkin_schema.keys import label_key

_OUTSIDE_BRACKETS = r"(?![^()]{0,200}\))"
# doccano joins labels with #, but C# and C#m are names. So are 1,000 and R&amp;D.
_SEPARATORS = {
    "\n": re.compile(r"\n"),
    "#": re.compile(r"(?<=\S)(?<!\b[A-Z])#(?=\w)"),
    ";": re.compile(rf"(?<!&amp);{_OUTSIDE_BRACKETS}"),
    ",": re.compile(rf"(?:(?<!\d),|,(?!\d)){_OUTSIDE_BRACKETS}"),
}
_ANY_SEPARATOR = re.compile(f"[{''.join(_SEPARATORS)}]")
_PHRASE = re.compile(
    r"[,;] +(?:and|or|but|&|etc)\b|^(?:yes|no|ja|nein|oui|non|sí), (?!yes$|no$)", re.IGNORECASE
)
_CLASS_NUMBERS = re.compile(r"(?:0|[1-9]\d?)(?:,(?:0|[1-9]\d?))*")
_REGIONS = {"EU", "EMEA", "APAC", "APJ", "LATAM", "MEA", "ANZ"}
_CONTINENT = re.compile(
    r"europe|asia|africa|oceania|australia|pacific|middle east|(?:south|latin) america", re.I
)
_NORTH_AMERICA = re.compile(r"north america|americas", re.I)
_USUAL_FRACTIONS = {"0", "5", "25", "50", "75"}
#: Parts that are seen together this often, and never apart, may well be one name.
_OFTEN = 3

_Verdict = Literal["one", "several", "unclear"]


@dataclass
class Spelling:
    """A spelling says how one column writes a missing label, and several labels."""

    marks: Collection[str] = ()
    #: These separators part labels, and those labels are never parted.
    separators: list[str] = field(default_factory=list)
    whole: Collection[str] = ()
    #: Each verdict comes with the separator and the cell that it was reached for.
    verdicts: list[tuple[_Verdict, str, str]] = field(default_factory=list)

    def split(self, labels: Iterable[str]) -> tuple[str, ...]:
        for separator in self.separators:
            labels = [part for label in labels for part in _parts(label, separator, self.whole)]
        return tidy_labels(labels)


def needs_judging(cell: str) -> bool:
    return cell in MISSING_MARKS or _ANY_SEPARATOR.search(cell) is not None


def missing_marks(labels: Collection[str], has_blanks: bool) -> set[str]:
    """Return those of a column's labels that stand for a missing value."""
    marks = {label for label in labels if label in MISSING_MARKS}
    others = [label for label in labels if label not in marks]
    if _is_na_a_class(others, has_blanks):
        marks.discard("NA")
    # None is a common class, so it is Python's only where it stands out and nothing is blank.
    if has_blanks or len(others) < 2 or any(one[0].isupper() for one in others):
        marks.discard("None")
    return marks


def _is_na_a_class(others: Collection[str], has_blanks: bool) -> bool:
    # R can write both blanks and NA, so NA still means no label where it stands out.
    if has_blanks and any(one[0].isupper() for one in others):
        return True
    # Among countries NA is Namibia, and among regions it is North America.
    if len(others) > 2 and all(re.fullmatch("[A-Z]{2}", one) for one in others):
        return True
    continents = sum(bool(_CONTINENT.search(one)) for one in others)
    are_regions = 2 * continents > len(others) or not _REGIONS.isdisjoint(others)
    return are_regions and not any(map(_NORTH_AMERICA.search, others))


def judge_numbers(cells: Collection[str], delimiter: str | None = None) -> _Verdict:
    """The cell "3,17" may hold two class numbers, but the grade "1,3" or "1,000" is one label."""
    if not all(map(_CLASS_NUMBERS.fullmatch, cells)):
        return "one"
    if any(cell.count(",") > 1 for cell in cells):
        return "several"
    pairs = [cell.split(",") for cell in cells if "," in cell]
    firsts, seconds = {cell.partition(",")[0] for cell in cells}, {second for _, second in pairs}
    if seconds <= _USUAL_FRACTIONS or len(pairs) == len(cells) or any(a == b for a, b in pairs):
        return "one"
    # A file has semicolons because its numbers have decimal commas.
    if delimiter == ";":
        return "unclear" if seconds <= firsts else "one"
    return "several"


def find_separators(labels: Counter[str], certain: Iterable[str]) -> Spelling:
    """Judge a column's labels. Each of the `certain` names is known to be a single label."""
    spelling = Spelling(whole=set(map(label_key, certain)))
    for separator in _SEPARATORS:
        parts = {label: _parts(label, separator, spelling.whole) for label in labels}
        compounds: Counter[tuple[str, ...]] = Counter()
        for label, count in labels.items():
            if len(parts[label]) > 1:
                compounds[tuple(map(label_key, parts[label]))] += count
        if not compounds:
            continue
        alone = {label_key(label) for label in labels if len(parts[label]) == 1}
        verdict = _judge(separator, compounds, alone.union(spelling.whole))
        example = next(label for label in labels if len(parts[label]) > 1)
        spelling.verdicts.append((verdict, separator, example))
        if verdict == "several":
            spelling.separators.append(separator)
            before, labels = labels, Counter()
            for label, count in before.items():
                labels.update(dict.fromkeys(parts[label], count))
    return spelling


def _judge(separator: str, compounds: Mapping[tuple[str, ...], int], alone: set[str]) -> _Verdict:
    """Labels that were joined also turn up alone, or in other company. Parts of a name do not."""
    uses = Counter(part for parts in compounds for part in set(parts))
    places = defaultdict(set)
    for parts in compounds:
        for place, part in enumerate(parts):
            places[part].add(place)
    shared = {part for part, count in uses.items() if count > 1 or part in alone}
    # In "Paris, France" and "Lyon, France", the shared part keeps its place and is never alone.
    free = {part for part in shared if part in alone or len(places[part]) > 1}
    proven = sum(shared.issuperset(parts) and not free.isdisjoint(parts) for parts in compounds)
    closed = [count for parts, count in compounds.items() if shared.isdisjoint(parts)]
    if separator in "#\n" and (proven or not alone.isdisjoint(uses)):
        return "several"
    if proven and proven >= len(closed) and max(closed, default=0) < _OFTEN:
        return "several"
    # "Good, mostly" narrows "Good", so a first part that stands alone shows nothing.
    ends_alone = any(not alone.isdisjoint(parts[1:]) for parts in compounds)
    return "unclear" if proven or ends_alone or (shared and not alone) else "one"


def _parts(label: str, separator: str, whole: Collection[str]) -> tuple[str, ...]:
    if separator not in label or label_key(label) in whole:
        return (label,)
    if separator in ",;" and _PHRASE.search(label):
        return (label,)
    return tidy_labels(_SEPARATORS[separator].split(label)) or (label,)


def fragile_labels(names: Collection[str]) -> set[str]:
    """Return the names that could be misread among the others, unless they stand in a list."""
    fragile = missing_marks(names, has_blanks=False)
    if judge_numbers(names) != "one":
        fragile.update(name for name in names if "," in name)
    for separator in _SEPARATORS:
        parts = {name: _parts(name, separator, ()) for name in names}
        uses = Counter(label_key(part) for name in names for part in parts[name])
        compounds = (name for name in names if len(parts[name]) > 1)
        fragile.update(n for n in compounds if any(uses[label_key(p)] > 1 for p in parts[n]))
    return fragile

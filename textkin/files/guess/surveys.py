"""Knows the further header rows that Qualtrics and SurveyMonkey put under the columns' names."""

import re
from collections.abc import Sequence

from textkin.files.cells import is_added

Rows = Sequence[Sequence[str]]

_IMPORT_ID = re.compile(r"""\{["']ImportId["']""")
_OPEN_ENDED = re.compile(r"""Open-Ended Response|\{["']ImportId["']: ?["'][^"']*[_-]TEXT["'].*""")
_QUALTRICS_DATES = {"StartDate", "EndDate", "RecordedDate"}
_MONKEY_IDS = {"respondentid", "collectorid"}
_QUESTION = re.compile(r"Q\d[\w.]*")
_NUMERIC = re.compile(r"[\W\d]*\d[\W\d]*")


def further_headers(header: Sequence[str], below: Rows) -> Rows:
    """Return the rows under a header that describe its columns, and hold no answers."""
    if not below or sum(map(bool, header)) < 2 or len(below[0]) != len(header):
        return []
    for count, cells in enumerate(below[:2], 1):
        if any(map(_IMPORT_ID.match, cells)):
            return below[:count]
    is_header = _is_qualtrics(header, below) or _is_survey_monkey(header, below[0])
    return below[:1] if is_header else []


def open_ended(further: Rows) -> list[int]:
    """List the columns that the survey itself marks as typed answers."""
    return [at for cells in further for at, cell in enumerate(cells) if _OPEN_ENDED.fullmatch(cell)]


def _is_qualtrics(header: Sequence[str], below: Rows) -> bool:
    """Its workbooks and older CSV files have the questions, and no row of import ids."""
    second = below[0]
    for name, cell in zip(header, second, strict=True):
        is_restated = name == "V1" or _squashed(name) == _squashed(cell)
        if is_restated and header != second and _squashed(cell) in ("startdate", "responseid"):
            return True
    if not any(map(_QUESTION.fullmatch, header)):
        return False
    # In another language, or without the usual columns, words stand over dates and numbers.
    rest = [cells for cells in below[1:] if len(cells) == len(header)]
    over_numbers = [
        cell
        for name, cell, *values in zip(header, second, *rest, strict=True)
        if any(values) and not is_added(name)
        if all(_NUMERIC.fullmatch(value[:40]) for value in values if value)
    ]
    are_words = all(cell and not _NUMERIC.fullmatch(cell[:40]) for cell in over_numbers)
    asks = any(cell.endswith("?") for cell in over_numbers)
    dates = [cell for name, cell in zip(header, second, strict=True) if name in _QUALTRICS_DATES]
    return are_words and (asks or any(cell in over_numbers for cell in dates))


def _is_survey_monkey(header: Sequence[str], second: Sequence[str]) -> bool:
    """Its second row has each question's kind or choices, and nothing under the ids."""
    ids = [c for name, c in zip(header, second, strict=True) if _squashed(name) in _MONKEY_IDS]
    if any(ids):
        return False
    return "Open-Ended Response" in second or len(ids) > (0 if "Response" in second else 1)


def _squashed(name: str) -> str:
    return re.sub(r"[\W_]", "", name[:40]).lower()

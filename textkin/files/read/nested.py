"""Turns an annotation tool's nested records into flat ones, with a column for each question."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from textkin.files.cells import NOT_READ, fold, listed_labels
from textkin.files.guess.columns import label_among
from textkin.files.read.labelling import count_passed_over, warn_of_passed_over
from textkin.files.read.tools import Nesting, Vote, tally
from textkin_schema.rows import ReadOptions

#: A keyed record is its number, its values, and its fault if it has one.
Keyed = tuple[int, dict[str, Any], str | None]
KeyedRecords = Callable[[], Iterator[Keyed]]


def flattened(
    file: str, nesting: Nesting, records: KeyedRecords, options: ReadOptions
) -> KeyedRecords:
    """Unless a column was asked for, the question that holds the labels is named `label`."""
    questions = {name: None for _, record, _ in records() for name in _votes(nesting, record)}
    given = [name for name in questions if fold(name) in map(fold, options.label_columns)]
    takes_label = set(map(fold, options.label_columns)) <= {"label"} and not given
    chosen = label_among(file, list(questions), options) if takes_label else None
    columns = {name: "label" if name == chosen else name for name in questions}
    if read := chosen or next(iter(given), None):
        votes = (_votes(nesting, record)[read] for _, record, _ in records())
        warn_of_passed_over(file, nesting.name, count_passed_over(votes))
    taken = {*map(fold, columns.values()), *(["label", "labels"] if chosen else [])}

    def flat() -> Iterator[Keyed]:
        for line, record, fault in records():
            if NOT_READ in record:
                yield line, record, fault
                continue
            # Label Studio's own tables rename a clashing column in this way.
            own = nesting.columns(record).items()
            values = {f"_data_{key}" if fold(key) in taken else key: value for key, value in own}
            votes = _votes(nesting, record)
            answers = {column: list(tally(votes[name])) or None for name, column in columns.items()}
            yield line, values | answers, fault

    return flat


def _votes(nesting: Nesting, record: dict[str, Any]) -> defaultdict[str, list[Vote]]:
    votes = defaultdict(list)
    for question, (value, kind) in nesting.votes(record):
        # Spans and rankings are no labels of the whole text.
        if (labels := listed_labels(value)) is not None:
            votes[question].append(Vote(labels, kind))
    return votes

"""Writes predictions and exports. Each writer returns the number of rows written.

The path "-" is standard output. `format` is for that case, where there is no ending to go by.
"""

import os
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from textkin.files.cells import (
    EXPORT_COLUMNS,
    SUGGESTED_CLUSTER,
    SUGGESTED_SIZE,
    as_cell,
    set_aside,
)
from textkin.files.destination import require_writable
from textkin.files.formats import FORMATS, format_of_ending, load
from textkin.files.guess.spelling import fragile_labels
from textkin.files.read.table import Table
from textkin.files.write.contents import STANDARD_OUTPUT, Contents, Kind, Listing, Sink, Value
from textkin.files.write.labelled import AnswerColumns, LabelledTable
from textkin_schema.answers import AnswerStream, one_by_one
from textkin_schema.errors import InputError
from textkin_schema.options.abstain import NO_ABSTAINING, AbstainOptions
from textkin_schema.records.findings import Suggestion
from textkin_schema.rows import Prediction, StoredText
from textkin_schema.scope import MAIN

StrPath = str | os.PathLike[str]
T = TypeVar("T")
Stored = TypeVar("Stored", bound=StoredText)

_ON_STANDARD_OUTPUT = {"tsv": "tsv", "json": "jsonl", "jsonl": "jsonl", "python": "jsonl"}
_WRITERS = {name: format_.writer for name, format_ in FORMATS.items() if format_.writer}


def default_output(source: StrPath) -> Path:
    """Return NAME.labelled.csv, in the working folder."""
    return Path(f"{'stdin' if os.fspath(source) == '-' else stem_of(source)}.labelled.csv")


def stem_of(source: StrPath) -> str:
    name = Path(os.path.abspath(source)).name  # noqa: PTH100 - A link keeps its name, "." gains one.
    return Path(name[:-3] if name.lower().endswith(".gz") else name).stem


def check_output(path: StrPath, *, force: bool, inputs: Sequence[Path], ledger: Path) -> None:
    """Refuse, before any work is done, a path that could not or should not be written."""
    if os.fspath(path) != STANDARD_OUTPUT:
        if not os.path.isdir(path):  # noqa: PTH112 - Path.is_dir raises on a name that is too long.
            _format_for(path, None)
        require_writable(Path(path), force=force, inputs=inputs, ledger=ledger)


def write_labelled(
    path: StrPath,
    table: Table,
    predictions: AnswerStream,
    *,
    force: bool,
    ledger: Path,
    format: str | None = None,
    abstain: AbstainOptions = NO_ABSTAINING,
    target: str = MAIN,
    further: Mapping[str, AnswerStream] | None = None,
) -> int:
    """Write the table back with one prediction for each of its rows, faulty ones too.

    The predictions are for `target`, and `further` has those for other label columns.
    """
    each = {target: predictions, **(further or {})}
    counted = _Counted(table.rows_with_cells())
    labelled = LabelledTable(table, AnswerColumns(abstain, list(each)), counted, [*each.values()])
    _write(labelled, path, format or table.layout.format, force, ledger)
    return counted.count


def write_predictions(
    path: StrPath,
    predictions: AnswerStream,
    *,
    force: bool,
    ledger: Path,
    format: str | None = None,
    abstain: AbstainOptions = NO_ABSTAINING,
    target: str = MAIN,
) -> int:
    """Write predictions that have no table to go back into."""
    counted, answers = _Counted(one_by_one(predictions)), AnswerColumns(abstain, [target])
    kinds: dict[str, Kind] = {"id": "text", "text": "text", **answers.kinds}

    def values(answer: Prediction) -> list[Value]:
        return [answer.id, answer.text, *answers.values(answer)]

    _write(Listing(counted, kinds, values, Prediction.model_dump), path, format, force, ledger)
    return counted.count


def write_suggestions(
    path: StrPath,
    suggestions: Sequence[Suggestion],
    *,
    force: bool,
    ledger: Path,
    target: str = MAIN,
) -> int:
    """Write texts with a label column to fill in, their clusters, and any model's predictions."""
    own: dict[str, Kind] = dict.fromkeys(
        ["id", "text", target or "label", SUGGESTED_CLUSTER, SUGGESTED_SIZE], "text"
    )
    answers = AnswerColumns(targets=[target])
    guessed = any(one.prediction for one in suggestions)

    def values(one: Suggestion) -> list[Value]:
        guess = answers.values(one.prediction) if one.prediction else []
        return [one.id, one.text, None, one.cluster, str(one.stands_for), *guess]

    def record(one: Suggestion) -> dict[str, object]:
        guess = one.prediction.model_dump() if one.prediction else {}
        return guess | dict(zip(own, values(one), strict=False)) | {SUGGESTED_SIZE: one.stands_for}

    kinds = own | (answers.kinds if guessed else {})
    _write(Listing(suggestions, kinds, values, record), path, "csv", force, ledger)
    return len(suggestions)


def write_texts(
    path: StrPath,
    texts: Iterable[Stored],
    columns: Sequence[str],
    labels: Collection[str] = (),
    *,
    force: bool,
    ledger: Path,
    format: str | None = None,
    answer_of: Callable[[Stored], Prediction] | None = None,
    target: str = MAIN,
) -> int:
    """Export texts with the labels that people gave them. `columns` names the further columns.

    With `answer_of`, each text gets its prediction too. `labels` are all that the texts have.
    """
    counted, answers = _Counted(texts), AnswerColumns(targets=[target])
    kinds: dict[str, Kind] = dict.fromkeys([*EXPORT_COLUMNS, *map(set_aside, columns)], "text")
    kinds["labels"] = "list"
    added = answers.kinds if answer_of else {}

    def answer(text: Stored) -> list[Value]:
        return answers.values(answer_of(text)) if answer_of else []

    def values(text: Stored) -> list[Value]:
        others = (as_cell(text.extra.get(name)) or None for name in columns)
        return [text.id, text.text, text.labels, *others, *answer(text)]

    def record(text: Stored) -> dict[str, object]:
        others = {set_aside(name): text.extra[name] for name in columns if name in text.extra}
        answered = dict(zip(added, answer(text), strict=True))
        return {"id": text.id, "text": text.text, "labels": text.labels, **others, **answered}

    listing = Listing(counted, kinds | added, values, record, fragile_labels(labels))
    _write(listing, path, format, force, ledger)
    return counted.count


@dataclass
class _Counted(Generic[T]):
    items: Iterable[T]
    count: int = 0

    def __iter__(self) -> Iterator[T]:
        for item in self.items:
            self.count += 1
            yield item


def _write(contents: Contents, path: StrPath, piped: str | None, force: bool, ledger: Path) -> None:
    format_ = _format_for(path, piped)
    load(_WRITERS[format_])(contents, Sink(Path(path), format_, force, ledger))


def _format_for(path: StrPath, piped: str | None) -> str:
    name = os.fspath(path)
    if name == STANDARD_OUTPUT:
        return _ON_STANDARD_OUTPUT.get(piped or "", "csv")
    # A binary format packs itself, and other programs know it only by its usual ending.
    binary = [f".{FORMATS[each].endings[0]}" for each in _WRITERS if FORMATS[each].signature]
    text = [f".{FORMATS[each].endings[0]}" for each in _WRITERS if not FORMATS[each].signature]
    found = format_of_ending(name) or ""
    if found in _WRITERS and (name.lower().endswith(tuple(binary)) or not FORMATS[found].signature):
        return found
    raise InputError(
        f"The ending of {name} names no format that textkin writes. "
        f"End it in {_either(binary)}, or in {_either(text)} with or without .gz."
    )


def _either(words: list[str]) -> str:
    return f"{', '.join(words[:-1])} or {words[-1]}"

"""Writes a job's predictions to the caller's file."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import zip_longest
from pathlib import Path
from typing import Any

from textkin.client.sources import Source, StrPath, is_file
from textkin.files import output
from textkin.files.destination import ledger_entry
from textkin.files.table import Table, open_table
from textkin_schema.errors import InputError
from textkin_schema.records.findings import Suggestions
from textkin_schema.records.reports import RunReport
from textkin_schema.rows import Prediction, ReadOptions
from textkin_schema.settings import Settings
from textkin_workers.submission import OpenJob


def check(settings: Settings, out: StrPath, source: Source | None, force: bool) -> None:
    inputs = [Path(source)] if is_file(source) else []
    output.check_output(out, force=force, inputs=inputs, ledger=settings.ledger)


def deliver(
    settings: Settings, job: OpenJob, table: Table | None, out: StrPath | None, force: bool
) -> RunReport:
    stored = job.stored()
    how: dict[str, Any] = {"force": force, "ledger": settings.ledger}
    how["caution"] = stored.options.caution
    if out is not None and table:
        output.write_labelled(out, table, _in_step(table, job.predictions()), **how)
    elif out is not None:
        output.write_predictions(out, job.predictions(), **how)
    report = job.wait()
    job.collected()
    if report.classify and out is not None:
        report.classify.output = os.fspath(out)
        _note_origin(settings, out, stored.project)
    return report


def write_suggestions(
    settings: Settings, project: str, found: Suggestions, out: StrPath, force: bool
) -> None:
    """With an empty label column, so that the file can be filled in and ingested."""
    blanks = [{"id": one.id, "text": one.text, "label": None} for one in found.texts]
    guesses = (
        one.prediction or Prediction(id=one.id, text=one.text, labels=[], scores={})
        for one in found.texts
    )
    with open_table(blanks, ReadOptions()) as table:
        output.write_labelled(
            out, table, guesses, force=force, ledger=settings.ledger, format="csv"
        )
    found.output = os.fspath(out)
    _note_origin(settings, out, project)


def origin(settings: Settings, source: Source) -> str | None:
    """The project that wrote this file, to which a person's corrections in it belong."""
    if is_file(source) and os.fspath(source) != "-":
        with suppress(OSError, ValueError):
            return _origin_note(settings, source).read_text("utf-8")
    return None


def _note_origin(settings: Settings, out: StrPath, project: str) -> None:
    # Only a convenience, and the writer has warned already if the ledger cannot be written.
    with suppress(OSError):
        _origin_note(settings, out).write_text(project, "utf-8")


def _origin_note(settings: Settings, path: StrPath) -> Path:
    return ledger_entry(Path(path), settings.ledger).with_suffix(".project")


def _in_step(table: Table, predictions: Iterable[Prediction]) -> Iterator[Prediction]:
    """The file may have been edited since the job read it."""
    for row, prediction in zip_longest(table.rows(), predictions):
        if row is None or prediction is None or (row.text or "") != prediction.text:
            where = f"{table.layout.unit.capitalize()} {row.line}" if row else "The end"
            raise InputError(
                f"{where} of {table.layout.name} is not what the job was given. "
                "Name the file as it was then, or leave out --source."
            )
        yield prediction

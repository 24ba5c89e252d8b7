"""Writes a job's predictions to the caller's file."""

import os
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from textkin.client.arguments import Source, StrPath
from textkin.client.naming import note_origin
from textkin.client.sources import is_file
from textkin.files import output
from textkin.files.table import Table
from textkin_schema.answers import Answers, AnswerStream
from textkin_schema.errors import InputError
from textkin_schema.records.findings import Suggestions
from textkin_schema.scope import target_of
from textkin_schema.settings import Settings
from textkin_workers.submission import OpenJob


def check(settings: Settings, out: StrPath, source: Source | None, force: bool) -> None:
    inputs = [Path(source)] if is_file(source) else []
    output.check_output(out, force=force, inputs=inputs, ledger=settings.ledger)


def write_predictions(
    settings: Settings,
    job: OpenJob,
    table: Table | None,
    out: StrPath,
    force: bool,
    further: Mapping[str, OpenJob] | None = None,
    *,
    reopened: bool = False,
) -> None:
    """Write the job's predictions a part at a time, added to the table's rows if there is one.

    The `further` jobs have classified the same table for other label columns. A table that was
    `reopened` since the job read it is checked against the job's texts.
    """
    stored = job.stored()
    how: dict[str, Any] = {"force": force, "ledger": settings.ledger}
    how |= {"abstain": stored.options.caution, "target": target_of(stored.project)}
    if table:
        how["further"] = {target: one.answers() for target, one in (further or {}).items()}
        answers = _in_step(table, job.answers()) if reopened else job.answers()
        output.write_labelled(out, table, answers, **how)
    else:
        output.write_predictions(out, job.answers(), **how)
    used = stored.sent and stored.sent.source
    note_origin(settings, out, stored.project, used.number if used else None)


def write_suggestions(
    settings: Settings, project: str, found: Suggestions, out: StrPath, force: bool
) -> None:
    """Write the texts with an empty label column, for a person to fill in and ingest."""
    output.write_suggestions(
        out, found.texts, force=force, ledger=settings.ledger, target=target_of(project)
    )
    found.output = os.fspath(out)
    note_origin(settings, out, project)


def _in_step(table: Table, answers: AnswerStream) -> AnswerStream:
    """Check each answer against its row, since the file may have been edited meanwhile."""
    rows = table.rows()

    def check(text: str | None) -> None:
        row = next(rows, None)
        if (row and (row.text or "")) != text:
            where = f"{table.layout.unit.capitalize()} {row.line}" if row else "The end"
            raise InputError(
                f"{where} of {table.layout.name} is not what the job was given. "
                "Name the file as it was then, or leave out --source."
            )

    for some in answers:
        for text in some.texts if isinstance(some, Answers) else [some.text]:
            check(text)
        yield some
    check(None)

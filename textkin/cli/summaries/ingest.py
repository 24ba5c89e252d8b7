"""Says what became of a file's rows."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from textkin.cli.summaries.phrases import counted, first_of

if TYPE_CHECKING:
    from textkin_schema.records.ingest import IngestReport
    from textkin_schema.rows import Layout

_LISTED = 10
_CONFLICTS_LISTED = 3
_NAMED = 30


def of_ingest(report: "IngestReport") -> Iterator[str]:
    unit = report.layout.unit if report.layout else "line"
    if report.dry_run and report.layout:
        yield from _of_layout(report.layout)
        fates = f"{report.new:,} can be stored"
    else:
        fates = f"{report.new:,} new, {report.updated:,} updated, {report.unchanged:,} unchanged"
    yield f"Read {report.read:,} rows: {fates}, {report.refused:,} refused."
    for refusal in report.refusals[:_LISTED]:
        which = f" (id {refusal.id})" if refusal.id else ""
        yield f"  {unit.capitalize()} {refusal.line}{which}: {refusal.reason}"
    if report.refused > _LISTED:
        yield f"  and {report.refused - _LISTED:,} more. --json lists {len(report.refusals):,}."
    if report.labels:
        yield f"Labels: {counted(report.labels, _NAMED)}."
    if report.conflicting:
        yield f"{report.conflicting:,} text(s) occur under different labels:"
    for conflict in report.conflicts[:_CONFLICTS_LISTED]:
        sides = zip(conflict.labels, conflict.lines, strict=True)
        places = " and ".join(f"{'|'.join(labels)} ({unit} {line})" for labels, line in sides)
        yield f"  {conflict.text[:60]!r} is {places}"
    if report.conflicting > _CONFLICTS_LISTED:
        more = report.conflicting - _CONFLICTS_LISTED
        yield f"  and {more:,} more. --json lists {len(report.conflicts):,}."
    if report.texts_removed or report.labels_cleared:
        yield f"Texts removed: {report.texts_removed:,}. Labels cleared: {report.labels_cleared:,}."
    if report.dry_run:
        yield "This was a dry run, so nothing was stored."


def _of_layout(layout: "Layout") -> Iterator[str]:
    form = [
        layout.format,
        layout.sheet and f"sheet {layout.sheet!r}",
        layout.encoding,
        layout.delimiter and f"split at {layout.delimiter!r}",
        layout.delimiter and ("quoted" if layout.quoted else "unquoted"),
        None if layout.has_header else "no header",
    ]
    yield f"{layout.name}: {', '.join(filter(None, form))}."
    yield f"Columns: {first_of(layout.columns, _NAMED)}."
    roles = {"Text": layout.text_column, "Label": layout.label_column, "Id": layout.id_column}
    yield " ".join(f"{role}: {repr(name) if name else 'none'}." for role, name in roles.items())

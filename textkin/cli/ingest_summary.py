"""What became of a file's rows, put into lines for people."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from textkin.schema.ingest_report import IngestReport

_LISTED = 10


def of_ingest(report: "IngestReport") -> Iterator[str]:
    yield (
        f"Read {report.read:,} rows: {report.new:,} new, {report.updated:,} updated, "
        f"{report.unchanged:,} unchanged, {report.refused:,} refused."
    )
    for refusal in report.refusals[:_LISTED]:
        which = f" (id {refusal.id})" if refusal.id else ""
        yield f"  Line {refusal.line}{which}: {refusal.reason}"
    if report.refused > _LISTED:
        yield f"  and {report.refused - _LISTED:,} more. --json lists {len(report.refusals):,}."
    if report.texts_removed or report.labels_cleared:
        yield f"Texts removed: {report.texts_removed:,}. Labels cleared: {report.labels_cleared:,}."

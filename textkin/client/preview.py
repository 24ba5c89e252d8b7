"""Says what a file holds, and stores nothing."""

from textkin.client.screening import Screening
from textkin.files.table import Table
from textkin_schema.records.ingest import IngestReport


def preview(table: Table) -> IngestReport:
    """The store is not asked, so every row that could be stored counts as new."""
    screening = Screening(table.layout)
    screening.report.new = sum(1 for _ in screening.accepted(table.rows()))
    screening.report.dry_run = True
    return screening.report

"""Says what a file holds, and stores nothing."""

from collections import Counter

from textkin.readers.table import Table
from textkin.schema.ingest_report import IngestReport


def preview(table: Table) -> IngestReport:
    report, labels = IngestReport(layout=table.layout), Counter[str]()
    for row in table.rows():
        report.read += 1
        report.refused += row.fault is not None
        labels.update(row.labels)
    report.labels = dict(sorted(labels.items()))
    return report

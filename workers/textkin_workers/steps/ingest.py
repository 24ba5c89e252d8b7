"""The step that writes texts."""

from collections import Counter

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.ingestion import write_texts
from textkin_schema.jobs import Job, Outcome
from textkin_schema.payloads import TEXTS, WRITTEN
from textkin_schema.records.ingest import IngestReport, Refusal


def write(store: Store, job: Job, payload: bytes) -> Outcome:
    texts = TEXTS.load(payload)
    changes = write_texts(store, job.project, texts, job.id)
    counts = Counter(changes)
    unknown = [
        Refusal(line=text.line, id=text.id, reason="no text has this id")
        for text, change in zip(texts, changes, strict=True)
        if change == "unknown"
    ]
    report = IngestReport(
        new=counts["new"],
        updated=counts["updated"] + counts["reworded"],
        reworded=counts["reworded"],
        unchanged=counts["unchanged"],
        refused=len(unknown),
        refusals=unknown,
    )
    return Outcome(WRITTEN.dump(report))

"""The step that writes texts."""

from collections import Counter

from textkin.graphstore.connection import Store
from textkin.graphstore.text_writes import write_texts
from textkin.schema.ingest_report import IngestReport, Refusal
from textkin.schema.jobs import Job, Outcome
from textkin.schema.payloads import TEXTS, WRITTEN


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

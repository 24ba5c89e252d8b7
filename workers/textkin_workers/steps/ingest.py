"""The steps that write a file's texts, and remove what it no longer has."""

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import ingestion, sources
from textkin_graphstore.corpus.history import Cause
from textkin_graphstore.corpus.precedence import Fate
from textkin_graphstore.model.uploads import delete_originals
from textkin_schema.jobs import Job, Outcome
from textkin_schema.payloads import TEXTS, WRITTEN, IncomingText
from textkin_schema.records.ingest import IngestReport, Refusal
from textkin_schema.records.sources import EARLIER, Intake

_CHANGED = Fate.UPDATED | Fate.REWORDED | Fate.CLEARED


def intake_of(job: Job) -> Intake:
    """A job that format 1 stored adds to the source that the migration made."""
    return (job.sent and job.sent.intake) or EARLIER


def write(store: Store, job: Job, payload: bytes) -> Outcome:
    rows, report = TEXTS.load(payload), IngestReport()
    fates = ingestion.write_texts(store, job.project, rows, intake_of(job), _cause(job))
    count_fates(report, rows, fates)
    return Outcome(WRITTEN.dump(report))


def count_fates(report: IngestReport, rows: list[IncomingText], fates: list[Fate]) -> None:
    for row, fate in zip(rows, fates, strict=True):
        if fate is Fate.NEW:
            report.new += 1
        elif fate is Fate.UNCHANGED:
            report.unchanged += not row.refused
        else:
            _count(report, row, fate)


def remove(store: Store, job: Job, payload: bytes) -> Outcome:
    intake = intake_of(job)
    count = ingestion.remove_missing(store, job.project, intake, _cause(job))
    if intake.mode == "mirror" and count:
        # The other files may have the texts that went, and nothing could erase them there later.
        known = sources.known_sources(store, job.project)
        delete_originals(store, job.project, {one.number for one in known} - {intake.number or 0})
    counted = "texts_removed" if intake.mode == "mirror" else "labels_cleared"
    return Outcome(WRITTEN.dump(IngestReport.model_validate({counted: count})))


def _cause(job: Job) -> Cause:
    intake = intake_of(job)
    if intake.mode == "mirror":
        return Cause(job.id, "sync", intake.source.name)
    return Cause(job.id, "run" if job.kind == "run" else "ingest", intake.source.name)


def _count(report: IngestReport, row: IncomingText, fate: Fate) -> None:
    if Fate.UNKNOWN in fate:
        several = "several texts have this id, so name its source with --as-source"
        reason = several if Fate.APART in fate else "no text has this id"
        report.refused += 1
        report.refusals.append(Refusal(line=row.line, id=row.id, reason=reason))
    elif Fate.NEW in fate:
        report.new += 1
        report.set_apart += 1
    elif fate & _CHANGED:
        report.updated += 1
        report.reworded += Fate.REWORDED in fate
        report.labels_cleared += Fate.CLEARED in fate
    else:
        report.unchanged += 1
    if fate & (Fate.PERSONS_KEPT | Fate.OTHERS_KEPT):
        who = "a person" if Fate.PERSONS_KEPT in fate else "another source"
        report.labels_kept += 1
        reason = f"{who} has labelled this text otherwise"
        report.overruled.append(Refusal(line=row.line, id=row.id, reason=reason))

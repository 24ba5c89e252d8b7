"""The last step of every job: adds up what its parts have reported, and tidies the store."""

import logging

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.model import overview, trained
from textkin_graphstore.model.uploads import prune_uploads
from textkin_graphstore.work.parts import step_results
from textkin_models.evaluation.answering import add_tally
from textkin_schema.jobs import STEP_TRAITS, STEPS, Job, Outcome
from textkin_schema.payloads import REPORT, TALLY, WRITTEN
from textkin_schema.records.ingest import MAX_REFUSALS, IngestReport
from textkin_schema.records.reports import ClassifyReport, RunReport
from textkin_workers.pruning import prune

logger = logging.getLogger("textkin.workers")


def finish(store: Store, job: Job, payload: bytes) -> Outcome:
    steps, report = STEPS[job.kind], RunReport()
    for step in steps:
        if STEP_TRAITS[step].reports:
            report = REPORT.load(next(step_results(store, job.id, step)))
    if job.sent:
        report.ingest = _ingested(store, job.id, job.sent)
        _warn_of_mixing(store, job, report.ingest)
    if "fit" in steps:
        report.model = trained.find_model(store, job.project, job.model)
    if "classify" in steps and job.model:
        report.classify = _classified(store, job.id, job.model)
        if job.kind != "classify":
            answered = report.classify.texts - (report.ingest.refused if report.ingest else 0)
            overview.note_classified(store, job.project, job.model, answered)
    if "plan" in steps:
        prune(store, job)
        prune_uploads(store, job.project)
    return Outcome(REPORT.dump(report))


def _ingested(store: Store, job: str, sent: IngestReport) -> IngestReport:
    total = sent.model_copy()
    for part in map(WRITTEN.load, step_results(store, job, "write")):
        total.new += part.new
        total.updated += part.updated
        total.reworded += part.reworded
        total.unchanged += part.unchanged
        total.refused += part.refused
        refusals = sorted([*total.refusals, *part.refusals], key=lambda refusal: refusal.line)
        total.refusals = refusals[:MAX_REFUSALS]
    return total


def _warn_of_mixing(store: Store, job: Job, report: IngestReport) -> None:
    """A file's name picks its project, so two files can come to share one by accident."""
    if report.reworded:
        logger.warning(
            "%d text(s) replaced others of the same id, whose labels they keep unless the file has "
            "new ones. Unrelated files need ids of their own, or another --project.",
            report.reworded,
        )
    if job.kind != "run":
        return
    stored, labelled = texts.count_texts(store, job.project)
    others = stored - (report.read - report.refused), labelled - sum(report.labels.values())
    if max(others) > 0:
        logger.warning(
            "The model also learnt from %d text(s) and %d label(s) that project %r had, and this "
            "file has not. --sync removes them, and --project starts another project.",
            *(max(count, 0) for count in others),
            job.project,
        )


def _classified(store: Store, job: str, model: int) -> ClassifyReport:
    total = ClassifyReport(model=model)
    for part in map(TALLY.load, step_results(store, job, "classify")):
        add_tally(total, part)
    return total

"""The last step of every job: adds up what its parts have reported, and tidies the store."""

import logging
from itertools import chain

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.model import overview, recorded, trained
from textkin_graphstore.model.uploads import prune_uploads
from textkin_graphstore.work.parts import step_results
from textkin_models.evaluation.answering import add_tally
from textkin_schema.jobs import STEP_TRAITS, STEPS, Job, Outcome
from textkin_schema.payloads import CONTEST, REPORT, TALLY, WRITTEN
from textkin_schema.records.ingest import MAX_REFUSALS, IngestReport
from textkin_schema.records.reports import ClassifyReport, RunReport
from textkin_workers.hgat.handover import release_hin
from textkin_workers.pruning import prune

logger = logging.getLogger("textkin.workers")

_COUNTS = (
    *("new", "updated", "reworded", "unchanged", "refused"),
    *("set_apart", "labels_kept", "labels_cleared", "texts_removed"),
)


def finish(store: Store, job: Job, payload: bytes) -> Outcome:
    steps, report = STEPS[job.kind], RunReport()
    for step in steps:
        for result in step_results(store, job.id, step) if STEP_TRAITS[step].reports else ():
            report = REPORT.load(result)
    if job.sent:
        report.ingest = _ingested(store, job.id, job.sent)
        if job.kind == "run" and not job.target:
            _tell_of_others(store, job, report.ingest)
    if "fit" in steps:
        report.model = trained.find_model(store, job.project, job.model)
        if compared := next(step_results(store, job.id, "fit"), None):
            report.model.against = CONTEST.load(compared)
    if "classify" in steps and job.model and job.kind != "drift":
        report.classify = _classified(store, job.id, job.model)
        report.classify.drift, report.drift = report.drift, None
        _note_answers(store, job, report.classify, report.ingest)
    if "plan" in steps:
        release_hin()
        prune(store, job)
    if "plan" in steps or job.options.original:
        prune_uploads(store, job.project)
    return Outcome(REPORT.dump(report))


def _note_answers(store: Store, job: Job, done: ClassifyReport, read: IngestReport | None) -> None:
    """Record it if the job's model has now answered for every stored text."""
    if job.kind == "classify":
        return
    answered = done.texts - (read.refused if read else 0)
    if job.kind == "classify-source":
        answered = overview.count_answered(store, job.project, done.model)
    overview.note_classified(store, job.project, done.model, answered)
    recorded.note_caution(store, job.project, done.model, job.options.caution)


def _ingested(store: Store, job: str, sent: IngestReport) -> IngestReport:
    total = IngestReport(**{name: getattr(sent, name) for name in IngestReport.model_fields})
    results = chain(step_results(store, job, "write"), step_results(store, job, "remove"))
    for part in map(WRITTEN.load, results):
        for name in _COUNTS:
            setattr(total, name, getattr(total, name) + getattr(part, name))
        refusals = sorted([*total.refusals, *part.refusals], key=lambda refusal: refusal.line)
        total.refusals = refusals[:MAX_REFUSALS]
        total.overruled = [*total.overruled, *part.overruled][:MAX_REFUSALS]
    return total


def _tell_of_others(store: Store, job: Job, report: IngestReport) -> None:
    stored, labelled = texts.count_texts(store, job.project)
    others = stored - (report.read - report.refused), labelled - sum(report.labels.values())
    if max(others) > 0:
        logger.warning(
            "The model also learnt from %d text(s) and %d label(s) that project %r has, and this "
            "file has not. `textkin status` lists the project's sources.",
            *(max(count, 0) for count in others),
            job.project,
        )


def _classified(store: Store, job: str, model: int) -> ClassifyReport:
    total = ClassifyReport(model=model)
    for part in map(TALLY.load, step_results(store, job, "classify")):
        add_tally(total, part)
    return total

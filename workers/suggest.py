"""The step that picks the texts to label next."""

import logging

import numpy as np

from textkin.analysis.tokens import has_content
from textkin.graphstore import texts
from textkin.graphstore.connection import Store
from textkin.models import suggesting
from textkin.schema.findings import Suggestion, Suggestions
from textkin.schema.jobs import Job, Outcome
from textkin.schema.options import linked_columns
from textkin.schema.payloads import REPORT
from textkin.schema.progress import report_progress
from textkin.schema.reports import RunReport
from textkin.schema.rows import Prediction
from textkin.workers.classifier import load_classifier
from textkin.workers.survey import Survey

logger = logging.getLogger(__name__)


def suggest(store: Store, job: Job, payload: bytes) -> Outcome:
    survey, count = (
        Survey(store, job, texts.list_texts(store, job.project)),
        job.options.asked.count,
    )
    report_progress("Choosing texts")
    columns = linked_columns(job.options.train.recipe)
    questions = texts.questions(store, survey.uids(survey.sample), columns)
    rows = [row for row, question in enumerate(questions) if has_content(question.text)]
    questions = [questions[row] for row in rows]
    if len(rows) < count:
        logger.warning(
            "%s distinct text(s) are left to label, not the %s asked for.",
            f"{len(rows):,}",
            f"{count:,}",
        )
    found = Suggestions(model=job.model, texts=[])
    if rows:
        answers: list[Prediction] = []
        doubt = None
        if job.model is not None:
            classifier = load_classifier(store, job.project, job.model)
            answers, info = classifier.answer(questions, stored=True), classifier.info
            scores = np.array([[answer.scores[name] for name in info.labels] for answer in answers])
            thresholds = None if info.thresholds is None else np.array(info.thresholds)
            doubt = suggesting.doubts(scores, thresholds)
        sample, labelled = survey.points
        found.texts = [
            Suggestion(
                id=questions[row].id,
                text=questions[row].text,
                stands_for=survey.scaled_up(size),
                prediction=answers[row] if answers else None,
            )
            for row, size in zip(
                *suggesting.pick(sample[rows], labelled, doubt, count), strict=True
            )
        ]
    return Outcome(REPORT.dump(RunReport(suggestions=found)))

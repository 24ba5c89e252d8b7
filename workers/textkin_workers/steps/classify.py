"""The steps that classify."""

import threading

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import matching, texts
from textkin_graphstore.model import trained
from textkin_models.evaluation.answering import tally
from textkin_schema.answers import Answers
from textkin_schema.jobs import STEPS, TEXTS_PER_PART, Job, Outcome
from textkin_schema.payloads import QUESTIONS, TALLY, UIDS, Tally
from textkin_workers.classifier import load_classifier
from textkin_workers.steps.drift import add_sample, sampled_rows

# Parts that begin side by side load their model once.
_loading = threading.Lock()


def list_stored(store: Store, job: Job, payload: bytes) -> Outcome:
    """List the unlabelled texts, and on request or after a training the labelled ones too."""
    listing = texts.list_texts(store, job.project)
    every = job.kind == "run-stored" or job.options.labelled_too
    uids = [text for text in listing.uids.tolist() if every or text not in listing.labels]
    starts = range(0, len(uids), TEXTS_PER_PART)
    return Outcome(next_parts=tuple(UIDS.dump(uids[at : at + TEXTS_PER_PART]) for at in starts))


def classify(store: Store, job: Job, payload: bytes) -> Outcome:
    with _loading:
        classifier = load_classifier(store, job.project, job.model)
    if "list" in STEPS[job.kind]:
        columns = classifier.info.recipe.linked_columns
        questions = texts.questions(store, UIDS.load(payload), columns)
    else:
        questions = QUESTIONS.load(payload)
    count, rows = len(questions), sampled_rows(job, questions)
    if job.kind == "drift":
        questions, rows = [questions[row] for row in rows], list(range(len(rows)))
    stored, caution = job.kind not in ("classify", "drift"), job.options.caution
    answers = classifier.answers(questions, job.options.answer, stored, caution)
    counted = Tally(
        **dict(tally(classifier.report(caution), questions, answers)) | {"texts": count}
    )
    if rows:
        add_sample(counted, job, classifier, (questions, answers), rows)
    if stored:
        given = zip(
            _handles(store, job, answers), answers.texts, answers.given_scores(), strict=True
        )
        trained.write_predictions(store, job.project, classifier.info.number, given)
    output = answers.to_json() if job.hands_out_predictions else b""
    return Outcome(TALLY.dump(counted), output=output)


def _handles(store: Store, job: Job, answers: Answers) -> list[str]:
    """A file's rows keep the file's ids, which the project may have given to other texts."""
    source = job.sent.source.number if job.sent and job.sent.source else job.options.source
    if not source:
        return answers.ids
    rows = list(zip(answers.ids, answers.texts, strict=True))
    return matching.handles(store, job.project, source, rows)

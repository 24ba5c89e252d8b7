"""The steps that classify."""

from collections import Counter

from textkin.graphstore import texts, trained
from textkin.graphstore.connection import Store
from textkin.schema.jobs import Job, Outcome
from textkin.schema.payloads import PREDICTIONS, QUESTIONS, TALLY, UIDS, Question
from textkin.schema.reports import ClassifyReport
from textkin.workers.classifier import load_classifier
from textkin.workers.feeding import TEXTS_PER_PART


def list_unlabelled(store: Store, job: Job, payload: bytes) -> Outcome:
    listing = texts.list_texts(store, job.project)
    uids = [text for text in listing.uids.tolist() if text not in listing.labels]
    starts = range(0, len(uids), TEXTS_PER_PART)
    return Outcome(next_parts=tuple(UIDS.dump(uids[at : at + TEXTS_PER_PART]) for at in starts))


def classify(store: Store, job: Job, payload: bytes) -> Outcome:
    if job.kind == "classify-stored":
        questions = [Question(*text) for text in texts.read_texts(store, UIDS.load(payload))]
    else:
        questions = QUESTIONS.load(payload)
    classifier = load_classifier(store, job.project, job.model)
    number, stored = classifier.info.number, job.kind != "classify"
    predictions = classifier.answer(questions, keep_vectors=job.kind == "classify-stored")
    if stored:
        trained.write_predictions(store, job.project, number, predictions)
    tally = ClassifyReport(
        model=number,
        texts=len(predictions),
        abstained=sum(answer.abstained is not None for answer in predictions),
        labels=Counter(name for answer in predictions for name in answer.labels),
        flags=Counter(flag for answer in predictions for flag in answer.flags),
    )
    return Outcome(TALLY.dump(tally), output=PREDICTIONS.dump(predictions))

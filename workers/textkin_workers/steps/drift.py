"""The step that compares a batch with the texts that its model was trained on."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from textkin_graphstore.blobs import read_arrays
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.graph.graphs import graph_uid
from textkin_graphstore.model import trained
from textkin_graphstore.work.parts import step_results
from textkin_models.advice.communities import SMALLEST_GROUP
from textkin_models.classifier import Classifier
from textkin_models.drift.baseline import (
    BASELINE_SAMPLE,
    BATCH_SAMPLE,
    LABELLED_SAMPLE,
    Baseline,
    Batch,
    is_student,
)
from textkin_models.drift.comparison import Comparison
from textkin_models.labels import THIN
from textkin_schema.answers import Answers
from textkin_schema.arrays import Floats, Ints
from textkin_schema.corpus import Listing
from textkin_schema.errors import InputError
from textkin_schema.jobs import TEXTS_PER_PART, Job, Outcome
from textkin_schema.payloads import REPORT, TALLY, Question, Tally
from textkin_schema.progress import report_progress
from textkin_schema.records.groups import LARGE_BATCH
from textkin_schema.records.reports import RunReport
from textkin_workers.classifier import load_classifier


class UnlearntGroup(NamedTuple):
    """A group of stored texts that came after the model, and that has hardly a label yet."""

    name: str
    size: int
    uids: list[int]
    #: The group needs this many more labels to be learnt.
    lacking: int


def drift(store: Store, job: Job, payload: bytes) -> Outcome:
    """A classification is compared only if it is large, and its summary quotes no text."""
    asked_for, found = job.kind == "drift", None
    fewest = 1 if asked_for else LARGE_BATCH
    if job.options.watch == "stored":
        batch = newer_texts(store, job, texts.list_texts(store, job.project), fewest)
    else:
        batch = _sampled_by_parts(store, job)
    if batch and batch.texts >= fewest and batch.answers:
        report_progress("Looking for drift")
        found = Comparison(baseline_of(store, job), batch).drift()
        for group in () if asked_for else found.groups:
            group.texts = []
    elif asked_for and job.options.watch == "stored":
        raise InputError(
            f"Project {job.project!r} has no text that is newer than model {job.model}. "
            "Give a file of new texts."
        )
    elif asked_for:
        raise InputError("None of the texts can be read, so there is nothing to compare.")
    return Outcome(REPORT.dump(RunReport(drift=found)))


def sampled_rows(job: Job, questions: Sequence[Question]) -> list[int]:
    """Return the rows that one of the job's parts adds to the batch's sample."""
    count = len(questions)
    is_small = job.kind != "drift" and job.parts == 1 and count < LARGE_BATCH
    if job.options.watch != "input" or is_small:
        return []
    share = BATCH_SAMPLE / (job.rows or job.parts * TEXTS_PER_PART)
    # With one seed for all parts, a file that repeats itself would give the same few texts.
    seed = [count, *questions[-1].id.encode()]
    return np.flatnonzero(np.random.default_rng(seed).random(count) < share).tolist()


def add_sample(
    tally: Tally,
    job: Job,
    classifier: Classifier,
    answered: tuple[Sequence[Question], Answers],
    rows: Sequence[int],
) -> None:
    """Put these rows of the questions that have just been answered into a part's tally."""
    features = _features(job, classifier, answered[0], stored=False)
    predictions = answered[1].take(rows).predictions()
    batch = Batch.of(tally.texts, predictions, None if features is None else features[list(rows)])
    tally.drawn, tally.answers = batch.drawn, batch.answers
    if batch.features is not None:
        tally.features = batch.features.astype("<f2").tobytes()


def newer_texts(store: Store, job: Job, listing: Listing, fewest: int) -> Batch | None:
    """Answer a sample of the stored texts that the model's graph lacks, if it lacks enough."""
    newer = np.setdiff1d(listing.uids, _members(store, job))
    if len(newer) < fewest:
        return None
    classifier = load_classifier(store, job.project, job.model)
    columns = classifier.info.recipe.linked_columns
    asked = texts.questions(store, newer[:BATCH_SAMPLE].tolist(), columns)
    predictions = classifier.answer(asked, job.options.answer, True, job.options.caution)
    return Batch.of(len(newer), predictions, _features(job, classifier, asked, stored=True))


def unlearnt_groups(store: Store, job: Job, listing: Listing) -> list[UnlearntGroup]:
    batch = None if job.model is None else newer_texts(store, job, listing, SMALLEST_GROUP)
    if not (batch and batch.answers):
        return []
    comparison, found = Comparison(baseline_of(store, job), batch), []
    for rows, group in zip(comparison.groups, comparison.named_groups(), strict=True):
        members = (batch.answers[row] for row in rows)
        uids = [texts.text_uid(job.project, one.id, one.text) for one in members]
        # A text may have been ingested since the listing was made.
        uids = np.intersect1d(uids, listing.uids).tolist()
        if (lacking := THIN - sum(text in listing.labels for text in uids)) > 0:
            found.append(UnlearntGroup(group.name, group.size, uids, lacking))
    return found


def baseline_of(store: Store, job: Job) -> Baseline:
    """Read the texts at training from the model's graph, so that every model has a baseline."""
    classifier, members = load_classifier(store, job.project, job.model), _members(store, job)
    labels, info = texts.first_labels(store, job.project), classifier.info
    labelled = [text for text in members.tolist() if text in labels][:LABELLED_SAMPLE]
    columns = info.recipe.linked_columns
    names = (labels[text] for text in labelled)
    return Baseline(
        classifier,
        texts.questions(store, members[:BASELINE_SAMPLE].tolist(), columns),
        list(zip(texts.questions(store, labelled, columns), names, strict=True)),
        set(trained.model_arrays(store, job.project, info.number)["trained_on"].tolist()),
        job.options.answer,
        job.options.caution,
    )


def _members(store: Store, job: Job) -> Ints:
    """Return the uids of the graph's texts in rising order. The first are a fair sample."""
    graph = trained.find_model(store, job.project, job.model).graph
    return np.sort(read_arrays(store, graph_uid(graph.id), "nodes")["uids"][: graph.nodes["Text"]])


def _features(
    job: Job, classifier: Classifier, questions: Sequence[Question], stored: bool
) -> Floats | None:
    """A student answers with no encoder, and one line of a summary is not worth running it."""
    if is_student(classifier.info) and job.kind not in ("drift", "suggest"):
        return None
    return classifier.features(questions, stored)


def _sampled_by_parts(store: Store, job: Job) -> Batch | None:
    if job.options.watch is None:
        return None
    parts = list(map(TALLY.load, step_results(store, job.id, "classify")))
    answers = [answer for part in parts for answer in part.answers]
    features = None
    if packed := b"".join(part.features for part in parts):
        features = np.frombuffer(packed, "<f2").reshape(len(answers), -1).astype(np.float32)
    return Batch(sum(p.texts for p in parts), sum(p.drawn for p in parts), answers, features)

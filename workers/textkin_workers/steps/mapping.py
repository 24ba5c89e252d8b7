"""The step that draws a model's map of a sample of the texts."""

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.model import maps
from textkin_models.advice.projection import in_a_plane
from textkin_models.text.tokens import has_content
from textkin_schema.corpus import Listing
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job, Outcome
from textkin_schema.progress import report_progress
from textkin_workers.classifier import load_classifier

POINTS = 2000
#: Labelled texts are few and tell most, so they get up to this many of the points.
_LABELLED_POINTS = 500


def draw_map(store: Store, job: Job, payload: bytes) -> Outcome:
    store_map(store, job.project, job.model)
    return Outcome()


def store_map(store: Store, project: str, model: int | None) -> None:
    """Lay out a sample of the texts, and keep their places with the model."""
    report_progress("Reading the texts")
    classifier = load_classifier(store, project, model)
    info = classifier.info
    sample = _sample(texts.list_texts(store, project))
    found = texts.questions(store, sample, info.recipe.linked_columns)
    questions = [question for question in found if has_content(classifier.read(question.text))]
    if not questions:
        raise InputError(f"Project {project!r} has no text to put on a map. Ingest some.")
    column = {name: place for place, name in enumerate(info.labels)}
    classes = [column[next(iter(one.scores))] for one in classifier.answer(questions, stored=True)]
    vectors = classifier.embed(questions)
    report_progress("Drawing the map")
    uids = np.array([texts.text_uid(project, one.id, one.text) for one in questions], np.int64)
    maps.write_map(store, project, info.number, uids, in_a_plane(vectors), np.array(classes))


def _sample(listing: Listing) -> list[int]:
    """Choose one text for each body in the order of their hashes: a fair and steady sample."""
    labelled = np.isin(listing.uids, list(listing.labels))
    order = np.lexsort((~labelled, listing.digests))
    distinct = order[np.unique(listing.digests[order], return_index=True)[1]]
    favoured = distinct[labelled[distinct]][:_LABELLED_POINTS]
    others = distinct[~np.isin(distinct, favoured)]
    return list(listing.uids[np.append(favoured, others)[:POINTS]].tolist())

"""The step that checks a training before any work is done, and lists the bodies to encode."""

import logging

import numpy as np

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.caches import Vectors
from textkin_models.cleaning.corpus import cleaned, cleaned_again
from textkin_models.labels import classes_of
from textkin_schema.jobs import TEXTS_PER_PART, Job, Outcome
from textkin_schema.payloads import ENCODER, TO_ENCODE, ToEncode
from textkin_workers.encoding import embedder_for
from textkin_workers.methods import METHODS

logger = logging.getLogger("textkin.workers")


def plan(store: Store, job: Job, payload: bytes) -> Outcome:
    corpus, options, classes = texts.open_corpus(store, job.project), job.options.train, 2
    if job.options.kept:
        logger.info("%s", job.options.kept)
    # What training would refuse after the encoding is refused now.
    if job.kind not in ("suggest", "audit"):
        added = projects.label_descriptions(store, job.project)
        classes = len(classes_of(corpus, options, added)[0])
    corpus = cleaned(raw := corpus, options.recipe.graph.clean and options.recipe.encodes_texts)
    ref = METHODS[options.recipe.family].plan(store, job, options.recipe, corpus, classes)
    if ref is None or not options.recipe.encodes_texts:
        return Outcome(ENCODER.dump(ref))
    corpus = cleaned_again(raw, corpus, embedder_for(store, job.project, ref).unit_vectors)
    digests, first = np.unique(corpus.digests, return_index=True)
    uids = corpus.uids[first[~Vectors(store, job.project, ref.identity).present(digests)]].tolist()
    parts = (uids[at : at + TEXTS_PER_PART] for at in range(0, len(uids), TEXTS_PER_PART))
    payloads = (TO_ENCODE.dump(ToEncode(ref, part, corpus.cleaning)) for part in parts)
    return Outcome(ENCODER.dump(ref), tuple(payloads))

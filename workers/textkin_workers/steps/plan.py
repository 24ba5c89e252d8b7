"""The step that checks a training before any work is done, and lists the bodies to encode."""

import logging

import numpy as np

from textkin_graphstore import projects
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.model import trained
from textkin_models.cleaning.corpus import cleaned, cleaned_again
from textkin_models.labels import classes_of
from textkin_schema.arrays import slices
from textkin_schema.jobs import TEXTS_PER_PART, TEXTS_PER_SHARE, Job, Outcome
from textkin_schema.payloads import PLAN, TO_ENCODE, Plan, ToEncode
from textkin_workers.choosing import choose_for
from textkin_workers.encoding import embedder_for
from textkin_workers.methods import METHODS

logger = logging.getLogger("textkin.workers")


def plan(store: Store, job: Job, payload: bytes) -> Outcome:
    end = texts.next_position(store, job.project)
    corpus, options, classes = texts.open_corpus(store, job.project), job.options.train, 2
    method, planned = METHODS[options.recipe.family], Plan(None)
    if len(corpus.uids) > TEXTS_PER_SHARE and (graph := method.similarity_graph(options.recipe)):
        planned = Plan(None, None, end, graph)
    if job.options.kept:
        logger.info("%s", job.options.kept)
    # What training would refuse after the encoding is refused now.
    if job.kind not in ("suggest", "audit", "discover", "graph"):
        added = projects.label_descriptions(store, job.project)
        classes = len(classes_of(corpus, options, added)[0])
    corpus = cleaned(raw := corpus, options.recipe.graph.clean and options.recipe.encodes_texts)
    ref = method.plan(store, job, options.recipe, corpus, classes)
    if ref is None and options.chooses_encoder:
        corpus, choice = choose_for(store, job, raw, corpus)
        planned = planned._replace(encoder=(ref := choice.encoder), choice=choice)
    elif ref is None or not options.recipe.encodes_texts:
        return Outcome(PLAN.dump(planned._replace(encoder=ref)))
    else:
        # The folds of a model that is evaluated or audited repeat its choice of encoder.
        like = trained.find_model(store, job.project, job.model) if job.options.model else None
        planned = planned._replace(encoder=ref, choice=like.encoder_choice if like else None)
        reader = embedder_for(store, job.project, planned.cleaning_encoder or ref)
        corpus = cleaned_again(raw, corpus, reader.unit_vectors)
    digests, first = np.unique(corpus.digests, return_index=True)
    uids = corpus.uids[first[~embedder_for(store, job.project, ref).cache.present(digests)]]
    parts = (uids[some].tolist() for some in slices(len(uids), TEXTS_PER_PART))
    payloads = (TO_ENCODE.dump(ToEncode(ref, part, corpus.cleaning)) for part in parts)
    return Outcome(PLAN.dump(planned), tuple(payloads))

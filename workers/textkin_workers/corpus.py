"""Opens a project's texts as a model reads them."""

from dataclasses import replace

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_models.cleaning.corpus import cleaned
from textkin_schema.corpus import Corpus
from textkin_schema.jobs import Job
from textkin_workers.encoding import embedder_for, plan_of

# Cleaning reads every body, and a job's next step is likely to need the same texts.
_last: dict[tuple[Store, str, tuple[str, ...]], Corpus] = {}


def corpus_for(store: Store, job: Job, columns: tuple[str, ...] = ()) -> Corpus:
    """List the texts with these linked columns, and clean them if the job's recipe asks for it."""
    recipe, planned, key = job.options.train.recipe, plan_of(store, job), (store, job.id, columns)
    stored = texts.open_corpus(store, job.project, columns, planned.end)
    if (corpus := _last.pop(key, None)) and np.array_equal(corpus.uids, stored.uids):
        return replace(corpus, labels=stored.labels)
    ref = planned.cleaning_encoder if recipe.encodes_texts else None
    encode = embedder_for(store, job.project, ref).unit_vectors if ref else None
    corpus = cleaned(stored, recipe.graph.clean, encode)
    _last.clear()
    if job.step == "outline":
        _last[key] = corpus
    return corpus

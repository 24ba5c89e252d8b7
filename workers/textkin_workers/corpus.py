"""Opens a project's texts as a model reads them."""

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_models.cleaning.corpus import cleaned
from textkin_schema.corpus import Corpus
from textkin_schema.jobs import Job
from textkin_workers.encoding import embedder_for, plan_of


def corpus_for(store: Store, job: Job, columns: tuple[str, ...] = ()) -> Corpus:
    """List the texts with these linked columns, and clean them if the job's recipe asks for it."""
    recipe, stored = job.options.train.recipe, texts.open_corpus(store, job.project, columns)
    ref = plan_of(store, job).cleaning_encoder if recipe.encodes_texts else None
    encode = embedder_for(store, job.project, ref).unit_vectors if ref else None
    return cleaned(stored, recipe.graph.clean, encode)

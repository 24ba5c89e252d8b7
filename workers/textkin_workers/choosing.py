"""Lets a project's labels choose its encoder, which stays unless another is clearly better."""

import logging
from functools import cache

from textkin_graphstore.connection import Store
from textkin_graphstore.model import trained
from textkin_graphstore.model.uploads import read_upload
from textkin_models.cleaning.cleaner import Cleaner
from textkin_models.cleaning.corpus import cleaned_again
from textkin_models.encoder.candidates import Candidates
from textkin_models.encoder.choice import choose_encoder
from textkin_models.encoder.embedder import Embedder
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Examples
from textkin_schema.jobs import Job
from textkin_schema.payloads import LABELLED, Plan
from textkin_schema.records.encoder import Candidate, EncoderChoice, EncoderRef
from textkin_schema.records.reports import ModelInfo
from textkin_schema.scope import MAIN, scope
from textkin_workers.encoding import embedder_for, store_encoder

logger = logging.getLogger("textkin.workers")


def choose_for(store: Store, job: Job, raw: Corpus, corpus: Corpus) -> tuple[Corpus, EncoderChoice]:
    """Finish the cleaning of the corpus, and choose the encoder for what is then read of it."""
    candidates = Candidates.of(corpus, job.options.train, store.settings)

    @cache
    def embedder_of(ref: EncoderRef) -> Embedder:
        return embedder_for(store, job.project, store_encoder(store, job.project, ref))

    main = _last_alike(store, job, scope(job.project, MAIN)) if job.target else None
    if main and main.encoder:
        # With the main column's encoder and cleaning, a target shares its vectors and its graph.
        reader = Plan(main.encoder, main.encoder_choice).cleaning_encoder or main.encoder
        read = embedder_for(store, job.project, reader).unit_vectors
        listed = [Candidate(encoder=reader)]
        shared = EncoderChoice(encoder=main.encoder, candidates=listed, fingerprint="")
        return cleaned_again(raw, corpus, read), shared

    before = _last_alike(store, job, job.project)
    current, last = (before.encoder, before.encoder_choice) if before else (None, None)
    default = cache(lambda: embedder_of(candidates.fetch(1, current)[0]))
    plain, corpus = corpus, cleaned_again(raw, corpus, lambda texts: default().unit_vectors(texts))
    choice = choose_encoder(candidates, _examples(store, job, corpus), embedder_of, current, last)
    # Later steps repeat the cleaning with the first candidate, which may be in an earlier format.
    if default.cache_info().currsize and default().ref != (first := choice.candidates[0].encoder):
        corpus = cleaned_again(raw, plain, embedder_of(first).unit_vectors)
    for member in choice.encoder.members:
        embedder_of(member)
    if before and current and current != choice.encoder:
        logger.info(
            "The encoder changes to %s, so the texts are encoded anew. Model %d has %s.",
            *(choice.encoder.short_name, before.number, current.name),
        )
    return corpus, choice


def _last_alike(store: Store, job: Job, project: str) -> ModelInfo | None:
    """Return the newest model of the same effort that encodes its texts."""
    high = job.options.train.recipe.high_effort
    for model in reversed(trained.list_models(store, project)):
        if model.encoder and model.recipe.encodes_texts and model.recipe.high_effort == high:
            return model
    return None


def _examples(store: Store, job: Job, corpus: Corpus) -> Examples:
    """Return the project's labelled texts, if it has any, and those of a dev file."""
    labelled = list(zip(corpus.read(list(corpus.labels)), corpus.labels.values(), strict=True))
    if dev := job.options.train.dev:
        read = Cleaner(corpus.cleaning).read
        for text, labels in LABELLED.load(read_upload(store, job.project, dev)):
            labelled.append((text._replace(body=read(text.body)), labels))
    return Examples.of(labelled, sorted({name for _, labels in labelled for name in labels}))

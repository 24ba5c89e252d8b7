"""Decides which words and edges get an embedding, and what the words' start from."""

import logging

import numpy as np

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import Listing
from textkin_graphstore.graph.digraph import common_edges
from textkin_models.memory import budget_bytes
from textkin_models.pathwalk.paths import pair_keys
from textkin_models.pathwalk.training import Lexicon
from textkin_models.pathwalk.vectors import corpus_vectors, narrowed
from textkin_schema.errors import InputError
from textkin_schema.jobs import Job
from textkin_schema.options.pathwalk import WalkRecipe
from textkin_schema.options.training import NO_ENCODER
from textkin_schema.progress import report_progress
from textkin_schema.records.encoder import EncoderRef
from textkin_workers import encoding
from textkin_workers.pathwalk.build import sample_bodies, token_lists
from textkin_workers.pathwalk.graph import StoredDigraph

logger = logging.getLogger("textkin.workers")

_WORDS_PER_ENCODING = 1000
# Python with its libraries, and the neighbours that have been fetched.
_FIXED_BYTES = 1e9
# The weights, Adam's two moments, the average and the best; and most of that again, twice, while a
# checkpoint is written.
_COPIES = 14
# Values kept for the backward pass, for each neighbour and for each word.
_PER_NEIGHBOUR, _PER_WORD = 10, 60


def encoder_for(store: Store, job: Job, recipe: WalkRecipe, listing: Listing) -> EncoderRef | None:
    """The encoder that word vectors are to start from, if any."""
    name = job.options.train.encoder
    if recipe.fit.word_vectors != "encoder":
        if name not in (None, NO_ENCODER):
            logger.warning("PathWalk uses the encoder only with --set word_vectors=encoder.")
        return None
    if name == NO_ENCODER:
        raise InputError("word_vectors=encoder needs an encoder. Leave out --encoder none.")
    if job.options.encoder:
        return job.options.encoder
    from textkin_models.text.language import default_encoder

    name = name or default_encoder(sample_bodies(store, listing))
    return encoding.pin_encoder(store, job.project, name)


def lexicon_for(
    store: Store,
    job: Job,
    recipe: WalkRecipe,
    graph: StoredDigraph,
    listing: Listing,
    ref: EncoderRef | None,
) -> Lexicon:
    tokens, width, seed = graph.tokens, recipe.network.width, job.options.train.seed
    keys = np.sort(pair_keys(*common_edges(store, tokens, recipe.fit.edge_min_count)))
    _check_memory(store, recipe, len(tokens.uids) + len(keys), int(graph.lengths.max()))
    vectors = None
    if ref:
        logger.info("Word vectors start from %s.", ref.name)
        encoder = encoding.load_encoder(store, job.project, ref)
        words, pieces = [tokens.words.get(number, "") for number in range(len(tokens.uids))], []
        for start in range(0, len(words), _WORDS_PER_ENCODING):
            report_progress("Encoding words", start, len(words))
            pieces.append(encoder.encode(words[start : start + _WORDS_PER_ENCODING]).vectors)
        vectors = narrowed(np.concatenate(pieces), width, seed)
    elif recipe.fit.word_vectors == "corpus":
        # In the order of their hashes, so that the order of a file plays no part.
        texts = token_lists(store, listing.uids[np.argsort(listing.digests)], graph.units)
        paths = [np.array(tokens.path(text), np.int32) for text in texts]
        vectors = corpus_vectors(paths, len(tokens.uids), width, seed)
    return Lexicon(len(tokens.uids), keys, vectors)


def _check_memory(store: Store, recipe: WalkRecipe, rows: int, longest: int) -> None:
    network = recipe.network
    weights = rows * network.width + 8 * network.hidden * (network.width + 4 * network.hidden)
    per_word = _PER_NEIGHBOUR * network.neighbours * network.width + _PER_WORD * network.hidden
    step = recipe.fit.batch_size * min(network.max_length, longest) * per_word
    needed, budget = _FIXED_BYTES + 4 * (_COPIES * weights + step), budget_bytes(store.settings)
    if needed > budget:
        raise InputError(
            f"PathWalk with {rows:,} embeddings needs about {needed / 1e9:.1f} GB of memory, and "
            f"{budget / 1e9:.1f} GB may be used. Raise edge_min_count, lower width, neighbours, "
            "max_length or batch_size, or raise TEXTKIN_MEMORY_GB."
        )

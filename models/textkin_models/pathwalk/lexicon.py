"""Decides which words and edges get an embedding, and what the words' embeddings start from."""

import logging

import numpy as np

from textkin_models.memory import budget_bytes
from textkin_models.pathwalk.digraph import Digraph, token_lists
from textkin_models.pathwalk.paths import pair_keys
from textkin_models.pathwalk.training import Lexicon
from textkin_models.pathwalk.vectors import corpus_vectors, narrowed
from textkin_models.resources import Resources
from textkin_schema.corpus import Corpus
from textkin_schema.errors import InputError
from textkin_schema.options.pathwalk import WalkRecipe
from textkin_schema.progress import report_progress
from textkin_schema.settings import Settings

logger = logging.getLogger("textkin.models")

_WORDS_PER_ENCODING = 1000
# Python with its libraries, and the neighbours that have been fetched.
_FIXED_BYTES = 1e9
# The weights, Adam's two moments, the average and the best; and most of that again, twice, while a
# checkpoint is written.
_COPIES = 14
# Values kept for the backward pass, for each neighbour and for each word.
_PER_NEIGHBOUR, _PER_WORD = 10, 60


def lexicon_for(
    graph: Digraph, corpus: Corpus, recipe: WalkRecipe, seed: int, resources: Resources
) -> Lexicon:
    tokens, width = graph.tokens, recipe.network.width
    keys = np.sort(pair_keys(*graph.common_edges(recipe.fit.edge_min_count)))
    rows = len(tokens.uids) + len(keys)
    _check_memory(resources.settings, recipe, rows, int(graph.lengths.max()))
    vectors = None
    if embedder := resources.embedder:
        logger.info("Word vectors start from %s.", embedder.ref.name)
        words, pieces = [tokens.words.get(number, "") for number in range(len(tokens.uids))], []
        for start in range(0, len(words), _WORDS_PER_ENCODING):
            report_progress("Encoding words", start, len(words))
            pieces.append(embedder.encode(words[start : start + _WORDS_PER_ENCODING])[0])
        vectors = narrowed(np.concatenate(pieces), width, seed)
    elif recipe.fit.word_vectors == "corpus":
        # In the order of their hashes, so that the order of a file plays no part.
        texts = token_lists(corpus, corpus.uids[np.argsort(corpus.digests)], graph.units)
        paths = [np.array(tokens.path(text), np.int32) for text in texts]
        vectors = corpus_vectors(paths, len(tokens.uids), width, seed)
    return Lexicon(len(tokens.uids), keys, vectors)


def _check_memory(settings: Settings, recipe: WalkRecipe, rows: int, longest: int) -> None:
    network = recipe.network
    weights = rows * network.width + 8 * network.hidden * (network.width + 4 * network.hidden)
    per_word = _PER_NEIGHBOUR * network.neighbours * network.width + _PER_WORD * network.hidden
    step = recipe.fit.batch_size * min(network.max_length, longest) * per_word
    needed, budget = _FIXED_BYTES + 4 * (_COPIES * weights + step), budget_bytes(settings)
    if needed > budget:
        raise InputError(
            f"PathWalk with {rows:,} embeddings needs about {needed / 1e9:.1f} GB of memory, and "
            f"{budget / 1e9:.1f} GB may be used. Raise edge_min_count, lower width, neighbours, "
            "max_length or batch_size, or raise TEXTKIN_MEMORY_GB."
        )

"""Decides which words and edges get an embedding, and the unit-variance vectors to start from."""

import logging
from collections.abc import Iterator, Sequence

import numpy as np

from textkin_models.memory import budget_bytes
from textkin_models.pathwalk.digraph import Digraph, token_lists
from textkin_models.pathwalk.paths import pair_keys
from textkin_models.pathwalk.training import Lexicon
from textkin_models.resources import Resources
from textkin_schema.arrays import Floats, Ints
from textkin_schema.corpus import Corpus
from textkin_schema.errors import InputError
from textkin_schema.options.pathwalk import WalkRecipe
from textkin_schema.progress import report_progress
from textkin_schema.settings import Settings

logger = logging.getLogger("textkin.models")

_WORDS_PER_ENCODING = 1000
# Python, its libraries and the fetched neighbours take this much.
_FIXED_BYTES = 1e9
# The weights, Adam's two moments, the average and the best; and most of that again, twice, while a
# checkpoint is written.
_COPIES = 14
# The backward pass keeps this many values for each neighbour and for each word.
_PER_NEIGHBOUR, _PER_WORD = 10, 60

#: word2vec reads about this many words, in 1 to 10 passes.
_WORDS_READ = 2_000_000
_MOST_PASSES = 10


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
        # Texts are sorted by hash, so that the order of a file plays no part.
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


def corpus_vectors(paths: Sequence[Ints], words: int, width: int, seed: int) -> Floats:
    """Return skip-gram vectors for words 0 to `words` - 1, from texts given as word numbers."""
    # gensim is slow to import, and the default has no need of it.
    from gensim.models import Word2Vec

    passes = int(np.clip(_WORDS_READ // max(1, sum(map(len, paths))), 1, _MOST_PASSES))
    # With one worker, the result is the same each time.
    model = Word2Vec(vector_size=width, min_count=1, sg=1, workers=1, seed=seed)
    model.build_vocab(_Sentences(paths))
    rates = np.linspace(model.alpha, model.min_alpha, passes + 1).tolist()
    for done in range(passes):
        report_progress("Learning word vectors", done, passes)
        falling = {"start_alpha": rates[done], "end_alpha": rates[done + 1]}
        model.train(_Sentences(paths), total_examples=len(paths), epochs=1, **falling)
    vectors = np.zeros((words, width), np.float32)
    vectors[model.wv.index_to_key] = _standardised(model.wv.vectors)
    return vectors


def narrowed(vectors: Floats, width: int, seed: int) -> Floats:
    """Return the first principal components. If there are too few, the other columns are noise."""
    centred = vectors - vectors.mean(axis=0)
    axes = np.linalg.eigh(centred.T @ centred)[1][:, ::-1][:, :width]
    noise = np.random.default_rng(seed).normal(size=(len(vectors), width - axes.shape[1]))
    return np.hstack([_standardised(centred @ axes), noise]).astype(np.float32)


def _standardised(vectors: Floats) -> Floats:
    centred: Floats = vectors - vectors.mean(axis=0)
    return centred / (float(centred.std()) or 1)


class _Sentences:
    """gensim wants lists, and refuses a generator."""

    def __init__(self, paths: Sequence[Ints]) -> None:
        self._paths = paths

    def __iter__(self) -> Iterator[list[int]]:
        return (path.tolist() for path in self._paths)

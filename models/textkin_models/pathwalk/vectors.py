"""Vectors for PathWalk's word embeddings to start from. Each kind has about unit variance."""

from collections.abc import Iterator, Sequence

import numpy as np

from textkin_schema.arrays import Floats, Ints
from textkin_schema.progress import report_progress

#: word2vec reads about this many words, in 1 to 10 passes.
_WORDS_READ = 2_000_000
_MOST_PASSES = 10


def corpus_vectors(paths: Sequence[Ints], words: int, width: int, seed: int) -> Floats:
    """Skip-gram vectors for words 0 to `words` - 1, from texts given as word numbers."""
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
    """The first principal components. If there are too few, the other columns are noise."""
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

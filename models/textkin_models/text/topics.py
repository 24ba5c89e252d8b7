"""LDA topics: fitted by gensim, kept as plain arrays, and inferred with no randomness."""

import warnings
from collections.abc import Container, Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array, vstack
from scipy.special import digamma

from textkin_schema.arrays import ArrayFields

# gensim visits one text at a time in Python, so these bound the time of a fit.
_MAX_TEXTS = 8_000
_MAX_VISITS = 12_000
_MAX_PASSES = 3
_MAX_WORDS = 20_000
_FIT_ROUNDS = 10
_MAX_CLUSTERED = 40_000
_WORD_PRIOR = 0.1

_INFERENCE_ROUNDS = 20
#: The working arrays of one chunk of texts have this many word-by-topic cells.
_CHUNK_CELLS = 2**17
#: A topic that explains less than this much of one average word has only its prior to show.
_MIN_EVIDENCE = 0.1


@dataclass(frozen=True, eq=False)
class TopicModel(ArrayFields):
    """Topics over a vocabulary's columns. A small corpus gives fewer than asked for, or none."""

    prefix = "topics."

    #: One occurrence of a word counts for this much, or for 0 if topics ignore it. [vocabulary]
    word_weights: NDArray[np.float32]
    #: The Dirichlet parameters of each topic's words, LDA's lambda. [topics, words not ignored]
    concentrations: NDArray[np.float32]
    #: The Dirichlet prior on a text's topics, LDA's alpha. [topics]
    prior: NDArray[np.float32]

    @classmethod
    def fit(cls, counts: csr_array, n_topics: int, seed: int) -> Self:
        """Fit on a sample of the rows of `counts`. The same arguments give the same model."""
        random = np.random.default_rng(seed)
        # Rows are shuffled, since online LDA forgets the first classes of a file sorted by class.
        sample = counts[random.permutation(counts.shape[0])[:_MAX_CLUSTERED]]
        word_weights = _weigh_words(sample)
        corpus = _weighted(sample, word_weights)
        corpus = corpus[np.diff(corpus.indptr) > 0]
        n_texts, n_words = corpus.shape
        n_topics = min(n_topics, n_texts // 2, n_words // 2)
        if n_topics < 2:
            nothing = np.zeros((0, 0), np.float32)
            return cls(np.zeros_like(word_weights), nothing, nothing.ravel())

        # Importing gensim takes a second, which classifying should not pay.
        from gensim.matutils import Sparse2Corpus
        from gensim.models import LdaModel
        from gensim.utils import FakeDict

        seeds = _words_by_cluster(corpus, n_topics, int(random.integers(2**32)))
        corpus, n_texts = corpus[:_MAX_TEXTS], min(n_texts, _MAX_TEXTS)
        lda = LdaModel(
            list(Sparse2Corpus(corpus, documents_columns=False)),
            num_topics=n_topics,
            eta=_WORD_PRIOR + seeds,
            id2word=FakeDict(n_words),
            chunksize=min(2_000, n_texts),
            passes=min(_MAX_PASSES, _MAX_VISITS // n_texts),
            iterations=_FIT_ROUNDS,
            eval_every=None,
            random_state=int(random.integers(2**32)),
        )
        return cls(
            word_weights, lda.state.get_lambda().astype(np.float32), lda.alpha.astype(np.float32)
        )

    @property
    def n_topics(self) -> int:
        return len(self.prior)

    def links(self, counts: csr_array, top: int = 2) -> csr_array:
        """Give each text's likeliest topics with their probabilities: float32 [texts, topics].

        A topic needs support from the text's words, so a row may have fewer than `top`, or none.
        """
        if not self.n_topics or not counts.shape[0]:
            return csr_array((counts.shape[0], self.n_topics), dtype=np.float32)
        chunks = _row_chunks(counts, _CHUNK_CELLS // self.n_topics)
        return vstack([self._link_chunk(chunk, top) for chunk in chunks], format="csr")

    def word_distributions(self) -> NDArray[np.float32]:
        """Give each word's probability in each topic: [topics, vocabulary]."""
        distributions = np.zeros((self.n_topics, len(self.word_weights)), np.float32)
        totals = self.concentrations.sum(axis=1, keepdims=True)
        distributions[:, self.word_weights > 0] = self.concentrations / totals
        return distributions

    def top_words(
        self, words: Sequence[str], n: int, hidden: Container[str] = ()
    ) -> list[list[str]]:
        """Name each topic by its likeliest words that are not `hidden`, of the vocabulary's."""
        columns = np.flatnonzero(self.word_weights)
        shown = np.flatnonzero([words[column] not in hidden for column in columns.tolist()])
        ranks = np.argsort(-self.concentrations[:, shown], axis=1, kind="stable")[:, :n]
        return [[words[column] for column in topic] for topic in columns[shown][ranks]]

    def _link_chunk(self, counts: csr_array, top: int) -> csr_array:
        evidence = self._words_per_topic(_weighted(counts, self.word_weights))
        posterior = evidence + self.prior
        linked = evidence > _MIN_EVIDENCE
        unlikely = np.argsort(-posterior, axis=1, kind="stable")[:, top:]
        np.put_along_axis(linked, unlikely, False, axis=1)
        probabilities = posterior / posterior.sum(axis=1, keepdims=True)
        return csr_array(probabilities * linked, dtype=np.float32)

    def _words_per_topic(self, weighted: csr_array) -> NDArray[np.float64]:
        """Run LDA's variational E step (Hoffman, Blei and Bach 2010, Algorithm 2).

        gensim starts at random and stops on convergence. A fixed start and a fixed number of
        rounds make each row depend on its own text alone.
        """
        n_texts = weighted.shape[0]
        text_of_entry = np.repeat(np.arange(n_texts), np.diff(weighted.indptr))
        entry_affinity = self._word_affinity[weighted.indices]  # [entries, topics]
        shares = weighted.copy()
        evidence = np.ones((n_texts, self.n_topics))
        for _ in range(_INFERENCE_ROUNDS):
            # The rest of E[log theta] is the same for all of a text's topics, and cancels.
            text_affinity = np.exp(digamma(evidence + self.prior))  # [texts, topics]
            totals = np.einsum("et,et->e", text_affinity[text_of_entry], entry_affinity)
            shares.data = weighted.data / np.maximum(totals, 1e-200)
            evidence = text_affinity * (shares @ self._word_affinity)
        return evidence

    @cached_property
    def _word_affinity(self) -> NDArray[np.float64]:
        """Return exp(E[log beta]): [words not ignored, topics]."""
        by_word = self.concentrations.T.astype(np.float64, order="C")
        affinity: NDArray[np.float64] = np.exp(digamma(by_word) - digamma(by_word.sum(axis=0)))
        return affinity


def _words_by_cluster(corpus: csr_array, n_topics: int, seed: int) -> NDArray[np.float64]:
    """Return word counts of k-means clusters of the texts' LSA vectors: [topics, words].

    Short texts share too few words for LDA to find their subjects from a random start.
    """
    from sklearn.cluster import KMeans
    from sklearn.exceptions import ConvergenceWarning
    from sklearn.preprocessing import normalize
    from sklearn.utils.extmath import randomized_svd
    from threadpoolctl import threadpool_limits

    # Several threads would add up in any order. Too few distinct texts only leave a topic empty.
    with (
        threadpool_limits(1),
        warnings.catch_warnings(action="ignore", category=ConvergenceWarning),
    ):
        left, strengths, _ = randomized_svd(normalize(corpus), 2 * n_topics, random_state=seed)
        clusters = KMeans(n_topics, n_init=3, random_state=seed).fit_predict(
            normalize(left * strengths)
        )
    members = csr_array(
        (np.ones(len(clusters)), (clusters, np.arange(len(clusters)))), (n_topics, len(clusters))
    )
    counts: NDArray[np.float64] = (members @ corpus).toarray()
    return counts


def _weigh_words(counts: csr_array) -> NDArray[np.float32]:
    """Stand in for a stop list in any language: ignore the commonest words, weigh others by IDF."""
    n_texts, n_words = counts.shape
    frequency = np.bincount(counts.indices, minlength=n_words)
    # A small corpus has few subjects, so a subject's own words reach a larger share of it.
    too_common = max(3, np.clip(50, 0.04 * n_texts, 0.5 * n_texts))
    usable = np.flatnonzero((frequency >= 2) & (frequency <= too_common))
    usable = usable[np.argsort(-frequency[usable], kind="stable")[:_MAX_WORDS]]
    weights = np.zeros(n_words, np.float32)
    if len(usable):
        idf = np.log((1 + n_texts) / frequency[usable])
        weights[usable] = idf / np.average(idf, weights=frequency[usable])
    return weights


def _weighted(counts: csr_array, word_weights: NDArray[np.float32]) -> csr_array:
    columns = np.flatnonzero(word_weights)
    weighted = counts[:, columns].astype(np.float64)
    weighted.sort_indices()
    weighted.data *= word_weights[columns][weighted.indices]
    return weighted


def _row_chunks(matrix: csr_array, size: int) -> Iterator[csr_array]:
    """Cut a matrix into runs of rows, each with about `size` rows and entries in all."""
    cost_before = matrix.indptr + np.arange(len(matrix.indptr))
    start = 0
    while start < matrix.shape[0]:
        stop = max(start + 1, int(np.searchsorted(cost_before, cost_before[start] + size)))
        yield matrix[start:stop]
        start = stop

"""Learns from a corpus how to make features, for the graph's own texts and new ones alike."""

from collections.abc import Container, Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.encoder.embedder import Embedder
from textkin_models.encoder.languages import ReadLanguages
from textkin_models.normalisation import unit_rows
from textkin_models.text.fillers import Fillers
from textkin_models.text.language import SAMPLE, languages_in
from textkin_models.text.tokens import tokenize
from textkin_models.text.topics import TopicModel
from textkin_models.text.vocabulary import Vocabulary, content_words
from textkin_schema.arrays import Floats
from textkin_schema.options.hgat import GraphOptions

# A graph is shared by models of any seed, so its topics have a seed of their own.
_TOPIC_SEED = 0
# The paper gives no scale. At length 1, a text's many entities drown its own words.
_PAPER_TEXT_LENGTH = 2


@dataclass(frozen=True)
class Analyser:
    """The vocabulary, the topics, the mean vector and the languages of a graph's corpus."""

    options: GraphOptions
    vocabulary: Vocabulary
    topics: TopicModel
    #: The corpus's mean vector. It is empty when there is no encoder.
    centre: Floats
    read_languages: ReadLanguages
    #: Fillers are needed only to describe the nodes of a new graph, so they are not saved.
    fillers: Container[str] = ()

    @classmethod
    def fit(
        cls,
        options: GraphOptions,
        bodies: Sequence[str],
        vectors: Floats | None,
        embedder: Embedder | None,
    ) -> tuple[Self, csr_array]:
        """Learn from distinct bodies in random order, and return their word counts too."""
        tokens = map(content_words if options.as_paper else tokenize, bodies)
        vocabulary = Vocabulary.fit(tokens, options.min_texts)
        counts = vocabulary.counts(map(tokenize, bodies))
        # With an encoder, topics are found among its vectors instead.
        topics = TopicModel.fit(counts, options.topics if vectors is None else 0, _TOPIC_SEED)
        centre = np.empty(0) if vectors is None else vectors.mean(axis=0, dtype=np.float64)
        languages, read = languages_in(bodies[:SAMPLE]), ReadLanguages()
        if embedder and vectors is not None:
            read = ReadLanguages.of(embedder, languages[0], vocabulary.words)
        fillers = Fillers.of(languages)
        return cls(options, vocabulary, topics, centre.astype(np.float32), read, fillers), counts

    def counts(self, bodies: Iterable[str]) -> csr_array:
        return self.vocabulary.counts(map(tokenize, bodies))

    def dense_features(self, vectors: Floats) -> Floats:
        """Turn encoder vectors into text features, in place."""
        vectors -= self.centre
        return unit_rows(vectors)

    def sparse_features(self, counts: csr_array) -> csr_array:
        """Return TF-IDF features, for the paper's graph and where there is no encoder."""
        if self.options.released_features:
            return self.vocabulary.weights(counts)
        length = _PAPER_TEXT_LENGTH if self.options.as_paper else 1
        return unit_rows(self.vocabulary.weights(counts)) * length

    def to_arrays(self) -> dict[str, NDArray[Any]]:
        parts = self.vocabulary.to_arrays() | self.topics.to_arrays()
        return parts | self.read_languages.to_arrays() | {"centre": self.centre}

    @classmethod
    def from_arrays(cls, options: GraphOptions, arrays: Mapping[str, NDArray[Any]]) -> Self:
        vocabulary, topics = Vocabulary.from_arrays(arrays), TopicModel.from_arrays(arrays)
        return cls(options, vocabulary, topics, arrays["centre"], ReadLanguages.from_arrays(arrays))

"""The word digraph in arrays."""

import pytest

from tests.models.pathwalk.walks import enumerate_simplices, random_corpus
from textkin_models.pathwalk.digraph import MemoryDigraph, build_digraph
from textkin_models.standalone import corpus_of
from textkin_schema.options.pathwalk import DigraphOptions, WalkNetworkOptions


@pytest.mark.parametrize("seed", range(3))
def test_its_simplices_equal_brute_force(seed):
    texts = random_corpus(seed, 60)
    bodies = [" ".join(map(str, text)) for text in texts]
    corpus = corpus_of(bodies, [None] * len(bodies))
    parts = build_digraph(corpus, DigraphOptions(), "g")
    graph = MemoryDigraph(parts, WalkNetworkOptions(simplices=(1, 2, 3, 4), neighbours=1), corpus)
    for text, body in zip(texts[:10], bodies, strict=False):
        found = graph.sampler.sample(graph.paths([body])[0], 1000)
        words = (int(graph.tokens.words[word]) for word in found.words.tolist())
        simplices = zip(found.ends.tolist(), found.simplices.tolist(), words, strict=True)
        assert set(simplices) == enumerate_simplices(texts, text)

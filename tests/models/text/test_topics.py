import subprocess
import sys

import numpy as np
import pytest
from gensim.matutils import dirichlet_expectation
from gensim.models import LdaModel
from gensim.utils import FakeDict
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from safetensors.numpy import load, save

from textkin_models.text.topics import TopicModel
from textkin_models.text.vocabulary import Vocabulary

SUBJECTS = np.repeat(list("abc"), 100)
_random = np.random.default_rng(0)
TEXTS = [["the", *(f"{s}{n}" for n in _random.integers(30, size=6))] for s in SUBJECTS]
VOCABULARY = Vocabulary.fit(TEXTS)
COUNTS = VOCABULARY.counts(TEXTS)


@pytest.fixture(scope="module")
def model():
    return TopicModel.fit(COUNTS, 6, seed=0)


def test_topics_follow_the_subjects_and_ignore_the_commonest_word(model):
    topic_of_text = model.links(COUNTS).toarray().argmax(axis=1)
    top_words = model.top_words(VOCABULARY.words, 5)
    subject_of_topic = np.array([words[0][0] for words in top_words])
    assert np.mean(subject_of_topic[topic_of_text] == SUBJECTS) > 0.9
    distributions = model.word_distributions()
    np.testing.assert_allclose(distributions.sum(axis=1), 1, atol=1e-5)
    assert not distributions[:, VOCABULARY.words.index("the")].any()
    assert [VOCABULARY.words[c] for c in distributions.argmax(axis=1)] == [w[0] for w in top_words]


def test_a_fit_depends_on_its_seed_alone(model):
    assert save(TopicModel.fit(COUNTS, 6, seed=0).to_arrays()) == save(model.to_arrays())
    assert save(TopicModel.fit(COUNTS, 6, seed=1).to_arrays()) != save(model.to_arrays())


def test_inference_agrees_with_gensim(model):
    used = model.word_weights > 0
    peer = LdaModel(id2word=FakeDict(int(used.sum())), num_topics=6, random_state=0)
    peer.expElogbeta = np.exp(dirichlet_expectation(model.concentrations))
    weighted = (COUNTS.toarray() * model.word_weights)[:, used]
    gamma, _ = peer.inference([[(c, row[c]) for c in np.flatnonzero(row)] for row in weighted])
    ours = model.links(COUNTS).toarray()
    errors = np.abs(ours - gamma / gamma.sum(axis=1, keepdims=True)) * (ours > 0)
    # gensim's random start takes a few texts to another optimum.
    assert np.quantile(errors.max(axis=1), 0.8) < 0.01


def test_links_need_evidence_and_are_capped(model):
    counts = VOCABULARY.counts([["unknown"], ["the"], ["a1"], VOCABULARY.words])
    assert np.diff(model.links(counts).indptr).tolist() == [0, 0, 1, 2]
    assert model.links(counts, top=3)[[3]].nnz == 3
    assert model.links(VOCABULARY.counts([])).shape == (0, 6)


@seed(0)
@settings(deadline=None, max_examples=25)
@given(st.lists(st.lists(st.sampled_from(VOCABULARY.words), max_size=20), min_size=1, max_size=6))
def test_links_are_identical_alone_and_in_a_batch(model, texts):
    together = model.links(VOCABULARY.counts(texts)).toarray()
    alone = np.vstack([model.links(VOCABULARY.counts([text])).toarray() for text in texts])
    assert np.array_equal(together, alone)


def test_links_are_identical_across_chunks_and_after_storage(model):
    restored = TopicModel.from_arrays(load(save(model.to_arrays())))
    many = restored.links(VOCABULARY.counts(TEXTS * 25)).toarray()
    assert np.array_equal(many, np.tile(model.links(COUNTS).toarray(), (25, 1)))


@pytest.mark.parametrize("texts", [[], [[]], [["a"], ["b"]], [["a", "b"], ["a"], ["b"]]])
def test_a_tiny_corpus_has_no_topics(texts):
    vocabulary = Vocabulary.fit(texts)
    counts = vocabulary.counts(texts)
    model = TopicModel.from_arrays(load(save(TopicModel.fit(counts, 10, seed=0).to_arrays())))
    assert model.links(counts).shape == (len(texts), 0)
    assert model.word_distributions().shape == (0, len(vocabulary.words))
    assert model.top_words(vocabulary.words, 3) == []


def test_importing_analysis_leaves_the_slow_libraries_alone():
    code = """
import sys
from textkin_models.encoder import files
from textkin_models.text import language, tokens, topics, vocabulary
assert "torch" not in sys.modules
from textkin_models.encoder import encoder
assert not {"gensim", "sklearn", "sentence_transformers", "transformers"} & set(sys.modules)
"""
    subprocess.run([sys.executable, "-c", code], check=True)

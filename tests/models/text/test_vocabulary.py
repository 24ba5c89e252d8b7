import numpy as np
from hypothesis import given, seed, settings
from hypothesis import strategies as st
from sklearn.feature_extraction.text import TfidfVectorizer

from textkin_models.text.vocabulary import Vocabulary

corpora = st.lists(st.lists(st.sampled_from("abcdefgh"), max_size=8), min_size=1, max_size=12)


def test_words_are_ranked_by_the_texts_they_are_in():
    texts = [["z", "b", "rare", "rare"], ["z", "a", "b"], ["a", "z"]]
    assert Vocabulary.fit(iter(texts)).words == ["z", "a", "b"]
    assert Vocabulary.fit(texts, max_words=2).words == ["z", "a"]


def test_unknown_words_leave_an_empty_row():
    vocabulary = Vocabulary.fit([["a", "b"]] * 2)
    counts = vocabulary.counts(iter([["b", "new", "b"], ["new"], ["a"]]))
    assert counts.toarray().tolist() == [[0, 2], [0, 0], [1, 0]]
    assert vocabulary.weights(counts).toarray().tolist() == [[0, 1], [0, 0], [1, 0]]
    assert counts.dtype == vocabulary.weights(counts).dtype == np.float32


def test_no_words_and_no_texts():
    vocabulary = Vocabulary.fit([["once"]])
    assert vocabulary.weights(vocabulary.counts([["once"]])).shape == (1, 0)
    assert vocabulary.weights(vocabulary.counts([])).shape == (0, 0)


@seed(0)
@given(corpora, st.data())
def test_the_order_of_texts_does_not_matter(texts, data):
    first = Vocabulary.fit(texts, max_words=4)
    second = Vocabulary.fit(data.draw(st.permutations(texts)), max_words=4)
    assert (first.words, first.idf.tolist()) == (second.words, second.idf.tolist())


@seed(0)
@settings(deadline=None, max_examples=40)
@given(corpora.filter(any))
def test_weights_match_scikit_learn(texts):
    vocabulary = Vocabulary.fit(texts, min_texts=1)
    peer = TfidfVectorizer(analyzer=list, vocabulary=vocabulary.words, sublinear_tf=True, norm="l1")
    ours = vocabulary.weights(vocabulary.counts(texts))
    np.testing.assert_allclose(ours.toarray(), peer.fit_transform(texts).toarray(), atol=1e-6)

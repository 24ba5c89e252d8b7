import numpy as np
import torch
from hypothesis import given
from hypothesis import strategies as st

from textkin_models.backends.on_numpy import NUMPY
from textkin_models.backends.on_torch import TorchBackend
from textkin_models.normalisation import unit_rows
from textkin_models.search.exact import ExactSearch
from textkin_models.search.nearest import ApproximateSearch, nearest

CPU = TorchBackend(torch.device("cpu"))


@given(st.integers(1, 40), st.integers(1, 8), st.integers(0, 99), st.sampled_from([CPU, NUMPY]))
def test_nearest_equals_a_plain_sort(size, count, seed, ops):
    vectors = unit_rows(np.random.default_rng(seed).normal(size=(size, 5)).astype("f4"))
    found = nearest(ExactSearch(vectors, ops), vectors, vectors, count, np.arange(size)).toarray()
    for row, cosines in enumerate(vectors @ vectors.T):
        others = [n for n in np.argsort(-cosines) if n != row and cosines[n] > 0][:count]
        assert np.flatnonzero(found[row]).tolist() == sorted(others)
        np.testing.assert_allclose(found[row, others], cosines[others], atol=1e-6)


def test_ties_go_to_the_earlier_text():
    vectors = np.array([[0, 1], *[[1, 0]] * 5], "f4")
    found = nearest(ExactSearch(vectors, CPU), vectors, np.array([[1, 0]], "f4"), 2)
    assert found.indices.tolist() == [1, 2]


def test_the_approximate_search_is_close_repeatable_and_survives_storing():
    vectors = unit_rows(np.random.default_rng(0).normal(size=(3000, 16)).astype("f4"))
    built = ApproximateSearch.build(vectors)
    loaded = ApproximateSearch.from_bytes(ApproximateSearch.build(vectors).to_bytes())
    exact, first, second = (
        nearest(search, vectors, vectors, 15, np.arange(3000))
        for search in (ExactSearch(vectors, CPU), built, loaded)
    )
    assert (first != second).nnz == 0
    assert exact.multiply(first).nnz / exact.nnz > 0.98
    assert (nearest(loaded, vectors, vectors[7:8], 15, np.array([7])) != first[[7]]).nnz == 0


def test_the_approximate_search_copes_with_fewer_texts_than_wanted():
    vectors = unit_rows(np.array([[1, 0], [1, 1], [1, 2]], "f4"))
    search = ApproximateSearch.build(vectors)
    assert nearest(search, vectors, vectors, 15, np.arange(3)).nnz == 6
    assert nearest(search, vectors, vectors[:1], 15).indices.tolist() == [0, 1, 2]

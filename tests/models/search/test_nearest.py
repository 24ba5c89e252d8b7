import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from usearch.index import Index

from textkin_models.backends.on_numpy import NUMPY
from textkin_models.backends.on_torch import TorchBackend
from textkin_models.normalisation import unit_rows
from textkin_models.search import cells
from textkin_models.search.cells import CellSearch, cells_of
from textkin_models.search.exact import ExactSearch
from textkin_models.search.hnsw import HnswSearch
from textkin_models.search.nearest import nearest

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


@given(st.integers(1, 200), st.integers(1, 20), st.integers(0, 99), st.booleans())
def test_a_search_of_all_cells_is_exact(size, count, seed, rough):
    vectors = unit_rows(np.random.default_rng(seed).normal(size=(size, 5)).astype("f4"))
    # An erased text leaves zeros.
    vectors[seed::30] = 0
    found, exact = (
        nearest(search, vectors, vectors, count, np.arange(size))
        for search in (CellSearch(vectors, cells_of(vectors, rough)), ExactSearch(vectors, NUMPY))
    )
    assert (found != exact).nnz == 0


def test_a_search_of_a_third_of_the_cells_is_close_and_ignores_the_batch(monkeypatch):
    monkeypatch.setattr(cells, "CANDIDATES", 1000)
    vectors = unit_rows(np.random.default_rng(0).normal(size=(3000, 12)).astype("f4"))
    search = CellSearch(vectors, cells_of(vectors))
    exact, found = (
        nearest(one, vectors, vectors, 15, np.arange(3000))
        for one in (ExactSearch(vectors, CPU), search)
    )
    assert 0.98 < exact.multiply(found).nnz / exact.nnz < 1
    for row in range(0, 3000, 100):
        alone = nearest(search, vectors, vectors[[row]], 15, np.array([row]))
        assert (alone != found[[row]]).nnz == 0


def test_the_index_of_a_format_1_graph_is_searched():
    vectors = unit_rows(np.array([[1, 0], [1, 1], [1, 2]], "f4"))
    index = Index(ndim=2, metric="ip", dtype="f16", connectivity=16)
    index.add(np.arange(3), vectors)
    search = HnswSearch(bytes(index.save()), threads=1)
    assert nearest(search, vectors, vectors, 15, np.arange(3)).nnz == 6
    assert nearest(search, vectors, vectors[:1], 15).indices.tolist() == [0, 1, 2]


@pytest.mark.parametrize(("width", "count"), [(5, 5), (700, 10), (20_011, 16)])
def test_numpy_finds_the_largest_values_of_each_row(width, count):
    values = np.random.default_rng(0).normal(size=(6, width)).round(2)
    values[0, -1] = values[1, :count] = 9
    columns = NUMPY.largest(values, count)
    assert all(len(set(row)) == count for row in columns.tolist())
    assert (np.sort(np.take_along_axis(values, columns, 1)) == np.sort(values)[:, -count:]).all()


def test_cells_give_ties_to_the_earlier_text_in_any_batch():
    vectors = np.tile(np.eye(4, dtype="f4"), (100, 1))
    search = CellSearch(vectors, np.arange(400) % 4)
    for queries in (vectors[:1], vectors[:50]):
        assert nearest(search, vectors, queries, 3)[[0]].indices.tolist() == [0, 4, 8]

"""The graph and the network of the authors' code, trained with no store."""

import numpy as np
import pytest

from tests.corpus import made_up
from tests.models.training import accuracy, train_on, with_things
from textkin_models.hin.new_texts import place_texts
from textkin_schema.errors import InputError
from textkin_schema.examples import Text
from textkin_schema.options.training import TrainOptions

RELEASED = {"form": "released", "released_features": True, "self_loop": 2}
SMALL = {"hidden": 16, "topics": 3, "learning_rate": 0.03, "steps": 40, "entities": "things"}


@pytest.fixture(scope="module")
def model(settings):
    resources = with_things(settings)
    how = {"method": "hgat-paper", "options": SMALL | RELEASED, "evaluate": False}
    return train_on(made_up(150, labelled=60), resources, **how)


@pytest.mark.parametrize(
    "options", [{}, {"joint": True}, {"sampling": "top-k", "relevance": "attention"}], ids=str
)
def test_it_classifies_new_texts(model, options):
    assert accuracy(model, made_up(30, seed=9), **options) > 0.9


def test_the_self_loop_weighs_two_before_the_matrix_is_normalised(model):
    graph = model.model.graph
    adjacency = graph.edges(np.arange(len(graph.type_of))).toarray()
    linked = (adjacency > 0) + np.eye(len(adjacency))
    scale = linked.sum(axis=1) ** -0.5
    np.testing.assert_allclose(adjacency, scale[:, None] * linked * scale, atol=1e-6)

    joined, text, _, _ = place_texts(graph, [Text("an owl and a pear")])
    row = joined.edges(text)
    assert row[0, text[0]] == pytest.approx(2 / (row.nnz + 1))


def test_every_row_of_features_sums_to_one_and_so_does_an_unseen_entitys(model):
    joined = place_texts(model.model.graph, [Text("a peach and a pear")]).graph
    assert joined.new_nodes.type_of.tolist() == [0, 2]
    for kind in range(3):
        features = joined.features(kind, np.flatnonzero(joined.type_of == kind))
        np.testing.assert_allclose(features.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("name", RELEASED)
def test_the_default_model_refuses_its_settings(name):
    with pytest.raises(InputError, match=r"need form=printed|need the paper's graph"):
        TrainOptions.of(options={name: RELEASED[name]})

"""Algorithm 1 of the HGAT paper, by which new texts reach into the graph."""

import math
from itertools import combinations

import numpy as np
import pytest
from scipy.sparse import csr_array

from tests.corpus import QUICK, SUBJECTS, made_up
from tests.models.training import scores, train_on, with_things
from textkin_models.classifier import Classifier
from textkin_models.hgat.cascade import load_model
from textkin_models.hgat.equations import LoadedHgat
from textkin_models.hgat.scoring import Scorer
from textkin_models.hin.new_texts import place_texts
from textkin_models.hin.subgraphs import ApartHin
from textkin_schema.arrays import split_mix
from textkin_schema.examples import Text

SMALL = {"hidden": 16, "topics": 3, "learning_rate": 0.03, "steps": 60, "entities": "things"}
NEW = made_up(30, seed=9)
SAMPLED = [{"sampling": how, "sample_size": 2} for how in ("random", "top-k", "weighted")]
SAMPLED += [how | {"relevance": "attention"} for how in SAMPLED[1:]]


@pytest.fixture(scope="module")
def model(settings):
    """The list of entities has a peach, which none of the graph's texts mentions."""
    resources = with_things(settings)
    how = {"method": "hgat-paper", "options": SMALL, "evaluate": False}
    return train_on(made_up(150, labelled=60), resources, **how)


@pytest.mark.parametrize(
    "options",
    [{}, {"hops": 50}, *SAMPLED, {"joint": True}, {"joint": True, **SAMPLED[2]}],
    ids=str,
)
def test_every_expansion_classifies_new_texts(model, options):
    guesses = np.array(list(SUBJECTS))[scores(model, NEW, **options).argmax(axis=1)]
    assert (guesses == [record["truth"] for record in NEW]).mean() > 0.9


@pytest.mark.parametrize("options", [{}, {"hops": 0}, *SAMPLED], ids=str)
def test_alone_an_answer_depends_on_neither_its_batch_nor_what_is_cached(model, options):
    batch = [*NEW, {"text": "my peach"}, {"text": "a peach and an owl"}]
    cold = load_model(model.model.graph, model.info, model.info.recipe, model.model.to_arrays())
    alone = scores(Classifier(cold, model.info, np.empty((2, 0))), batch[-1:], **options)[0]
    among = scores(model, batch, **options)[-1]
    np.testing.assert_allclose(among, alone, atol=1e-5)


@pytest.mark.parametrize("how", ["random", "top-k", "weighted"])
def test_a_model_of_format_1_samples_as_its_release_did(model, how):
    graph, recipe, text = model.model.graph, model.info.recipe, Text("an owl and a pear")
    stored = recipe.changed({"sampling": how, "sample_size": 2}).model_dump()
    del stored["answer"]["relevance"]
    network = LoadedHgat(model.model.to_arrays(), 3, recipe.network, graph.resources.backend)
    attention = Scorer(network, graph, 0).attention(np.arange(len(graph.type_of)))

    def key(node, other):
        state = np.array([model.info.seed], np.uint64)
        for part in (0, node, other):
            state = split_mix(state + np.uint64(part))
        luck, weight = math.log((int(state[0] >> 12) + 0.5) / 2**52), attention[node, other]
        return {"random": luck, "top-k": weight, "weighted": luck / weight}[how]

    joined, new, _, _ = place_texts(graph, [text])
    members = set(joined.edges(new).indices)
    for _ in range(2):
        for node in members - {*new}:
            others = sorted(set(attention[[node]].indices) - {node})
            members.update(sorted(others, key=lambda other: -key(node, other))[:2])
    apart = ApartHin(joined, csr_array(np.isin(np.arange(new[0] + 1), [*members])[None]))
    expected = Scorer(network, apart, 0).stored(apart.place_of(new))
    found = model.model.score([text], recipe.model_validate(stored).answer).scores
    np.testing.assert_allclose(np.log(found), np.log(expected), atol=1e-4)


def test_hops_samples_and_a_joint_batch_each_change_the_answer(model):
    # This graph's stored weights are all near 1, so a draw by them is a random one.
    ways = [{}, {"hops": 0}, *SAMPLED[:2], *SAMPLED[3:], {"joint": True}]
    answers = [scores(model, NEW, **options)[:10] for options in ways]
    answers.append(scores(model, NEW[:10], joint=True))
    # Scores this near to 0 and 1 differ only in their logarithms.
    for one, other in combinations(np.log(answers), 2):
        assert np.abs(one - other).max() > 1e-3


@pytest.mark.parametrize("hops", [1, 3])
def test_a_sample_of_everything_equals_the_memoised_answer(model, hops):
    """The first builds each text's own subgraph, and the second never does."""
    batch = [*NEW, {"text": "my peach"}]
    literal = scores(model, batch, hops=hops, sampling="random", sample_size=1000)
    np.testing.assert_allclose(literal, scores(model, batch), atol=1e-5)


def test_a_third_layer_reads_a_second_hop(model):
    options = SMALL | {"layers": 3, "steps": 5}
    how = {"method": "hgat-paper", "options": options, "evaluate": False}
    model = train_on(made_up(150, labelled=60), model.model.graph.resources, **how)
    by_hops = [scores(model, NEW, hops=n, sampling="random", sample_size=999) for n in (1, 2)]
    whole = scores(model, NEW)
    assert [np.allclose(found, whole, 0, 1e-6) for found in by_hops] == [False, True]
    np.testing.assert_allclose(scores(model, NEW, hops=1), by_hops[0], atol=1e-6)


def test_an_unseen_entity_is_a_temporary_node_with_features_and_edges(model):
    joined, (text,), _, names = place_texts(model.model.graph, [Text("my peach")])
    peach = np.array([text + 1])
    assert (joined.type_of[text:].tolist(), names) == ([0, 2], ["peach"])
    assert peach in joined.edges(np.array([text])).indices
    assert joined.features(2, peach).nnz


def test_two_hops_are_all_that_the_default_models_answer_reads(tiny_encoder):
    model = train_on(made_up(150), **QUICK | {"encoder": tiny_encoder})
    asked = [{"text": "an owl with a saw and a pear"}]
    by_hops = [scores(model, asked, hops=n, sampling="top-k", sample_size=99) for n in range(3)]
    whole = scores(model, asked)
    assert [np.allclose(found, whole, 0, 1e-5) for found in by_hops] == [False, False, True]

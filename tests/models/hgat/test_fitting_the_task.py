"""The default model suits itself to the labels and the corpus."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.sparse import csr_array

from tests.graphs import mixed_graph
from textkin_models.encoder.embedder import Embedder
from textkin_models.hgat.blocks import edges_read
from textkin_models.hgat.cascade import load_model
from textkin_models.normalisation import unit_rows
from textkin_models.resources import Resources
from textkin_models.standalone import train
from textkin_models.text.clusters import cluster_centres, nearest_centres, telling_words
from textkin_schema.examples import Text
from textkin_schema.keys import body_digest
from textkin_schema.options.training import TrainOptions
from textkin_schema.payloads import Question
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.settings import Settings

WIDTH = 48
PLAIN = {"entities": "none", "clean": False, "self_training_rounds": 0}


def direction(name):
    return np.random.default_rng(abs(body_digest(name))).normal(size=WIDTH)


class SummedWords(Embedder):
    """A text's vector is the sum of a random direction for each of its words but "um"."""

    def encode(self, texts):
        sums = [sum(direction(word) for word in text.split() if word != "um") for text in texts]
        vectors = np.array(sums, np.float32).reshape(-1, WIDTH)
        return unit_rows(vectors), np.zeros(len(texts), bool)


@pytest.fixture
def fit(tmp_path):
    def fit(texts, labels, **changes):
        ref = EncoderRef(name="sums", revision="0" * 40, local=False)
        resources = Resources(Settings(), SummedWords(ref, lambda: tmp_path, Settings()))
        options = TrainOptions.of(options=PLAIN | changes, evaluate=False)
        return train(texts, labels, options, resources=resources)

    return fit


def noisy(words, number, noise):
    return " ".join([*words, *(f"n{number}x{place}" for place in range(noise))])


def right(model, texts, truth):
    return np.mean([a.labels == [t] for a, t in zip(model.classify(texts), truth, strict=True)])


@settings(max_examples=20)
@given(st.integers(0, 1000), st.integers(1, 4))
def test_the_nearest_texts_take_over_the_weight_of_the_others(seed, limit):
    graph, nodes = mixed_graph(seed), np.array([6, 1, 3, 0, 9])
    whole, read = graph.edges(nodes).toarray(), edges_read(graph, nodes, limit).toarray()
    for node, before, after in zip(nodes, whole, read, strict=True):
        similar = np.setdiff1d(np.arange(7), node)
        nearest = sorted(similar[before[similar] > 0], key=lambda text: -before[text])[:limit]
        assert set(similar[after[similar] > 0]) == set(nearest)
        assert after[similar].sum() == pytest.approx(before[similar].sum())
        np.testing.assert_array_equal(np.delete(after, similar), np.delete(before, similar))


def test_similar_texts_count_for_little_where_they_share_the_subject_and_not_the_verdict(fit):
    subjects = [f"subject{n // 2 % 5}" for n in range(300)]
    verdicts = ["good", "bad"] * 150
    facets = [f"facet{n // 10}" for n in range(300)]
    texts = [
        noisy([subject, facet, facet, facet, verdict], n, 6)
        for n, (subject, facet, verdict) in enumerate(zip(subjects, facets, verdicts, strict=True))
    ]
    labelled = np.random.default_rng(0).random(300) < 0.3

    def smoothing(labels):
        model = fit(texts, [a if has else None for a, has in zip(labels, labelled, strict=True)])
        return model.model.to_arrays()["smoothing"][0]

    assert smoothing(verdicts) < 0.15 < 0.25 < smoothing([f"c{n // 50}" for n in range(300)])


def test_many_small_classes_are_learnt_and_the_model_loads_with_its_answers(fit):
    truth = [f"c{n % 100}" for n in range(1000)]
    texts = [noisy([name], n, 2) for n, name in enumerate(truth)]
    model = fit(texts, truth[:500] + [None] * 500)
    assert right(model, texts[500:], truth[500:]) > 0.8

    arrays, recipe = model.model.to_arrays(), model.info.recipe
    assert arrays["similar_read"] < recipe.graph.neighbours
    loaded = load_model(model.model.graph, model.info, recipe, arrays)
    asked = [Text(texts[0]), Text("c7 never seen")]
    ours, theirs = (one.score(asked, recipe.answer).scores for one in (model.model, loaded))
    np.testing.assert_allclose(ours, theirs, atol=1e-5)


def test_several_labels_of_many_classes_are_found(fit):
    random = np.random.default_rng(0)
    truth = [sorted(f"c{n}" for n in random.choice(30, 2, replace=False)) for _ in range(500)]
    texts = [noisy(names, n, 1) for n, names in enumerate(truth)]
    model = fit(texts, truth[:300] + [None] * 200)
    found = zip(model.classify(texts[300:]), truth[300:], strict=True)
    assert np.mean([sorted(answer.labels) == names for answer, names in found]) > 0.7


NAMES = ["refund", "delivery", "password", "invoice", "warranty", "account"]


@pytest.fixture(scope="module")
def tickets():
    truth = [NAMES[n % 6] for n in range(240)]
    return [noisy([name], n, 9) for n, name in enumerate(truth)], truth


def test_names_that_are_words_teach_too(fit, tickets):
    texts, truth = tickets
    with_names, without = (
        right(fit(texts, truth[:24] + [None] * 216, words=False, names_count=count), *tickets)
        for count in (True, False)
    )
    assert with_names > without + 0.05


@pytest.mark.parametrize("names", [NAMES[1:] + NAMES[:1], ["P1", "P2", "P3", "4", "5", "-"]])
def test_names_that_mislead_or_are_codes_change_nothing(fit, tickets, names):
    labels = [names[n % 6] for n in range(60)] + [None] * 180
    with_names, without = (
        fit(tickets[0], labels, names_count=count).classify(tickets[0]) for count in (True, False)
    )
    assert with_names == without


@pytest.mark.parametrize("row", [0, 100], ids=["labelled", "unlabelled"])
def test_a_word_of_a_stored_text_that_the_model_cannot_see_has_no_effect(fit, tickets, row):
    texts, truth = list(tickets[0]), tickets[1]
    texts[row] += " um"
    found = fit(texts, truth[:60] + [None] * 180).explain(Question("", texts[row]), truth[row])
    effects = {one.word: one.effect for one in found.words}
    assert effects["um"] == pytest.approx(0, abs=1e-4)
    assert found.words[0].word == truth[row] and found.words[0].effect > 0.05


def test_no_topic_is_the_vector_of_one_text():
    features = np.eye(4, dtype=np.float32)[[0] * 6 + [1] * 6 + [2]]
    assert sorted(cluster_centres(features, 3).argmax(axis=1)) == [0, 1]


@pytest.mark.parametrize("name", ["hidden", "steps", "smoothing", "weight_decay", "batch_size"])
def test_a_setting_can_be_handed_back_to_the_task(name):
    for typed in ("auto", "null"):
        assert TrainOptions.of("hgat-paper", options={name: typed}).recipe.settings()[name] is None


def test_topics_are_clusters_that_are_named_by_their_own_words():
    words, subjects = ["the", "goal", "bank", "virus", "news"], np.arange(90) % 3
    noise = np.random.default_rng(0).normal(0, 0.1, (90, 8))
    features = unit_rows((np.eye(8)[subjects] + noise).astype(np.float32))
    counts = csr_array(np.c_[np.ones(90), np.eye(3)[subjects], np.ones(90)])
    members = nearest_centres(features, cluster_centres(features, 3), 1)
    named = telling_words(members, counts, words, 2, hidden={"the"})
    assert [named[topic] for topic in members.indices] == [[words[1 + n]] for n in subjects]


def test_a_corpus_that_is_too_small_has_no_topics():
    features = np.eye(5, dtype=np.float32)
    assert nearest_centres(features, cluster_centres(features, 20), 2).shape == (5, 0)

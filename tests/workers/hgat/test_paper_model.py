"""`hgat-paper` and its Algorithm 1, with no encoder."""

import numpy as np
import pytest

from benchmarks.sampling import CountingStore
from tests.corpus import SUBJECTS, made_up, new_project, rows, write_csv
from tests.rounding import about
from textkin import InputError
from textkin_models.encoder import runtimes
from textkin_models.hgat.training import BestStep
from textkin_schema.options.training import PRESETS
from textkin_schema.payloads import Question
from textkin_workers.classifier import read_classifier
from textkin_workers.hgat.graph import StoredHin

SMALL = {"hidden": 16, "topics": 3, "learning_rate": 0.03, "steps": 60}
NEW = made_up(30, seed=9)
SAMPLED = [{"sampling": how, "sample_size": 2} for how in ("random", "top-k", "weighted")]


@pytest.fixture(scope="module")
def how(tmp_path_factory):
    """The list has a peach, which no stored text mentions."""
    names = [(word, name) for name, words in SUBJECTS.items() for word in words]
    listed = [{"name": word, "description": f"one of the {name}"} for word, name in names]
    listed.append({"name": "peach", "description": "one of the fruit"})
    path = write_csv(tmp_path_factory.mktemp("paper") / "things.csv", listed)
    return {"method": "hgat-paper", "encoder": "none", "entities": path, "evaluate": False}


@pytest.fixture(scope="module")
def project(how):
    project = new_project(made_up(150, labelled=60))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(runtimes, "loaded", lambda *_: pytest.fail("an encoder was loaded"))
        project.train(**how, options=SMALL)
    return project


@pytest.fixture(scope="module")
def graph(store, project):
    return StoredHin(store, project.name, project.status().models[0].graph)


def scores(project, records, **options):
    answers = project.classify([record["text"] for record in records], model=1, options=options)
    return np.array([[answer.scores[name] for name in SUBJECTS] for answer in answers])


def test_it_has_only_the_papers_parts(project):
    model = project.status().models[0]
    assert list(model.graph.nodes) == ["Text", "Topic", "Entity"]
    assert (model.graph.encoder, model.graph.entity_sources) == (None, ["things.csv"])
    edges = "MATCH ()-[r {graph: $graph}]->() RETURN type(r), count(*)"
    assert dict(rows(project, edges)) == {k: n for k, n in model.graph.edges.items() if n}
    assert set(model.graph.edges) == {"ABOUT", "MENTIONS", "RELATED_TO"}
    fit, network = PRESETS["hgat-paper"].fit, PRESETS["hgat-paper"].network
    assert (fit.self_training_rounds, fit.smoothing) == (0, 0)
    assert (fit.learning_rate, fit.weight_decay) == (0.005, 5e-8)
    assert (network.hidden, network.dropout, network.shared_projection) == (512, 0.8, False)


def test_the_adjacency_is_the_papers(project, graph):
    nodes = np.arange(len(graph.type_of))
    query = "MATCH (a)-[r {graph: $graph}]->(b) RETURN a.uid, b.uid"
    sources, targets = map(graph.nodes.numbers, np.transpose(rows(project, query)))
    linked = np.eye(len(nodes))
    linked[sources, targets] = linked[targets, sources] = 1
    scale = linked.sum(axis=1) ** -0.5
    graph.expand(nodes, 1)
    np.testing.assert_allclose(
        graph.edges(nodes).toarray(), scale[:, None] * linked * scale, atol=1e-6
    )
    topics = graph.features(1, nodes[graph.type_of == 1])
    np.testing.assert_allclose(topics.sum(axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("options", [{"hops": 50}, {"joint": True, **SAMPLED[2]}], ids=str)
def test_cyphers_expansion_classifies_new_texts(project, options):
    guesses = np.array(list(SUBJECTS))[scores(project, NEW, **options).argmax(axis=1)]
    assert (guesses == [record["truth"] for record in NEW]).mean() > 0.9


@pytest.mark.parametrize("options", SAMPLED, ids=str)
def test_a_sample_fetches_only_the_edges_that_its_query_shows(settings, project, options):
    store, text = CountingStore(settings), "an owl and a pear"
    model = read_classifier(store, project.name, 1)

    def fetched(**options):
        before = store.rows
        model.answer([Question("", text)], options)
        return store.rows - before

    # The first answer reads the graph's blobs too.
    _, sampled, whole = fetched(**options), fetched(**options), fetched()
    store.close()
    shown = project.cypher(project.explain(text, model=1, options=options).expansion).rows
    assert 0 < len(shown) == sampled < whole / 3


def test_explain_shows_the_subgraph_of_any_expansion_of_a_new_text(project):
    def edges(text="my owl", **options):
        found = project.explain(text, model=1, options=options)
        answer = project.classify([text], model=1, options=options)[0]
        assert found.prediction.scores == about(answer.scores) and "owl" not in found.expansion
        return {link["element_id"] for _, link, _ in rows(project, found.expansion)}

    drawn = edges(**SAMPLED[0])
    assert edges(hops=0) < drawn < edges()
    assert drawn == edges(**SAMPLED[0]) != edges("my  owl!", **SAMPLED[0])
    assert edges(**SAMPLED[1], relevance="attention")
    assert project.explain(id="n3", model=1).expansion is None


def test_an_unseen_entity_counts_and_is_not_stored(project):
    assert project.classify(["my peach"], model=1)[0].labels == ["fruit"]
    assert rows(project, "MATCH (e:Entity {graph: $graph, name: 'peach'}) RETURN e") == []


def test_training_goes_back_to_the_step_that_was_best_for_the_dev_file(project, how, monkeypatch):
    looks, dev_scores = [], BestStep.dev_scores

    def noted(best):
        looks.append(dev_scores(best))
        return looks[-1]

    # These labels are all wrong, so every step makes the dev texts' scores worse.
    wrong = [NEW[0] | {"label": "birds"}]
    with monkeypatch.context() as patch:
        patch.setattr(BestStep, "dev_scores", noted)
        model = project.train(**how, options=SMALL | {"patience": 10}, dev=wrong)
    assert len(looks) == 3
    answer = project.classify([wrong[0]["text"]])[0].scores
    shares = [answer[name] / sum(answer.values()) for name in model.labels]
    assert shares == pytest.approx(looks[0][0], abs=1e-5)
    assert project.evaluate(wrong).seen_in_training == 1


@pytest.mark.parametrize(
    ("dev", "message"),
    [
        (["no label here"], "No row of the dev file"),
        ([{"text": "a", "label": "fish"}], r"\(fish\) are not the project's"),
        (made_up(60, labelled=60), "own labelled texts"),
    ],
)
def test_a_useless_dev_file_is_refused(project, how, dev, message):
    with pytest.raises(InputError, match=message):
        project.train(**how, options=SMALL, dev=dev)


def test_classify_refuses_settings_that_need_training(project):
    with pytest.raises(InputError, match="Only training can take topics"):
        scores(project, NEW, topics=5)
    with pytest.raises(InputError, match="hops=-1"):
        scores(project, NEW, hops=-1)
    with pytest.raises(InputError, match="with sampling, hops may be 6 at most"):
        scores(project, NEW, hops=7, sampling="random")
    with pytest.raises(InputError, match="is for hgat-paper"):
        project.train(options={"joint": True})

"""The default model, with its real encoder, on the example tickets."""

import shutil

import numpy as np
import pytest
from sentence_transformers import SentenceTransformer

from tests.corpus import EXAMPLES, QUICK, made_up, new_project, read_csv, rows
from tests.rounding import about
from textkin import ExportedModel, InputError, Project
from textkin_models.encoder.embedder import Embedder
from textkin_models.search import cells
from textkin_schema.options.abstain import FAR
from textkin_schema.payloads import Question
from textkin_workers.classifier import read_classifier
from textkin_workers.encoding import embedder_for

TICKETS = read_csv(EXAMPLES / "tickets.csv")
SHORT = {"steps": 20, "self_training_rounds": 0}


@pytest.fixture(scope="module")
def project():
    project = new_project(EXAMPLES / "tickets.csv")
    copies = [{"id": f"copy{n}", "text": TICKETS[0]["text"]} for n in range(20)]
    project.ingest([*copies, {"id": "long", "text": "my parcel is late " * 2000}])
    project.train(evaluate=False, options={"read_topics": True})
    return project


def cold_scores(store, project, text):
    classifier = read_classifier(store, project.name, 1)
    return classifier.answer([Question("", text)])[0].scores


def test_the_example_is_learnt(project):
    figures = project.evaluate(EXAMPLES / "tickets-answers.csv", model=1)
    assert figures.texts == 420
    assert figures.accuracy.value > 0.75
    assert figures.seen_in_training == 0
    assert project.evaluate(EXAMPLES / "tickets.csv", model=1).seen_in_training == 60


def test_the_graph_reads_as_described(project):
    graph = project.status().models[0].graph
    assert graph.encoder.name == "sentence-transformers/all-MiniLM-L6-v2"
    assert graph.cut_short == 1
    degrees = """
    MATCH (t:Text {project: $project})
    RETURN max(COUNT { (t)-[:ABOUT]->(:Topic {graph: $graph}) }),
           collect(DISTINCT COUNT { (t)-[:SIMILAR_TO {graph: $graph}]->(:Text) })
    """
    assert rows(project, degrees) == [[2, [15]]]
    crowded = """
    MATCH (t:Text {project: $project})-[:SIMILAR_TO]->(other)
    WITH t, other.body AS body, count(*) AS copies WHERE copies > 1 OR body = t.body RETURN t.id
    """
    assert rows(project, crowded) == []
    # Each distinct body has a vector, and so has each of the six labels' names.
    assert rows(project, "MATCH (v:Vector {project: $project}) RETURN count(v)") == [[481 + 6]]


def test_stored_texts_get_edges_and_keep_their_labels(project):
    for _ in range(2):
        predictions = project.classify(model=1)
    query = """
    MATCH (t:Text {project: $project})-[r:PREDICTED {model: 1}]->(l) RETURN t.id, l.name, r.score
    """
    expected = [[p.id, p.labels[0], p.scores[p.labels[0]]] for p in predictions]
    assert sorted(rows(project, query)) == sorted(expected)
    assert (len(predictions), project.status().labelled) == (441, 60)


def test_texts_without_content_abstain(project):
    texts = ["", "   ", "?!", "zzqx vrrp", "card was declined", "refund " * 5000]
    predictions = project.classify(
        [{"id": str(n), "text": t} for n, t in enumerate(texts)], model=1
    )
    assert [(p.id, p.text) for p in predictions] == [(str(n), t) for n, t in enumerate(texts)]
    assert [p.abstained for p in predictions] == ["no letters, digits or emoji"] * 3 + [None] * 3
    assert [(p.labels, p.scores) for p in predictions[:3]] == [([], {})] * 3
    assert [[flag for flag in p.flags if flag != FAR] for p in predictions[3:]] == [
        ["no known word"],
        [],
        ["cut short by the encoder"],
    ]
    assert predictions[4].labels == ["billing"]
    assert sum(predictions[3].scores.values()) < 0.5 < sum(predictions[4].scores.values()) <= 1


def test_an_answer_does_not_depend_on_its_batch(project):
    text = "reset my password"
    others = [f"{record['text']} {n}" for n, record in enumerate(made_up(100))]
    alone, again = (project.classify([text], model=1)[0] for _ in range(2))
    among = project.classify([*others[:50], text, *others[50:]], model=1)[50]
    assert alone == about(again)
    assert alone.labels == among.labels == ["account"]
    assert among.scores == pytest.approx(alone.scores, abs=1e-5)


@pytest.mark.parametrize("kind", ["SIMILAR_TO", "USES", "ABOUT", "MENTIONS"])
def test_with_a_cold_cache_removing_an_edge_changes_the_scores(store, project, kind):
    # Only the expansion can find this edge: it leaves a neighbour of the new text.
    having = f"MATCH (t:Text {{project: $project}})-[:{kind}]->() RETURN t.id, t.body ORDER BY t.id"
    text_id, body = rows(project, having)[-1]
    text = body + " Thanks."
    before = cold_scores(store, project, text)
    remove = f"""
    MATCH (t:Text {{project: $name, id: $id}})-[r:{kind}]->(n)
    WITH t, r, n, properties(r) AS kept ORDER BY r.weight DESC LIMIT 1
    DELETE r RETURN t.uid AS source, n.uid AS target, kept
    """
    (edge,) = store.write(remove, name=project.name, id=text_id)
    try:
        assert cold_scores(store, project, text) != pytest.approx(before, abs=1e-6)
    finally:
        restore = f"""
        MATCH (t:Textkin {{uid: $source}}), (n:Textkin {{uid: $target}})
        CREATE (t)-[:{kind} $kept]->(n)
        """
        store.write(restore, **edge.data())
    assert cold_scores(store, project, text) == about(before)


def test_retraining_encodes_nothing_and_cross_validates(project, monkeypatch):
    monkeypatch.setattr(Embedder, "encode", lambda *_: pytest.fail("a body was encoded again"))
    model = project.train(options=SHORT)
    assert model.graph.id == project.status().models[0].graph.id
    assert (model.evaluation.texts, model.evaluation.folds) == (60, 3)
    assert 0.5 < model.evaluation.baseline_accuracy.value < 1
    assert 0.5 < model.evaluation.accuracy.value < 1
    assert project.evaluate() == model.evaluation


def test_an_encoder_from_a_folder_lives_on_in_the_store(settings, tiny_encoder, tmp_path):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    project = new_project(made_up(30))
    project.train(**QUICK | {"encoder": str(folder)})
    # The tiny encoder knows all of these words.
    (before,) = project.classify(["my plum pear melon"])
    shutil.rmtree(folder)
    with pytest.raises(InputError, match="no encoder folder"):
        project.train(encoder=str(folder))

    elsewhere = settings.model_copy(update={"cache": tmp_path / "cache", "neo4j_jars": None})
    moved = type(project)(project.name, settings=elsewhere)
    (after,) = moved.classify([before.text])
    assert after.labels == ["fruit"] and after == about(before)


def test_a_named_format_reaches_a_remembered_encoder_and_then_stays(
    settings, tiny_encoder, tmp_path
):
    folder = shutil.copytree(tiny_encoder, tmp_path / "encoder")
    name = new_project(made_up(30)).name

    def trained_in(precision, **how):
        project = Project(name, settings=settings.model_copy(update={"precision": precision}))
        return project.train(evaluate=False, options=QUICK["options"], **how).encoder.precision

    assert trained_in("int8", encoder=str(folder)) == "int8"
    shutil.rmtree(folder)
    assert trained_in("float32") == "float32"
    # The project has vectors in both formats now.
    assert trained_in("auto", encoder=tiny_encoder) == "float32"


def test_a_model_without_its_encoders_prefix_keeps_its_answers_and_its_own_vectors(
    store, tiny_encoder, tmp_path, monkeypatch
):
    folder = str(shutil.copytree(tiny_encoder, tmp_path / "e5-small"))
    records, new = made_up(30), ["a plum and an owl"]
    project, bodies = new_project(records), [record["text"] for record in records]
    with monkeypatch.context() as earlier:
        earlier.setattr("textkin_models.encoder.files.prefix_for", lambda *_: "")
        bare = project.train(**QUICK | {"encoder": folder})
    answers = project.classify(new)
    prefixed = project.train(**QUICK | {"encoder": folder})
    assert project.classify(new, model=bare.number) == about(answers)

    plain = SentenceTransformer(folder, device="cpu")
    for model, prefix in ((bare, ""), (prefixed, "query: ")):
        vectors, _ = embedder_for(store, project.name, model.encoder).vectors([*bodies, *new])
        expected = plain.encode([*bodies, *new], prompt=prefix, normalize_embeddings=True)
        np.testing.assert_allclose(vectors, expected, atol=0.01)


def test_above_the_exact_limit_only_the_nearest_cells_are_searched(tiny_encoder, monkeypatch):
    monkeypatch.setattr(cells, "CANDIDATES", 10)
    project, similar = new_project(made_up(40)), []
    for limit in (1000, 10):
        options = QUICK["options"] | {"exact_up_to": limit}
        model = project.train(**QUICK | {"encoder": tiny_encoder, "options": options})
        similar.append(model.graph.edges["SIMILAR_TO"])
    assert similar[0] > similar[1] > 40 * 5
    assert project.classify(["a plum and a pear"])[0].labels == ["fruit"]


def test_a_model_keeps_its_number_format_elsewhere_and_in_its_export(
    settings, tiny_encoder, tmp_path
):
    plain, new = new_project(made_up(30)), ["a plum and an owl", "my old saw"]
    asking = Project(plain.name, settings=settings.model_copy(update={"precision": "int8"}))
    exact, rounded = (one.train(**QUICK | {"encoder": tiny_encoder}) for one in (plain, asking))
    assert (exact.encoder.precision, rounded.encoder.precision) == ("float32", "int8")

    answers = asking.classify(new, model=rounded.number)
    changes = {"precision": "float32", "cache": tmp_path / "cache", "neo4j_jars": None}
    elsewhere = Project(plain.name, settings=settings.model_copy(update=changes))
    assert elsewhere.classify(new, model=rounded.number) == about(answers)
    elsewhere.models.export(tmp_path / "model", model=rounded.number)
    exported = ExportedModel(tmp_path / "model")
    scores = [[one.scores[name] for name in exported.labels] for one in answers]
    np.testing.assert_allclose(exported.predict_proba(new), scores, atol=1e-5)
    assert b"MatMulInteger" in (tmp_path / "model/encoder-1/model.onnx").read_bytes()

"""Each kind of node links a new text as it linked the graph's own."""

import numpy as np
import pytest

from tests.corpus import QUICK, SUBJECTS, made_up
from tests.models.training import texts_of, train_on
from textkin_models.entities.user_list import gazetteer_from_records
from textkin_models.hin.new_texts import place_texts
from textkin_models.resources import Resources
from textkin_schema.arrays import TEXT
from textkin_schema.examples import Text, attributes_in

RECORDS = [record | {"shelf": f"s{n % 4}"} for n, record in enumerate(made_up(60))]
OPTIONS = QUICK["options"] | {"topics": 3, "link": "shelf", "entities": "fruit"}


def disguised(text):
    """A column that is not linked changes the text's key, and so makes it a new text."""
    return text._replace(attributes=(*text.attributes, ("unlinked", "x")))


@pytest.fixture(scope="module")
def model(settings):
    fruit = gazetteer_from_records(enumerate({"name": n} for n in SUBJECTS["fruit"]), "fruit")
    resources = Resources(settings, upload={"fruit": fruit.to_bytes()}.__getitem__)
    return train_on(RECORDS, resources, **QUICK | {"options": OPTIONS | {"word_smoothing": 0}})


def test_a_stored_text_gets_its_edges_and_its_answer_when_it_is_linked_as_new(model):
    graph, texts = model.model.graph, texts_of(RECORDS[:6], ["shelf"])
    own, new = place_texts(graph, texts), place_texts(graph, list(map(disguised, texts)))
    size = len(graph.type_of)
    assert (own.nodes < size).all() and (new.nodes >= size).all()
    others = np.flatnonzero(graph.type_of != TEXT)
    expected = graph.edges(own.nodes)[:, others]
    assert set(graph.type_of[others[expected.indices]]) == {1, 2, 3, 4}
    np.testing.assert_allclose(new.graph.edges(new.nodes)[:, others].toarray(), expected.toarray())
    for stored, linked in zip(
        model.classify(texts), model.classify(map(disguised, texts)), strict=True
    ):
        assert linked.scores == pytest.approx(stored.scores, abs=1e-5)


def test_a_new_text_finds_a_stored_ones_similar_texts_and_that_text_itself(tiny_encoder):
    graph = train_on(RECORDS, **QUICK | {"encoder": tiny_encoder}).model.graph
    (text,) = texts_of(RECORDS[:1])
    joined, nodes, _, _ = place_texts(graph, [text, disguised(text)])
    texts = np.flatnonzero(graph.type_of == TEXT)
    own, new = (set(joined.edges(nodes[[n]])[:, texts].indices) for n in range(2))
    # The stored text's row has its self-loop beside its 15 neighbours.
    assert nodes[0] in new and new < own and (len(new), len(own)) == (15, 16)


def test_hashtags_come_from_the_body_and_from_their_column():
    tagged = {
        "text": "#Fun #fun, #日本 #2024x order #123 it&#39;s a.org/#top",
        "hashtags": "#Given #b",
    }
    records = [*made_up(6), tagged | {"label": ""}]
    graph = train_on(
        records, **QUICK | {"options": QUICK["options"] | {"link": "hashtags"}}
    ).model.graph
    values = graph.describe(graph.nodes.uids[graph.first["Attribute:hashtags"] :].tolist())
    names = sorted(value.name.removeprefix("hashtags: ") for value in values.values())
    assert names == ["2024x", "b", "fun", "given", "日本"]


def test_a_cell_may_hold_several_values_or_none():
    cells = {"Tags ": ["b", " a ", None, ""], "other": "x", "year": 2024}
    expected = (("tags", "a"), ("tags", "b"), ("year", "2024"))
    assert attributes_in(cells, ["tags", "year", "absent"]) == expected
    assert attributes_in({"tags": '["b", "a"]'}, ["tags"]) == expected[:2]
    assert attributes_in({"tags": "[old] b"}, ["tags"]) == (("tags", "[old] b"),)
    spellings = [("2024", "Al"), ("2024.0", "al")]
    assert len({Text("x", (("by", by), ("year", year))).key for year, by in spellings}) == 1

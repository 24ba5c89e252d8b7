"""The digraph in Neo4j, and the simplices that Cypher finds in it."""

import json
from collections import Counter
from itertools import pairwise

import pytest
from typer.testing import CliRunner

from tests.corpus import new_project, rows
from tests.models.pathwalk.walks import enumerate_simplices, quick, random_corpus
from textkin.cli import app
from textkin_graphstore.corpus.texts import text_uid
from textkin_graphstore.graph import digraph, graphs
from textkin_schema.errors import InputError
from textkin_workers.methods import METHODS
from textkin_workers.neighbors import neighbors
from textkin_workers.pathwalk.graph import open_digraph

#: The example in the paper's prose.
PAPER = [[0, 1, 2, 3, 5], [9, 3], [1, 8, 2], [1, 4, 3], [4, 5]]
EDGES = "MATCH (a:Token {graph: $graph})-[r:NEXT]->(b) RETURN a.word, b.word, r.count"
TOKENS = "MATCH (t:Token {graph: $graph}) RETURN t.word, t.count"


def body(text):
    return " ".join(map(str, text))


def trained_on(corpus, **changes):
    """Only the first two texts are labelled."""
    labels = ["a", "b"] + [""] * (len(corpus) - 2)
    project = new_project(
        [{"id": f"n{n}", "text": body(t), "label": labels[n]} for n, t in enumerate(corpus)]
    )
    settings = {"epochs": 1, "least_steps": 1, "simplices": "1,2,3,4"} | changes
    return project, project.train(**quick(**settings))


def found_for(store, project, text):
    patterns = neighbors(store, project.name, body(text)).patterns
    return {(p.position, p.simplex, int(k)) for p in patterns for k in p.neighbors}


def assert_counts(project, corpus):
    edges = Counter((str(a), str(b)) for text in corpus for a, b in pairwise(text))
    assert sorted(rows(project, EDGES)) == sorted([*edge, n] for edge, n in edges.items())
    words = Counter(str(word) for text in corpus for word in text)
    assert dict(rows(project, TOKENS)) == {"<unknown>": 0, **words}


@pytest.fixture(scope="module")
def paper():
    return trained_on(PAPER, neighbours=1)


def test_the_papers_example(store, paper):
    triangle, quadrangle, pentagon = (2, 2, 8), (3, 3, 4), (4, 4, 4)
    single_edges = {(3, 1, 9), (2, 1, 8), (3, 1, 4), (4, 1, 4)}
    found = found_for(store, paper[0], PAPER[0])
    assert found == {triangle, quadrangle, pentagon} | single_edges
    assert found == enumerate_simplices(PAPER, PAPER[0])


@pytest.mark.parametrize(("seed", "patterns"), [(0, (1, 2, 3, 4)), (1, (2, 4)), (2, (1, 3))])
def test_cypher_equals_brute_force_on_random_corpora(store, monkeypatch, seed, patterns):
    monkeypatch.setattr(digraph, "PAIRS_PER_READ", 20)
    monkeypatch.setattr(graphs, "EDGES_PER_WRITE", 200)
    # Word 0 is a hub with over 128 edges each way, past which the server looks lists up otherwise.
    corpus = random_corpus(seed, 60) + [[0, k, 0] for k in range(20, 170)] + [[1, 150, 2]]
    project, _ = trained_on(corpus, simplices=list(patterns))
    assert_counts(project, corpus)
    for text in [*corpus[:3], [0, 1, 0, 2, 0], *random_corpus(seed + 9, 3, words=20)]:
        assert found_for(store, project, text) == enumerate_simplices(corpus, text, patterns)


def test_with_a_cold_cache_the_network_gets_only_what_the_query_returns(store):
    project, model = trained_on(PAPER, neighbours=9)

    def cold():
        # An erasure is what tells a process to drop the neighbours that it has fetched.
        graphs.note_erasure(store, model.graph.id)
        graph = open_digraph(store, project.name, model.graph, model.recipe.network)
        found = graph.sampler.sample(graph.paths([body(PAPER[0])])[0], 9)
        words = {graph.tokens.words[k] for k in found.words}
        return words, project.classify([body(PAPER[0])])[0].scores["a"]

    assert cold()[0] == {"4", "8", "9"}
    store.write("MATCH (:Textkin {graph: $g, word: '8'})-[r:NEXT]->() DELETE r", g=model.graph.id)
    words, before = cold()
    assert words == {"4", "9"}
    store.write("MATCH (:Textkin {graph: $g})-[r:NEXT]->() DELETE r", g=model.graph.id)
    assert abs(cold()[1] - before) > 1e-5


def test_rare_words_share_a_token_and_edges_come_from_whole_texts():
    project, model = trained_on([[1, 2, 7, 1], [1, 2, 8], [9]], min_count=2, max_length=2)
    assert dict(rows(project, TOKENS)) == {"<unknown>": 3, "1": 3, "2": 2}
    assert sorted(rows(project, EDGES)) == [
        ["1", "2", 2],
        ["2", "<unknown>", 2],
        ["<unknown>", "1", 1],
    ]
    assert any("first 2 tokens of 2 long" in warning for warning in model.warnings)


def test_erasing_uncounts_texts_once_and_the_model_still_answers(store):
    corpus = [*random_corpus(3, 12, words=6), [1, 77, 2], [1, 2, 2, 2]]
    project, model = trained_on(corpus)
    gone = {text_uid(project.name, f"n{n}", body(corpus[n])): body(corpus[n]) for n in (12, 13)}
    assert (1, 2, 77) in found_for(store, project, [1, 2])
    project.texts.delete("n12", "n13")
    assert_counts(project, corpus[:12])
    # A repeat, and a text that the graph never had.
    METHODS["pathwalk"].erase(store, project.name, model.graph, gone | {123: "1 2"})
    assert_counts(project, corpus[:12])
    assert found_for(store, project, [1, 2]) == enumerate_simplices(corpus[:12], [1, 2])
    assert [bool(answer.labels) for answer in project.classify(["1 77 2", "77"])] == [True, True]


def run_command(*arguments):
    return CliRunner().invoke(app, ["neighbors", *arguments], catch_exceptions=False).stdout


def test_the_command_shows_patterns_and_queries_that_run(store, paper):
    arguments = "0 1 2 3 5 \x1b[31m", "--project", paper[0].name
    shown = run_command(*arguments)
    assert "1 -> k -> 5" in shown and "[:NEXT]" in shown and "\x1b" not in shown
    found = json.loads(run_command(*arguments, "--json"))
    assert found["tokens"] == ["0", "1", "2", "3", "5", "<unknown>", "<unknown>"]
    assert Counter(p["position"] for p in found["patterns"] for _ in p["sampled"]) == {
        2: 1,
        3: 1,
        4: 1,
    }
    words = digraph.read_tokens(store, found["graph"]).words
    detours = found["queries"][1]
    lists = store.read(detours["cypher"], **detours["parameters"])[0][1]
    assert {words[k] for ks in lists for k in ks} >= {"4", "8"}


def test_a_model_without_neighbours_shows_those_that_it_could_have(store):
    project, _ = trained_on(PAPER, neighbours=0)
    assert found_for(store, project, PAPER[0]) == enumerate_simplices(PAPER, PAPER[0])
    assert not any(p.sampled for p in neighbors(store, project.name, body(PAPER[0])).patterns)
    assert {piece.kind for piece in project.explain(body(PAPER[0])).evidence} == {"word"}


def test_neighbors_says_what_is_missing(store, paper):
    with pytest.raises(InputError, match="no letters"):
        neighbors(store, paper[0].name, " ?! ")
    with pytest.raises(InputError, match="has no model 9"):
        neighbors(store, paper[0].name, "1", 9)
    with pytest.raises(InputError, match="--method pathwalk"):
        neighbors(store, new_project(["some text"]).name, "text")

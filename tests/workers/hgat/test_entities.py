"""Entities in the default model's graph, from each source."""

import logging

import pytest

from tests.corpus import QUICK, SUBJECTS, THOROUGH, made_up, new_project, rows, write_csv
from tests.tagme_mock import tagme_mock
from textkin import InputError, Project, Settings, TextkinError

NAMES = "MATCH (e:Entity {graph: $graph}) RETURN e.name ORDER BY e.name"


def test_wordnet_is_the_default_for_english_and_a_corpus_may_have_no_entity(caplog):
    # WordNet knows a Wren and a Heron.
    records = [r | {"text": f"we saw {r['text']}"} for r in made_up(30) if r["truth"] != "birds"]
    project, plain = (
        new_project(records),
        QUICK | {"options": QUICK["options"] | {"entities": "auto"}},
    )
    with caplog.at_level(logging.INFO, "textkin"):
        graph = project.train(**plain).graph
    assert "No entities were found" in caplog.text
    assert (graph.entity_sources, graph.nodes["Entity"]) == (["wordnet"], 0)
    answers = project.classify(["an apple and a pear", "an apple and a pear from New Zealand"])
    assert [answer.labels for answer in answers] == [["fruit"]] * 2


def test_phrases_are_mined_from_the_texts():
    records = made_up(120)
    for record in records[:45:3]:
        record["text"] += " granny smith"
    project = new_project(records)
    assert project.train(**QUICK, entities="phrases").graph.entity_sources == ["phrases"]
    assert ["granny smith"] in rows(project, NAMES)


def test_related_entities_pass_the_threshold_and_the_cap_and_outlive_their_files(tmp_path):
    words = [*SUBJECTS["fruit"], "hammer", "drill", "owl", "peach"]
    listed = write_csv(tmp_path / "things.csv", [{"name": word} for word in words])
    # The fruits all point one way. The hammer and the drill are at a cosine of 0.45.
    lines = [f"{word} 1 {n / 20} 0 0" for n, word in enumerate([*SUBJECTS["fruit"], "peach"])]
    lines += ["hammer 0 0 1 0", "drill 0 0 1 2"]
    (vectors := tmp_path / "vectors.txt").write_text("\n".join([f"{len(lines)} 4", *lines]))
    project = new_project(made_up())
    options = THOROUGH["options"] | {"related": 2}
    project.train(**QUICK | {"options": options}, entities=listed, entity_vectors=vectors)
    listed.unlink(), vectors.unlink()

    related = "MATCH (a {graph: $graph})-[r:RELATED_TO]->(b) RETURN a.name, collect(b.name)"
    pairs = dict(rows(project, related))
    assert set(pairs) == set(SUBJECTS["fruit"])
    assert max(map(len, pairs.values())) == 2
    assert all(a in pairs[b] for a in pairs for b in pairs[a])
    # A peach is no word or node of the graph, but is related to its fruits.
    with_peach, without = project.classify(["the peach", "the quince"])
    assert with_peach.scores["fruit"] > without.scores["fruit"]
    assert project.evaluate().texts == 18


def test_a_wrong_source_is_refused_before_any_work(tmp_path):
    project = new_project()
    (path := tmp_path / "things.csv").write_text("name,description\napple,a fruit\n,nameless\n")
    with pytest.raises(InputError, match=r"(?i)line 3"):
        project.train(entities=path)
    with pytest.raises(InputError, match="no file, nor one of"):
        project.train(entities="wordnett")


def test_a_failing_tagme_fails_the_job_and_what_it_answered_is_not_asked_again(monkeypatch):
    monkeypatch.setenv("no_proxy", "127.0.0.1")
    records = made_up(30)
    pages = {"apple": {"id": 1, "title": "Apple", "abstract": "A round fruit."}}
    with tagme_mock(pages) as mock:
        settings = Settings(tagme_url=mock.url, tagme_token=mock.token)
        project = Project(new_project(records).name, settings=settings)
        mock.faults, mock.lasting_fault = [None] * 10, 403
        with pytest.raises(TextkinError, match="TAGME"):
            project.train(**QUICK, entities="tagme")
        assert (len(mock.answered), project.status().models) == (10, [])

        mock.lasting_fault = None
        project.train(**QUICK, entities="tagme")
        assert sorted(mock.answered) == sorted({record["text"] for record in records})
        described = "MATCH (e:Entity {graph: $graph}) RETURN e.name, e.description"
        assert rows(project, described) == [["Apple", "A round fruit."]]
        assert project.classify(["an apple"])[0].labels == ["fruit"]
        assert mock.answered[-1] == "an apple"

        # What was annotated to explain a text goes with that text.
        project.explain(id="n0")
        project.texts.delete("n0")
        cached = rows(project, "MATCH (a:Annotation {project: $project}) RETURN count(a)")
        assert cached == [[len({record["text"] for record in records[1:]})]]

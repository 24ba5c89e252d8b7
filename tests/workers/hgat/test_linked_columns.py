import random

import numpy as np
import pytest

from tests.corpus import FILLERS, QUICK, SUBJECTS, made_up, new_project, read_csv, rows, write_csv
from tests.rounding import about
from textkin import InputError
from textkin_workers.hgat.graph import StoredHin

VALUES = "MATCH (t:Text)-[:HAS]->(a:Attribute {graph: $graph}) RETURN a.kind, count(DISTINCT a)"


def by_authors(seed):
    """Every second text says nothing, so only its author gives its class away."""
    chance, records = random.Random(seed), made_up(120, labelled=36, seed=seed)
    for number, record in enumerate(records):
        record |= {"Author": f"{record['truth']} {number % 4 // 2}", "desk": chance.randrange(6)}
        if number % 2:
            record["text"] = " ".join(chance.sample(FILLERS, 4))
    return records


def accuracy(project, records):
    answers = project.classify(records)
    return sum(a.labels == [r["truth"]] for a, r in zip(answers, records, strict=True)) / 120


@pytest.fixture(scope="module")
def project():
    return new_project(by_authors(0))


def test_a_useful_column_raises_accuracy_beside_a_useless_one(project, tmp_path):
    project.train(**QUICK)
    assert accuracy(project, by_authors(1)) < 0.8
    options = QUICK["options"] | {"steps": 80}
    graph = project.train(**QUICK | {"options": options}, link=["author", "desk"]).graph
    assert dict(rows(project, VALUES)) == {"author": 6, "desk": 6}
    assert graph.edges["HAS"] == 240
    assert accuracy(project, by_authors(1)) > 0.9

    # Stored, in a list or in a file, a text brings the same columns and gets the same answer.
    stored = project.classify()
    assert project.classify(by_authors(0)[36:]) == about(stored)
    project.classify_to(tmp_path / "out.csv", write_csv(tmp_path / "in.csv", by_authors(0)[36:]))
    written = [[row["predicted_label"]] for row in read_csv(tmp_path / "out.csv")]
    assert written == [answer.labels for answer in stored]

    asked = [{"text": "a wren"}, {"text": "a wren", "author": "nobody"}]
    missing, unseen = project.classify(asked)
    assert missing.labels == ["birds"]
    assert missing.scores == pytest.approx(unseen.scores, abs=1e-6)
    assert (missing.flags, unseen.flags) == (["no author", "no desk"], ["no desk"])


def test_a_changed_cell_makes_a_new_graph_and_a_missing_column_is_named():
    project = new_project(made_up(30))
    first = project.train(**QUICK, link="truth").graph.id
    assert project.train(**QUICK, link="truth").graph.id == first
    project.ingest([made_up(30)[29] | {"truth": "other"}])
    assert project.train(**QUICK, link="truth").graph.nodes["Attribute:truth"] == 4
    with pytest.raises(InputError, match=r"a column 'author'.*truth"):
        project.train(**QUICK, link="author")


def test_hashtags_are_linked():
    project = new_project([r | {"text": f"{r['text']} #{r['truth']}"} for r in made_up(30)])
    project.train(**QUICK, link="hashtags")
    assert dict(rows(project, VALUES)) == {"hashtags": len(SUBJECTS)}


@pytest.mark.parametrize("method", ["hgat", "hgat-paper"])
def test_a_deleted_text_does_not_live_on_in_a_value_of_its_own(store, method):
    project = new_project([r | {"code": r["id"]} for r in made_up(60)])
    info = project.train(**QUICK, method=method, link="code").graph

    def filled(name):
        graph = StoredHin(store, project.name, info)
        number = list(info.nodes).index(name)
        return (graph.features(number, np.flatnonzero(graph.type_of == number)).sum(1) > 0).sum()

    before = filled("Text"), filled("Attribute:code")
    project.texts.delete("n30")
    assert (filled("Text") + 1, filled("Attribute:code") + 1) == before
    assert project.classify([made_up(60)[30] | {"code": "n30"}])[0].labels == ["fruit"]

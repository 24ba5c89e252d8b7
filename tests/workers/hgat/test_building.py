"""A graph that is built in parts is the graph that is built in one."""

import numpy as np
import pytest

from tests.corpus import QUICK, made_up, new_project, rows, stored
from tests.rounding import about
from textkin import Jobs
from textkin_graphstore.graph import hin
from textkin_models.hin import build as in_arrays
from textkin_workers.hgat.graph import StoredHin
from textkin_workers.steps import build, plan

RECORDS = made_up(80) + [record | {"id": f"copy {record['id']}"} for record in made_up(6)]
NEW = ["a plum and a pear", "my old saw"]
EDGES = """
MATCH (t:Text {project: $project})-[r {graph: $graph}]->(n)
RETURN t.id, type(r), coalesce(n.id, n.name), round(r.weight, 4)
"""


@pytest.fixture(scope="module")
def training(tiny_encoder):
    return QUICK | {"encoder": tiny_encoder, "options": QUICK["options"] | {"topics": 3}}


@pytest.fixture(scope="module")
def whole(training):
    project = new_project(RECORDS)
    project.train(**training)
    return project


@pytest.fixture
def linked(monkeypatch, whole):
    """Shares have 15 texts. This lists the parts that have linked one."""
    for module in (in_arrays, plan):
        monkeypatch.setattr(module, "TEXTS_PER_SHARE", 15)
    calls, link = [], build.link
    monkeypatch.setattr(build, "link", lambda *asked: calls.append(asked[2]) or link(*asked))
    return calls


def assert_same_graph(project, whole):
    ours, theirs = (one.status().models[-1].graph for one in (project, whole))
    assert (ours.nodes, ours.edges) == (theirs.nodes, theirs.edges)
    found, expected = (sorted(rows(one, EDGES)) for one in (project, whole))
    assert len(found) == sum(ours.edges.values())
    assert [edge[:3] for edge in found] == [edge[:3] for edge in expected]
    assert [edge[3] for edge in found] == pytest.approx([edge[3] for edge in expected], abs=2e-4)
    assert [one.scores for one in project.classify(NEW)] == [
        about(one.scores) for one in whole.classify(NEW)
    ]
    shares = "MATCH (:Graph {project: $project})-->(c) WHERE c.name STARTS WITH 'shares' RETURN c"
    assert rows(project, shares) == []


def test_parts_in_any_order_give_the_same_graph_and_new_labels_reuse_it(whole, training, linked):
    project = new_project(RECORDS)
    first = project.train(**training)
    assert len(set(linked)) == len(linked) == 6
    assert_same_graph(project, whole)
    project.ingest([RECORDS[40] | {"label": RECORDS[40]["truth"]}])
    second = project.train(**training)
    assert (second.graph.id, second.labelled, len(linked)) == (
        first.graph.id,
        first.labelled + 1,
        6,
    )


@pytest.mark.parametrize("cleared_away", [False, True])
def test_a_job_that_dies_inside_a_part_goes_on(whole, training, linked, monkeypatch, cleared_away):
    project, write_edges = (
        new_project([*RECORDS, {"id": "gone", "text": "a gull"}]),
        hin.write_edges,
    )
    if not cleared_away:
        project.texts.delete("gone")

    def dying(*arguments):
        write_edges(*arguments)
        if len(linked) == 1:
            raise KeyboardInterrupt

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(hin, "write_edges", dying)
        project.train(**training)
    if cleared_away:
        project.texts.delete("gone")
    Jobs().retry(Jobs().list(project=project.name, limit=1)[0].id)
    assert_same_graph(project, whole)


def test_texts_that_come_in_meanwhile_wait_for_the_next_training(
    whole, training, linked, monkeypatch
):
    project, outline = new_project(RECORDS), build.outline

    def overtaken(*asked):
        outcome = outline(*asked)
        project.ingest([{"id": "late", "text": "a late heron"}])
        return outcome

    monkeypatch.setattr(build, "outline", overtaken)
    project.train(**training)
    assert_same_graph(project, whole)
    assert "late" in stored(project)


def test_as_many_seeds_as_nodes_are_not_taken_for_the_whole_graph(store, whole):
    info = whole.status().models[-1].graph
    graph, expected = (StoredHin(store, whole.name, info) for _ in range(2))
    graph.expand(np.resize([5, 2], len(graph.type_of)), 2)
    expected.expand(reached := expected.reach(np.array([2, 5]), 1), 1)
    assert (graph.edges(reached) != expected.edges(reached)).nnz == 0

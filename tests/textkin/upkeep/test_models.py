import pytest
from scipy.stats import binom

from tests.corpus import QUICK, made_up, rows
from tests.rounding import about
from tests.snapshots import fresh_answers
from textkin import InputError

PROBE = ["apple pear plum", "an owl with a drill"]


def numbers(project):
    return [model.number for model in project.models.list()]


def graphs(project):
    return {row[0] for row in rows(project, "MATCH (g:Graph {project: $project}) RETURN g.id")}


def test_a_pinned_model_outlives_pruning_with_its_graph(trained):
    answers = trained.classify(PROBE)
    trained.models.pin(1)
    trained.ingest(made_up(24, seed=1), sync=True)
    for _ in range(4):
        trained.train(**QUICK)
    assert [(m.number, m.pinned) for m in trained.models.list()] == [
        (1, True),
        *((number, False) for number in (3, 4, 5)),
    ]
    assert fresh_answers(trained, PROBE, 1) == about(answers)

    with pytest.raises(InputError, match="unpin 1"):
        trained.models.delete(3, 1)
    assert numbers(trained) == [1, 3, 4, 5]
    trained.models.unpin(1)
    trained.train(**QUICK)
    assert numbers(trained) == [4, 5, 6]


def test_a_deleted_model_takes_along_what_only_it_needed(trained, interrupted, monkeypatch):
    monkeypatch.setattr("textkin_graphstore.corpus.history.REMOVALS_KEPT", 0)
    first = trained.models.list()[0].graph.id
    trained.ingest(made_up(24), sync=True)
    second = trained.train(**QUICK).graph.id
    answers = trained.classify(PROBE)
    with pytest.raises(InputError, match="no model 7"):
        trained.models.delete(1, 7)

    for number in range(1, 100, 2):
        with interrupted(number):
            trained.models.delete(1)
        if not rows(trained, "MATCH (m:Model|DraftModel {project: $project, number: 1}) RETURN m"):
            break
    assert number > 5
    assert (numbers(trained), graphs(trained)) == ([2], {second})
    for query in (
        "MATCH (n:Textkin {graph: $first}) RETURN n",
        "MATCH (:Textkin {project: $project})-[r {graph: $first}]->() RETURN r",
        "MATCH (:Textkin {project: $project})-[r:PREDICTED]->() RETURN r",
        "MATCH (n:RetiredText|DraftModel {project: $project}) RETURN n",
    ):
        assert rows(trained, query, first=first) == []
    assert fresh_answers(trained, PROBE) == about(answers)
    assert trained.train(**QUICK).number == 3


def test_two_models_are_compared_in_todays_names(trained):
    trained.labels.rename("fruit", "food")
    trained.labels.merge("birds", into="tools")
    trained.labels.delete("food")
    trained.texts.relabel(*(f"n{n}" for n in range(0, 18, 3)), labels="food")
    trained.texts.relabel(*(f"n{n}" for n in range(2, 18, 3)), labels="birds")
    trained.train(**QUICK, seed=1)

    found = trained.models.compare(1, 2)
    assert found.settings == {"seed": (0, 1)}
    assert (found.texts, found.agreed, found.scores) == (12, 8, None)
    assert [(d.answers, d.texts) for d in found.disagreements] == [((["tools"], ["birds"]), 4)]

    test = [
        {"text": record["text"], "label": record["truth"].replace("fruit", "FOOD")}
        for record in made_up(21, seed=5)
    ]
    scores = trained.models.compare(1, 2, test).scores
    assert [estimate.value for estimate in scores.accuracy] == pytest.approx([14 / 21, 1])
    assert scores.only_right == (0, 7)
    assert scores.p_value == pytest.approx(2 * binom.cdf(0, 7, 0.5))

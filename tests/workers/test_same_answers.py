"""A model on a graph that Cypher fetches equals one on the same graph in arrays."""

import pytest

from tests.corpus import QUICK, made_up, new_project
from tests.models.pathwalk.walks import quick
from tests.models.training import answers, train_on
from tests.rounding import about
from textkin_schema.payloads import Question

# The last record is a copy of another's body, with another value in its linked column.
RECORDS = [record | {"shelf": f"s{n % 4}"} for n, record in enumerate(made_up(45))]
RECORDS.append(RECORDS[30] | {"id": "copy", "shelf": "s9"})
# The store knows these by other digests than a model does, once it has cleaned them.
WRAPPED = [one | {"text": f"<p>{one['text']}</p>"} for one in RECORDS[:20]] + RECORDS[20:]
ASKED = [*RECORDS[-3:], *(record | {"shelf": "s1"} for record in made_up(5, seed=1))]
EVERY_KIND = {"topics": 3, "entities": "phrases", "link": "shelf", "self_training_rounds": 1}
PAPER = {"hidden": 8, "steps": 10, "topics": 3, "min_texts": 2, "entities": "phrases"}
SAMPLED = [{"sampling": how, "sample_size": 2} for how in ("random", "top-k", "weighted")]
IN_OTHER_WAYS = [SAMPLED[2] | way for way in ({"joint": True}, {"relevance": "attention"})]
WAYS = {
    "hgat": (
        QUICK["options"] | EVERY_KIND | {"steps": 10, "self_training_steps": 2},
        [{}, *SAMPLED],
    ),
    "fast": (QUICK["options"] | {"steps": 10}, [{}, {"cascade": 1}]),
    "hgat-paper": (PAPER | {"clean": True}, [{}, {"joint": True}, *SAMPLED, *IN_OTHER_WAYS]),
    "pathwalk": (quick(simplices="1,2,3,4")["options"], [{}]),
}


@pytest.mark.parametrize("method", WAYS)
def test_the_store_and_the_arrays_give_one_model(tiny_encoder, method):
    # A project remembers its linked columns and entities, so each method has one of its own.
    project = new_project(records := WRAPPED if method == "hgat-paper" else RECORDS)
    options, ways_to_answer = WAYS[method]
    encoder = tiny_encoder if method == "hgat" else "none"
    how = {"method": method, "encoder": encoder, "options": options, "evaluate": False}
    stored, alone = project.train(**how), train_on(records, **how)
    assert (alone.info.graph.nodes, alone.info.graph.edges) == (
        stored.graph.nodes,
        stored.graph.edges,
    )
    for way in ways_to_answer:
        theirs = [answer.scores for answer in project.classify(ASKED, options=way)]
        assert [answer.scores for answer in answers(alone, ASKED, **way)] == about(theirs)

    text = "my old pear"
    ours, theirs = alone.explain(Question("", text)), project.explain(text)
    assert theirs.cypher and ours.cypher is ours.expansion is None
    effects = [{(e.kind, e.name, e.position): e.effect for e in x.evidence} for x in (ours, theirs)]
    assert effects[0] == about(effects[1]) != {}


def test_a_stored_model_keeps_its_blend_and_its_junk(tiny_encoder):
    """The network is too poor to answer, and only labelled texts have the linked column."""
    records = [one | {"team": one["label"]} for one in made_up(160, labelled=45)]
    options = QUICK["options"] | {"steps": 1, "learning_rate": 1e-9, "link": "team"}
    project, how = new_project(records), {"encoder": tiny_encoder, "options": options}
    stored, alone = project.train(**how), train_on(records, **how)
    assert stored.regression_share > 0 and stored.calibration.junk_share
    assert stored.evaluation.blanked_columns == ["team"]
    assert (
        stored.evaluation.accuracy == alone.info.evaluation.accuracy == project.evaluate().accuracy
    )
    asked = [one | {"team": ""} for one in ASKED]
    theirs = [answer.scores for answer in project.classify(asked)]
    assert [answer.scores for answer in answers(alone, asked)] == about(theirs)

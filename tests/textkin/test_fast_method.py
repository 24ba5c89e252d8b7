import numpy as np
import pytest

from tests.corpus import QUICK, made_up, new_project
from tests.noisy import noisy
from textkin import InputError

NEW = [record["text"] for record in noisy(200, labelled=0, seed=1)]


def test_the_student_mostly_agrees_with_its_teacher(fast):
    teacher, student = (fast.classify(NEW, model=number) for number in (1, 2))
    assert np.mean([a.labels == b.labels for a, b in zip(teacher, student, strict=True)]) > 0.85
    assert [fast.classify([text])[0].scores for text in NEW[:3]] == [a.scores for a in student[:3]]


def test_a_cascade_sends_only_doubtful_texts_to_the_graph(fast):
    alone, mixed = fast.classify(NEW), fast.classify(NEW, options={"cascade": 0.7})
    sent = [bool(answer.flags) for answer in mixed]
    assert 0 < sum(sent) < len(NEW) / 2
    for own, answer, graph in zip(alone, mixed, fast.classify(NEW, model=1), strict=True):
        assert answer.flags in ([], ["answered by the graph model"])
        assert answer.labels == graph.labels if answer.flags else answer.scores == own.scores
    with pytest.raises(InputError, match="cascade is for --method fast"):
        fast.classify(NEW, model=1, options={"cascade": 0.7})


def test_an_effect_is_what_the_score_loses_without_the_word(fast):
    found = fast.explain("pear heron wren")
    whole, without = (a.scores["birds"] for a in fast.classify(["pear heron wren", "heron wren"]))
    assert (found.evidence[-1].name, found.label) == ("pear", "birds")
    assert found.evidence[-1].effect == pytest.approx(whole - without, abs=1e-5)
    assert len(fast.cypher(found.cypher).rows) == 3


def test_with_an_encoder_it_knows_words_that_no_text_has():
    project = new_project(made_up())
    project.train(method="fast", evaluate=False, options=QUICK["options"])
    unseen = {
        "fruit": "banana peach orange berries strawberry apples",
        "tools": "axe knife screw shovel drilling bolt",
        "birds": "sparrow pigeon hawk eagle raven falcon",
    }
    answers = project.classify(unseen.values())
    assert [answer.labels for answer in answers] == [[name] for name in unseen]
    assert not any("no known word" in answer.flags for answer in answers)


def test_it_gives_several_labels():
    records = made_up(150, labelled=150)
    pairs = zip(records[::2], records[1::2], strict=True)
    both = [
        {"text": f"{a['text']} {b['text']}", "label": [a["truth"], b["truth"]]} for a, b in pairs
    ]
    project = new_project(records)
    project.ingest(both)
    project.train(method="fast", **QUICK)
    several, one = project.classify(["pear plum lemon owl wren crow", "pear plum lemon"])
    assert (sorted(several.labels), one.labels) == (["birds", "fruit"], ["fruit"])

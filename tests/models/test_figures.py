"""The figures of a whole training describe the model that answers."""

import random

import pytest

from tests.corpus import FILLERS, QUICK, SUBJECTS, made_up
from tests.models.training import accuracy, answers, train_on
from textkin_schema.options.abstain import FAR, AbstainOptions
from textkin_schema.payloads import Question

WORDS = [*FILLERS, *(word for words in SUBJECTS.values() for word in words)]


@pytest.fixture
def train(tiny_encoder):
    def train(records, method="hgat", **options):
        options = QUICK["options"] | options
        return train_on(records, method=method, encoder=tiny_encoder, options=options)

    return train


def unlearnable(count, labelled):
    """The words say nothing of the class, so the true accuracy is a third."""
    chance = random.Random(0)
    return [one | {"text": " ".join(chance.sample(WORDS, 6))} for one in made_up(count, labelled)]


@pytest.mark.parametrize("method", ["hgat", "fast"])
def test_near_copies_do_not_flatter_the_figure(train, method):
    records = unlearnable(60, 30)
    copies = [one | {"text": f"{one['text']} {n}"} for one in records[:30] for n in range(5)]
    figures = train(copies + records[30:], method).info.evaluation
    assert (figures.texts, figures.near_copies) == (30, 120)
    assert figures.accuracy.low < 1 / 3 < figures.accuracy.high


@pytest.mark.parametrize("method", ["hgat", "fast"])
def test_a_column_that_only_labelled_texts_have_does_not_flatter_the_figure(train, method):
    records = [one | {"team": one["label"]} for one in unlearnable(150, 90)]
    figures = train(records, method, link="team", steps=60).info.evaluation
    assert figures.accuracy.low < 1 / 3 < figures.accuracy.high
    assert "lack 'team'" in figures.notes[-1]


def test_a_column_that_all_texts_have_counts(train):
    records = [one | {"team": one["truth"]} for one in unlearnable(150, 90)]
    figures = train(records, link="team", steps=60).info.evaluation
    assert figures.accuracy.low > 0.5 and not figures.blanked_columns


def test_the_regression_answers_where_the_graph_model_is_clearly_worse(train):
    model = train(made_up(90, 60), steps=1, learning_rate=1e-9)
    assert model.info.regression_share > 0 and "Logistic regression" in model.info.notes[0]
    assert model.info.evaluation.accuracy.value > 0.75
    assert accuracy(model, made_up(30, seed=1)) > 0.9


def test_the_accuracy_at_full_coverage_is_the_accuracy(train):
    # Only the folds together show that the regression is better, so each has other answers.
    blended = train(made_up(60, 9), steps=1, learning_rate=1e-9).info
    fruit = [one for one in made_up(450, 0, seed=1) if one["truth"] == "fruit"]
    records = made_up(60, 45)
    records[1]["label"] = "birds"
    weighted = train(records + fruit, steps=10).info
    assert blended.regression_share and weighted.evaluation.weighted
    for figures in (blended.evaluation, weighted.evaluation):
        full = figures.coverage[0]
        assert (full.coverage, full.accuracy.value) == pytest.approx((1, figures.accuracy.value))
        assert full.accuracy.value < 1


def test_a_second_label_on_one_text_changes_the_figure_little(train):
    chance = random.Random(0)
    records = [
        one | {"text": " ".join([chance.choice(SUBJECTS[one["truth"]]), *chance.sample(WORDS, 3)])}
        for one in made_up(120, 60)
    ]
    before = train(records).info.evaluation.accuracy.value
    records[0]["label"] += "|tools"
    assert train(records).info.evaluation.accuracy.value == pytest.approx(before, abs=0.15)


def test_a_rare_class_is_found_beside_a_common_one(train):
    labelled = made_up(120, 120)
    rare = [one for one in labelled if one["truth"] == "birds"][:2]
    records = [one for one in labelled if one["truth"] != "birds"] + rare + made_up(60, 0, seed=1)
    birds = [one for one in made_up(60, seed=2) if one["truth"] == "birds"]
    assert accuracy(train(records, self_training_rounds=1), birds) > 0.7


@pytest.mark.parametrize("method", ["hgat", "fast"])
def test_a_far_text_scores_low_and_can_be_passed_over(train, method):
    model = train(made_up(150, 60), method)
    usual, far = answers(model, [{"text": "my old apple pear plum"}, {"text": "a zq xjv 97 kw"}])
    assert max(usual.scores.values()) > 0.8 and max(far.scores.values()) < 0.4
    (passed,) = model.answer(
        [Question("", far.text, None)], abstain=AbstainOptions(abstain_far=True)
    )
    assert passed.abstained == FAR


def test_junk_from_one_template_counts_as_often_as_it_comes(train):
    notices = [{"text": f"zq xjv kw {number}", "label": ""} for number in range(1000, 1080)]
    model = train(made_up(260, 90) + notices)
    assert model.info.calibration.junk_share.value == pytest.approx(80 / 250, abs=0.12)
    assert "`other`" in model.info.notes[-1]

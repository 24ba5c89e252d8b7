"""scikit-learn's own checks skip an estimator that takes texts."""

import gc
import json
import os
import pickle

import numpy as np
import pandas
import pytest
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from tests.corpus import QUICK, made_up
from textkin import InputError, Projects, TextkinClassifier
from textkin_graphstore import projects
from textkin_workers.runner.ownership import this_process

RECORDS = made_up(48, labelled=24)
X = [record["text"] for record in RECORDS]
Y = [record["label"] or None for record in RECORDS]
TRUTH = [record["truth"] for record in RECORDS]
OPTIONS = QUICK["options"]


def quick(**changes):
    return TextkinClassifier(
        **{"encoder": "none", "options": OPTIONS, "calibrate": False} | changes
    )


@pytest.fixture(autouse=True)
def nothing_is_left_behind(store):
    before = projects.project_states(store)
    yield
    gc.collect()
    assert projects.project_states(store).keys() <= before.keys()


def test_it_learns_from_some_labels_and_answers_row_by_row(store):
    model = quick(calibrate=True).fit(X, Y)
    assert is_classifier(model) and model.classes_.tolist() == ["birds", "fruit", "tools"]
    assert model.predict(X).tolist() == TRUTH and model.score(X, Y) == 1
    chances = model.predict_proba([*X, "", None])
    assert np.allclose(chances.sum(axis=1), 1) and np.allclose(chances[-2:], 1 / 3)
    assert np.allclose(model.predict_proba(X[::-3]), chances[:-2][::-3], atol=1e-5)
    assert model.predict([]).shape == (0,)
    (scratch,) = projects.claimed_projects(store)
    assert scratch not in projects.own_project_names(store)


@pytest.mark.parametrize(
    ("classes", "blank", "wrap"),
    [([10, 2, 0], -1, np.array), (["a", "A", "a|b"], np.nan, pandas.Series)],
)
def test_classes_keep_their_type_and_spelling(classes, blank, wrap):
    named = dict(zip(["fruit", "tools", "birds"], classes, strict=True))
    model = quick().fit(pandas.DataFrame({"body": X}), wrap([named.get(y, blank) for y in Y]))
    assert model.classes_.tolist() == sorted(classes)
    assert model.predict(np.array(X)).tolist() == [named[name] for name in TRUTH]


def test_minus_one_can_be_a_class_and_then_counts_in_the_score():
    opinions = np.array([{"fruit": -1, "tools": 0, "birds": 1}[name] for name in TRUTH])
    model = quick(minus_one="class").fit(X, opinions)
    assert model.predict(X).tolist() == opinions.tolist()
    assert model.score(X, np.full(len(X), -1)) == pytest.approx(1 / 3)


@pytest.mark.parametrize(
    "scale",
    [
        [-1, 0, 1],
        [-1, -1, -1, 1],
        [-2, -1, 1, 2],
        [-1, 0, 1, 2],
        ["-1", "0", "1"],
        [-1, 3, 7, None],
    ],
)
def test_a_minus_one_that_could_be_a_class_is_not_dropped(scale):
    with pytest.raises(InputError, match='minus_one="class"'):
        quick().fit(X[: len(scale)], scale)


def test_minus_one_can_be_declared_a_mark():
    with pytest.raises(InputError, match="y has 1 class"):
        quick(minus_one="unlabelled").fit(X[:2], [-1, 1])


def test_a_clone_is_unfitted_and_a_refit_forgets():
    model = quick(seed=3).fit(X, Y)
    assert clone(model).get_params() == model.get_params()
    with pytest.raises(NotFittedError):
        clone(model).predict(X)
    assert model.fit(X[:24], [y == "fruit" for y in Y[:24]]).classes_.tolist() == [False, True]


def test_a_pickle_outlives_the_estimator_and_needs_no_store(store, monkeypatch):
    model = quick().fit(X, Y)
    expected, saved = model.predict_proba(X), pickle.dumps(model)
    del model
    assert projects.claimed_projects(store) == {}
    monkeypatch.setattr(type(store), "read", lambda *_, **__: pytest.fail("the store was read"))
    loaded = pickle.loads(pickle.dumps(pickle.loads(saved)))
    assert np.allclose(loaded.predict_proba(X), expected, atol=1e-6)
    assert loaded.predict([]).shape == (0,)
    monkeypatch.undo()


def test_it_works_in_a_pipeline_a_cross_validation_and_a_search():
    upper = FunctionTransformer(lambda texts: [text.upper() for text in texts])
    folds = KFold(2, shuffle=True, random_state=0)
    assert cross_val_score(make_pipeline(upper, quick()), X, Y, cv=folds).min() > 0.8
    grid = {"options": [OPTIONS | {"steps": 1, "learning_rate": 1e-9}, OPTIONS]}
    search = GridSearchCV(quick(), grid, cv=2, error_score="raise").fit(X, TRUTH)
    assert search.best_params_ == {"options": OPTIONS}
    assert search.predict(["pear plum"]).tolist() == ["fruit"]


def test_a_killed_process_is_cleaned_up_after_and_a_living_one_is_not(store):
    machine, _, started = json.loads(this_process())
    owners = {"dead": json.dumps([machine, os.getpid(), started - 100]), "alive": this_process()}
    for name, owner in owners.items():
        projects.claim_project(store, projects.SCRATCH + name, owner)
    with pytest.raises(InputError, match="no method"):
        quick(method="nope").fit(X, Y)
    assert list(projects.claimed_projects(store)) == [projects.SCRATCH + "alive"]
    Projects().delete(projects.SCRATCH + "alive")


@pytest.mark.parametrize(
    ("texts", "classes", "fault"),
    [
        ("one text", ["a"], "not one text"),
        (np.zeros((2, 3)), [0, 1], "one column"),
        ([1.5, 2.5], [0, 1], "no vectoriser"),
        (["a", "b"], [0], "inconsistent numbers"),
        (["a", "b"], [None, -1], "0 class"),
        (["a", "b"], ["x", 1], "mixes"),
        (["a", "b"], [[0, 1], [1]], "one class for each"),
    ],
)
def test_slips_are_named(texts, classes, fault):
    with pytest.raises(ValueError, match=fault):
        quick().fit(texts, classes)

"""The linear model over n-grams, and the runs of letters that it shares with the label counts."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.feature_extraction.text import TfidfVectorizer

from tests.models.pathwalk.walks import ordered_corpus, quick
from textkin_models.pathwalk import counts, grams
from textkin_models.pathwalk.counts import LabelCounts
from textkin_models.pathwalk.grams import train_grams
from textkin_models.pathwalk.paths import Paths
from textkin_models.standalone import train
from textkin_schema.options.training import TrainOptions

TEXTS, CLASSES = ordered_corpus()
BODIES = ["great battery", "batteries died", "great screen", "screens died", "xyzzy battery"]
GOOD = np.eye(2, dtype=bool)[[1, 0, 1, 0, 1]]
WORDS = sorted({word for body in BODIES for word in body.split()})


def spelt(bodies):
    texts = [body.split() for body in bodies]
    paths = Paths.of([[1 + WORDS.index(w) if w in WORDS else 0 for w in text] for text in texts])
    return replace(paths, spellings=np.array([word for text in texts for word in text], object))


def test_its_scores_are_those_of_plain_tf_idf():
    def plain_grams(text):
        words = ["border", *text, "border"]
        kinds = [("edge", 1), ("skip", 2), ("skip", 3)]
        pairs = [f"{k} {a} {b}" for k, n in kinds for a, b in zip(words, words[n:], strict=False)]
        return [f"word {word}" for word in text] + pairs

    plain = TfidfVectorizer(
        analyzer=plain_grams, binary=True, min_df=2, smooth_idf=False, norm=None
    )
    values = plain.fit(TEXTS[:100]).transform(TEXTS[100:]).toarray()
    values *= [0.5 if name.startswith("skip") else 1 for name in plain.get_feature_names_out()]
    model = train_grams(Paths.of(TEXTS[:100]), CLASSES[:100], 0)
    summing = replace(model, weights=np.ones_like(model.weights), biases=np.zeros(2))
    expected = values.sum(axis=1) / np.linalg.norm(values, axis=1)
    np.testing.assert_allclose(summing.scores(Paths.of(TEXTS[100:]))[:, 0], expected, rtol=1e-5)


def test_it_learns_word_order_within_its_limits(monkeypatch):
    monkeypatch.setattr(grams, "_MOST_POSITIONS", 400)
    monkeypatch.setattr(grams, "_MOST_WEIGHTS", 100)
    model = train_grams(Paths.of(TEXTS[:160]), CLASSES[:160], 0)
    assert model.weights.size == 100
    assert ((model.scores(Paths.of(TEXTS[160:])) > 0) == CLASSES[160:]).all()


def test_a_class_that_all_texts_or_none_have_gets_a_constant():
    classes = np.c_[np.ones(200, bool), np.zeros(200, bool), CLASSES[:, 0]]
    scores = train_grams(Paths.of(TEXTS), classes, 0).scores(Paths.of(TEXTS))
    np.testing.assert_array_equal(scores > 0, classes)
    assert train_grams(Paths.of([[1], [2]]), GOOD[:2], 0).scores(Paths.of([[1]])).shape == (1, 2)


def test_runs_lean_as_if_their_text_had_not_been_counted(monkeypatch):
    monkeypatch.setattr(counts, "_TEXTS_AT_ONCE", 2)
    whole, found = LabelCounts.of(spelt(BODIES), GOOD, letters=True), []
    for at, body in enumerate(BODIES):
        others = spelt(BODIES[:at] + BODIES[at + 1 :]), np.delete(GOOD, at, axis=0)
        without = replace(LabelCounts.of(*others, letters=True), totals=whole.totals)
        found.append(whole.leanings(spelt([body]), GOOD[[at]], letters=True))
        np.testing.assert_allclose(
            found[-1], without.leanings(spelt([body]), None, True), atol=1e-6
        )
    # "batteries" shares its beginning with two good texts.
    assert found[1][0, 2, 1] > 0 > found[1][0, 2, 0]


@pytest.mark.parametrize("classes", [GOOD, np.ones_like(GOOD)], ids=["one label", "several"])
def test_no_run_that_only_one_text_has_is_kept(classes):
    paths, (secret, shared) = (
        spelt(BODIES),
        (spelt([w]).letter_runs()[1] for w in ("xyzzy", "died")),
    )
    for model in (LabelCounts.of(paths, classes, letters=True), train_grams(paths, classes, 0)):
        hashes = model.keys & 0xFFFFFFFF
        assert np.isin(shared, hashes).all() and not np.isin(secret, hashes).any()


def test_a_job_of_format_1_trains_without_ngrams():
    stored = TrainOptions.of("pathwalk-paper").model_dump(mode="json")
    del stored["recipe"]["network"]["ngrams"]
    assert TrainOptions.model_validate(stored) == TrainOptions.of("pathwalk-paper")
    assert TrainOptions.of("pathwalk", options={"width": 8}).recipe.network.ngrams


@pytest.mark.parametrize("ngrams", [True, False])
def test_only_ngrams_tell_misspelt_words_apart(ngrams):
    bodies = [f"{word} {n}" for word in ("refunded", "delivery") for n in range(12)]
    options = TrainOptions.of(**quick(ngrams=ngrams))
    model = train(bodies, ["money"] * 12 + ["post"] * 12, options)
    answers = [answer.labels for answer in model.classify(["refnded 1", "delivry 1"])]
    assert (answers == [["money"], ["post"]]) if ngrams else (answers[0] == answers[1])

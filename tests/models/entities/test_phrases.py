import random

from textkin_models.entities import phrases
from textkin_models.entities.phrases import mine_phrases


def corpus(*planted, copies=8, between=" ", fillers=None):
    """Each planted phrase, amid words that are drawn at random."""
    rng = random.Random(0)
    fillers = fillers or [f"w{number}" for number in range(2_000)]
    return [
        between.join([*rng.sample(fillers, 3), phrase, *rng.sample(fillers, 3)])
        for phrase in planted
        for _ in range(copies)
    ]


def names(bodies):
    return {entity.name for entity in mine_phrases(bodies)}


def test_phrases_of_two_and_three_words_are_found_and_linked():
    mined = mine_phrases(corpus("New York", "carte bleue", "credit default swap"))
    assert {entity.name for entity in mined} == {"new york", "carte bleue", "credit default swap"}
    [[found]] = mined.link(["off to NEW YORK"])
    assert (found.id, found.description, found.source) == ("phrase:new york", "", "phrases")


def test_a_phrase_has_at_most_three_words():
    found = names(corpus("alpha beta gamma delta epsilon zeta"))
    assert found
    assert all(len(name.split()) <= 3 for name in found)


def test_grammar_numbers_and_punctuation_make_no_phrase():
    assert names(corpus("of the", "waiting for", "12 34", "red, green", "red wine")) == {"red wine"}


def test_very_common_words_of_any_language_make_no_phrase():
    together = corpus("de la", "pomme frite", copies=40)
    assert "de la" in names(together)
    assert names(together + corpus("de", "la", copies=12)) == {"pomme frite"}


def test_chinese_words_are_found():
    letters = [chr(0x5000 + number) for number in range(2_000)]
    mined = mine_phrases(corpus("北京", "奥林匹克", between="", fillers=letters))
    assert [entity.name for entity in mined.link(["在北京看奥林匹克"])[0]] == ["北京", "奥林匹克"]


def test_order_does_not_matter_even_when_the_corpus_is_sampled(monkeypatch):
    monkeypatch.setattr(phrases, "MAX_TEXTS", 60)
    bodies = corpus(*(f"p{number} q{number}" for number in range(20)), copies=6)
    assert 0 < len(names(bodies)) < 20
    assert mine_phrases(bodies).to_bytes() == mine_phrases(bodies[::-1]).to_bytes()


def test_copies_and_empty_corpora_give_nothing():
    assert names(["call me maybe later"] * 50) == names([]) == names(["", "?!"]) == set()

"""What is linked with the real WordNet, which is downloaded once."""

import pytest

from textkin_models.entities.wordnet import wordnet_gazetteer


@pytest.fixture(scope="module")
def nouns(settings):
    return wordnet_gazetteer(settings, common_nouns=True)


def names_in(gazetteer, body):
    return [entity.name for entity in gazetteer.link([body])[0]]


def test_an_entity_is_the_most_frequent_sense_with_its_gloss_but_no_examples(nouns):
    [[city, dog]] = nouns.link(["new york's dogs"])
    assert (city.id, city.name, city.source) == ("wordnet:n09119277", "New York", "wordnet")
    assert "New York City" in city.aliases
    assert dog.description.startswith("a member of the genus Canis")
    assert dog.description.endswith("occurs in many breeds")


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("mice, women, churches, cities", ["mouse", "woman", "church", "city"]),
        ("years of doses and burns", ["year", "dose"]),
        ("physics news", ["physics", "news"]),
        ("coronary arteries", ["coronary artery"]),
        ("U.S. and Russia", ["United States", "Russia"]),
        ("vitamin A", ["vitamin A"]),
    ],
)
def test_plurals_and_spellings(nouns, body, names):
    assert names_in(nouns, body) == names


@pytest.mark.parametrize(
    "body",
    [
        "it is in us, who are a will",
        "x 7 b 1000 ii xxx ten",
        "says, saw, going, make, good, high",
        "set to, looking for, don't know",
        "pm ed co Inc",
        "Williams",
    ],
)
def test_what_is_seldom_the_noun_is_not_linked(nouns, body):
    assert names_in(nouns, body) == []


def test_without_common_nouns_only_names_and_compounds_are_linked(settings):
    names = wordnet_gazetteer(settings, common_nouns=False)
    assert names_in(names, "a dog ate ice cream in japan") == ["ice cream", "Japan"]


def test_adjectives_and_verbs_are_linked_in_all_their_forms_where_no_noun_is(settings):
    words = wordnet_gazetteer(settings, common_nouns=True, more_words=True)
    assert names_in(words, "a dull film was not funnier") == ["dull", "film", "funny"]
    forms = ("deny", "denies", "denied", "denying")
    assert [names_in(words, form) for form in forms] == [["deny"]] * 4
    assert names_in(words, "ate and argued") == ["eat", "argue"]
    assert words.link(["dull"])[0][0].description == "lacking in liveliness or animation"
    assert "Princeton" in words.notice


def test_the_licence_stays_with_the_entities(nouns):
    assert "WordNet 3.0 Copyright 2006 by Princeton University" in nouns.notice

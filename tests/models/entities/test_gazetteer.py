import pytest
from hypothesis import given
from hypothesis import strategies as st

from textkin_models.entities.entity import Entity
from textkin_models.entities.gazetteer import Gazetteer
from textkin_schema.errors import TextkinError


def entity(name, *aliases, source="list"):
    return Entity(f"{source}:{name}", name, aliases, f"about {name}", source)


def names_in(body, *entities):
    return [found.name for found in Gazetteer(entities).link([body])[0]]


def test_the_leftmost_name_wins_and_then_the_longest():
    entities = map(entity, ["New York", "New York Times Square", "York Times", "Times"])
    assert names_in("the NEW-YORK times, new york", *entities) == ["New York", "Times"]


def test_the_earlier_entity_wins_an_alias():
    assert names_in("an apple", entity("Apple Inc", "apple"), entity("apple")) == ["Apple Inc"]


def test_names_are_whole_words_but_may_carry_a_clitic():
    entities = entity("Acme"), entity("Europe"), entity("cat"), entity("?!")
    assert names_in("Acme’s category de l'Europe?!", *entities) == ["Acme", "Europe"]


@pytest.mark.parametrize(
    ("body", "names"),
    [
        ("我在北京大学读书", ["北京大学"]),
        ("北京上海都很大", ["北京", "上海"]),
        ("北，京", []),
        ("买茶和A股票", ["茶", "A股"]),
        ("新しいトヨタの車", ["トヨタ"]),
        ("ไปกรุงเทพวันนี้", ["กรุงเทพ"]),
    ],
)
def test_scripts_without_spaces(body, names):
    known = ["北京", "北京大学", "大学", "上海", "茶", "A股", "トヨタ", "กรุงเทพ"]
    assert names_in(body, *map(entity, known)) == names


def test_joined_tokens_keep_the_other_words():
    joined = Gazetteer([entity("New York", "NYC")]).joined_tokens("It's New York's year, NYC! Go")
    assert joined == ["it's", "list:New York", "year", "list:New York", "go"]


def test_merging_prefers_the_earlier_and_keeps_notices():
    mine, theirs = entity("Apple"), entity("apple", "pome", source="other")
    licensed = Gazetteer([theirs, mine], notice="Keep this.")
    merged = Gazetteer.merge([Gazetteer([mine]), licensed, licensed])
    assert merged.link(["apple", "pome"]) == [[mine], [theirs]]
    assert list(merged) == [mine, theirs]
    assert Gazetteer.from_bytes(merged.to_bytes()).notice == "Keep this."


def test_damaged_bytes_are_refused():
    with pytest.raises(TextkinError, match="cannot be read"):
        Gazetteer.from_bytes(Gazetteer([entity("Acme")]).to_bytes()[:-5])


WORDS = st.sampled_from("abc")


@given(st.sets(st.lists(WORDS, min_size=1, max_size=4).map(tuple)), st.lists(WORDS, max_size=12))
def test_matching_agrees_with_trying_every_name(names, words):
    expected, at = [], 0
    while at < len(words):
        fitting = [name for name in names if tuple(words[at : at + len(name)]) == name]
        longest = max(fitting, key=len, default=None)
        expected.append(f"list:{' '.join(longest)}" if longest else words[at])
        at += len(longest) if longest else 1
    gazetteer = Gazetteer(entity(" ".join(name)) for name in names)
    assert gazetteer.joined_tokens(" ".join(words)) == expected


NAMES = st.text("aB '北é😀\"|\n", min_size=1, max_size=6)


@given(st.dictionaries(NAMES, st.lists(NAMES, max_size=2), max_size=5))
def test_a_stored_gazetteer_gives_the_same_answers(aliases_of):
    entities = [entity(name, *aliases) for name, aliases in aliases_of.items()]
    stored = Gazetteer.from_bytes(Gazetteer(entities).to_bytes())
    assert list(stored) == entities
    assert stored.link(list(aliases_of)) == Gazetteer(entities).link(list(aliases_of))

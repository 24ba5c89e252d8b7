"""Which capitalised words become entities."""

from textkin_models.entities.capitals import mine_capitals

TEXTS = [
    "Shares rose after Acme Pay's launch in Łódź",
    "Shares fell when Acme Pay was late to Łódź and Zorblat",
    "Shares fell when Acme Pay was late to Łódź and Zorblat",
    "Big Win for Small Teams",
    "A Loss for Small Teams",
    "we were told that It works",
    "they all say that It fails",
]


def test_a_name_recurs_inside_sentences_that_are_not_titles():
    assert [entity.name for entity in mine_capitals(TEXTS)] == ["Acme Pay", "Łódź"]
    assert list(mine_capitals(TEXTS[::-1])) == list(mine_capitals(TEXTS))


def test_a_name_is_then_linked_in_any_case_and_place():
    assert [entity.name for entity in mine_capitals(TEXTS).link(["acme pay"])[0]] == ["Acme Pay"]

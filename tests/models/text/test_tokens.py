import unicodedata

import pytest
from hypothesis import given, seed
from hypothesis import strategies as st

from textkin_models.text.tokens import MAX_TOKEN_LENGTH, has_content, tokenize


@pytest.mark.parametrize(
    ("text", "tokens"),
    [
        ("The card WASN'T declined, 'twice'!", "the card wasn't declined twice"),
        ("don’t don´t l’été", "don't don't l'été"),
        ("Straße ＡＢＣ１ ﬁne cafe\u0301", "strasse abc1 fine café"),
        ("snake_case e-mail 3.5", "snake case e mail 3 5"),
        ("pass\u00adword zero\u200bwidth Acme™ ©", "password zero width acme"),
        ("मेरा कार्ड नहीं चला।", "मेरा कार्ड नहीं चला"),
        ("Карта НЕ работает", "карта не работает"),
        ("카드가 안 돼요", "카드가 안 돼요"),
        ("ok👍🏽😀😀❤\ufe0f🇩🇪🇫🇷👩\u200d💻", "ok 👍🏽 😀 😀 ❤ 🇩🇪 🇫🇷 👩\u200d💻"),
        ("我的iPhone坏了。好", "我 我的 的 iphone 坏 坏了 了 好"),
        ("コーヒー", "コー ーヒ ヒー"),
        ("ไม่ดี", "ไม่ ม่ดี"),
    ],
)
def test_tokens(text, tokens):
    assert tokenize(text) == tokens.split()


@pytest.mark.parametrize("text", ["", "   ", "?!", "_ # *", "。…", "\u0301\u200d", "\ud800"])
def test_punctuation_and_space_are_not_content(text):
    assert not has_content(text)


def test_a_huge_token_is_cut_and_its_neighbours_are_kept():
    assert tokenize(f"see {'x' * 40_000} é") == ["see", "x" * MAX_TOKEN_LENGTH, "é"]


@seed(0)
@given(st.text())
def test_content_means_a_token(text):
    tokens = tokenize(text)
    assert has_content(text) == bool(tokens)
    assert all(token.split() == [token] and len(token) <= MAX_TOKEN_LENGTH for token in tokens)


@seed(0)
@given(st.text(st.characters(codec="ascii")))
def test_ascii_is_split_alike_beside_other_scripts(text):
    assert tokenize(f"{text} é") == [*tokenize(text), "é"]


@seed(0)
@given(st.text(st.characters(categories=["L", "M", "Zs"])))
def test_composed_and_decomposed_spellings_agree(text):
    composed, decomposed = (unicodedata.normalize(form, text) for form in ("NFC", "NFD"))
    assert tokenize(composed) == tokenize(decomposed)


@pytest.mark.parametrize("others", ["", " b", " b c d", " b's"])
def test_a_token_just_past_the_limit_is_cut(others):
    assert tokenize("x" * (MAX_TOKEN_LENGTH + 1) + others)[0] == "x" * MAX_TOKEN_LENGTH

from itertools import permutations

import pytest

from benchmarks.requests_abroad import REQUESTS
from textkin_models.text.fillers import Fillers
from textkin_models.text.language import (
    ENGLISH_ENCODER,
    MULTILINGUAL_ENCODER,
    default_encoder,
    is_english,
    languages_in,
)
from textkin_models.text.tokens import tokenize

ENGLISH = [
    "my card was declined",
    "football league fixtures scores tables",
    "Idiopathic pulmonary fibrosis in situ",
    "not fair",
    "@maria_lopez sooo good lol 😂 #buenosdias https://example.com/la-casa",
    "Nadal beats Djokovic in Monte Carlo",
]
FOREIGN = {
    "German": ["Meine Karte wurde abgelehnt", "Wo ist mein Paket?", "Rechnung ist falsch"],
    "Spanish": ["Olvidé mi contraseña", "No llega el pedido", "Cuenta bloqueada"],
    "French": ["Ma carte est refusée", "Mot de passe oublié", "Très bon produit"],
    "Dutch": ["Mijn kaart is geweigerd", "Wachtwoord vergeten", "Waar is mijn pakket?"],
    "Russian": ["Карта не работает", "Где мой заказ?", "Забыл пароль"],
    "Chinese": ["我的iPhone坏了", "忘记密码", "订单还没有到"],
}
GERMAN, SPANISH = ([t for own in REQUESTS.values() for t in own[at : at + 3]] for at in (0, 3))
THINGS = ["card", "parcel", "refund", "invoice", "order", "password", "voucher", "receipt"]
INBOX = [f"Where is my {a}, my {b} or my {c}?" for a, b, c in permutations(THINGS, 3)]


@pytest.mark.parametrize("language", FOREIGN)
def test_other_languages_get_the_multilingual_encoder(language):
    assert default_encoder(FOREIGN[language]) == MULTILINGUAL_ENCODER


def test_terse_english_with_a_stray_text_gets_the_english_encoder():
    assert default_encoder([*ENGLISH, FOREIGN["French"][0]]) == ENGLISH_ENCODER


@pytest.mark.parametrize("others", [GERMAN + SPANISH, GERMAN[:5], GERMAN[:4] + SPANISH[:4]])
def test_a_small_share_in_other_languages_gets_the_multilingual_encoder(others):
    assert default_encoder(INBOX + others) == MULTILINGUAL_ENCODER
    assert is_english(INBOX + others)


def test_a_few_strays_and_copies_of_one_do_not():
    copies = [f"Rechnung {number} ist falsch" for number in range(40)]
    assert default_encoder([*INBOX, *ENGLISH, *SPANISH[:3], *copies]) == ENGLISH_ENCODER


def test_a_corpus_has_the_fillers_of_its_own_languages():
    languages = languages_in(INBOX + GERMAN + SPANISH[:2])
    assert languages == ["en", "de"]
    assert "war" in Fillers.of(languages) and "war" not in Fillers.of(languages_in(INBOX))


@pytest.mark.parametrize(
    ("language", "text", "telling"),
    [
        ("en", "Hi, I can't get the 2 bills for my home, please", ["bills", "home"]),
        ("de", "Ich muss meine Karte außerdem sperren", ["karte", "sperren"]),
        ("es", "¿Por qué no está en mi cuenta el reembolso?", ["cuenta", "reembolso"]),
        ("fr", "J'ai perdu ma carte", ["perdu", "carte"]),
        ("ru", "Где же мой заказ?", ["заказ"]),
        ("zh", "我的订单", ["订", "订单", "单"]),
        ("ja", "注文はまだです", ["注", "注文", "文"]),
    ],
)
def test_fillers_are_told_from_the_words_of_a_subject(language, text, telling):
    assert [word for word in tokenize(text) if word not in Fillers.of([language])] == telling


@pytest.mark.parametrize("sample", [[], ["", "?!", "12345", "👍", "\ud800"]])
def test_no_words_get_the_smaller_encoder(sample):
    assert default_encoder(sample) == ENGLISH_ENCODER

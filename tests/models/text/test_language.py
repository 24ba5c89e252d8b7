import pytest

from textkin_models.text.language import ENGLISH_ENCODER, MULTILINGUAL_ENCODER, default_encoder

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


@pytest.mark.parametrize("language", FOREIGN)
def test_other_languages_get_the_multilingual_encoder(language):
    assert default_encoder(FOREIGN[language]) == MULTILINGUAL_ENCODER


def test_terse_english_with_a_stray_text_gets_the_english_encoder():
    assert default_encoder([*ENGLISH * 3, FOREIGN["French"][0]]) == ENGLISH_ENCODER


def test_a_second_language_at_the_end_of_the_sample_counts():
    assert default_encoder(ENGLISH * 150 + FOREIGN["German"] * 100) == MULTILINGUAL_ENCODER


@pytest.mark.parametrize("sample", [[], ["", "?!", "12345", "👍", "\ud800"]])
def test_no_words_get_the_smaller_encoder(sample):
    assert default_encoder(sample) == ENGLISH_ENCODER

"""A file that is not UTF-8 is read without being told its encoding."""

import gzip

import pytest

from textkin.files.table import open_table
from textkin_schema.errors import InputError
from textkin_schema.rows import ReadOptions


@pytest.mark.parametrize(
    ("encoding", "texts"),
    [
        ("gb18030", ["我的银行卡被拒绝了", "请帮我重置密码", "退款还没有到账，怎么办"]),
        ("cp932", ["カードが拒否されました", "パスワードを再設定してください", "返金がまだです"]),
        ("cp1251", ["Моя карта была отклонена", "Помогите сбросить пароль", "Где мои деньги"]),
        ("cp1250", ["Moja karta została odrzucona", "Proszę zresetować hasło", "Błąd płatności"]),
        ("cp1250", ["Moje karta byla odmítnuta", "Prosím o změnu hesla", "Kde jsou mé peníze"]),
        ("cp1254", ["Kartım reddedildi", "Şifremi sıfırlayın lütfen"]),
        ("cp949", ["카드가 거절되었습니다", "비밀번호를 재설정해 주세요"]),
        ("cp1252", ["Größe ändern…", "“Ça a été créé”", "não há ação — 5 €"]),
    ],
)
def test_legacy_encodings_are_detected_and_announced(encoding, texts, read, caplog):
    content = "text,label\n" + "".join(f"{text},a\n" for text in texts)
    assert [row.text for row in read(content.encode(encoding))] == texts
    assert encoding in caplog.text


def test_windows_1252_whose_first_odd_byte_comes_late(read):
    rows = read(b"text\n" + b"plain words\n" * 50_000 + b"wait\x85 what\n")
    assert (len(rows), rows[-1].text) == (50_001, "wait… what")


def test_a_stray_byte_does_not_garble_the_rest_of_utf8(read):
    rows = read("text\nnaïve\n".encode() + b"caf\xe9\n")
    assert [row.text for row in rows] == ["naïve", "café"]


@pytest.mark.parametrize("word", ["£5", "très", "naïve", "½", "€5", "it’s", "año", "a\x00é"])
@pytest.mark.parametrize("rows", [1, 40])
def test_english_with_one_kind_of_odd_character_is_windows_1252(word, rows, read):
    texts = [f"order {n} says {word} on the receipt" for n in range(rows)]
    content = "text\n" + "\n".join(texts)
    assert [row.text for row in read(content.encode("cp1252"))] == texts


def test_a_packed_file_in_a_code_page_is_held_to_the_limit(save):
    path = save(gzip.compress(b"text\n" + "un café\n".encode("cp1252") * 200_000))
    with (
        pytest.raises(InputError, match="unpacks to more than 1,000,000"),
        open_table(path, ReadOptions(), most_bytes=1_000_000),
    ):
        pass

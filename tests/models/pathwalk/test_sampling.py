from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.models.pathwalk.walks import enumerate_simplices, fetch_from, random_corpus
from textkin_models.pathwalk.digraph import choose_units, walk_tokens
from textkin_models.pathwalk.paths import Paths
from textkin_models.pathwalk.sampling import Sampler
from textkin_schema.errors import InputError

ALL = (1, 2, 3, 4)


def drawn(sampler, texts, most, salt=0):
    """For each text, its (end, simplex, word) triples."""
    paths = Paths.of(texts)
    found, by_text = sampler.sample(paths, most, salt), [[] for _ in texts]
    for end, simplex, word in zip(found.ends, found.simplices, found.words, strict=True):
        by_text[paths.text_of[end]].append((paths.place[end], simplex, word))
    return by_text


@settings(max_examples=40)
@given(st.integers(0, 999), st.integers(0, 30), st.sets(st.sampled_from(ALL)))
def test_each_word_gets_k_different_simplices_or_all_that_it_has(seed, most, simplices):
    corpus, texts = random_corpus(seed, 80), random_corpus(seed + 1, 3, longest=30)
    sampler = Sampler(fetch_from(corpus), sorted(simplices))
    for text, found in zip(texts, drawn(sampler, texts, most), strict=True):
        possible = enumerate_simplices(corpus, text, simplices)
        assert len(set(found)) == len(found) and set(found) <= possible
        available = Counter(end for end, _, _ in possible)
        assert +Counter({e: min(n, most) for e, n in available.items()}) == Counter(
            end for end, _, _ in found
        )
        assert drawn(Sampler(fetch_from(corpus), sorted(simplices)), [text], most) == [found]


def test_every_candidate_is_as_likely_as_another():
    corpus = [[0, k, 1] for k in range(2, 14)]
    sampler = Sampler(fetch_from(corpus), (1, 2))
    draws = Counter(x for salt in range(600) for x in drawn(sampler, [[0, 1]], 6, salt)[0])
    assert len(draws) == 24
    assert all(110 < count < 190 for count in draws.values())


def test_a_pair_is_asked_for_once_and_again_only_after_it_is_forgotten():
    corpus, asked = random_corpus(0), []
    sampler = Sampler(fetch_from(corpus, asked), ALL)
    first = drawn(sampler, corpus[:20], 3)
    sampler.prefetch(Paths.of(corpus), lot_size=7)
    sampler.trim()
    drawn(sampler, corpus, 3, salt=1)
    assert len(asked) == len(set(asked)) == len(sampler.pairs(Paths.of(corpus))[0])
    sampler.trim(most_bytes=10)
    assert drawn(sampler, corpus[:20], 3) == first
    assert len(asked) > len(set(asked))
    with pytest.raises(InputError, match="fewer simplices"):
        sampler.prefetch(Paths.of(corpus), most_bytes=100)


@pytest.mark.parametrize(
    ("text", "units", "tokens"),
    [
        ("Don’t PAY $5, ok?! 👍🏽", "words", "don't pay $ 5 , ok ? ! 👍🏽"),
        ("iPhone很好用。", "words", "iphone 很 好 用 。"),
        ("ＮＢＡ 总决赛，4比2", "characters", "n b a 总 决 赛 , 4 比 2"),
        ("<unknown>", "words", "< unknown >"),
    ],
)
def test_tokens_keep_order_and_punctuation(text, units, tokens):
    assert walk_tokens(text, units) == tokens.split()


def test_the_corpus_chooses_its_units():
    assert choose_units(["NBA总决赛今天开始", "股市大涨"]) == "characters"
    assert choose_units(["the word 茶 means tea", "где мой заказ"]) == "words"
    assert choose_units(["123", ""]) == "words"

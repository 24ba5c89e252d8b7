from itertools import pairwise

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st

from textkin_models.fast.lookup import Spans, Table, grams_in, tokens_of
from textkin_models.fast.student import grams_of
from textkin_models.text.tokens import tokenize

texts = st.lists(st.text() | st.text("aB1 '\n-é我") | st.text("ab", min_size=60), max_size=5)
words = st.lists(st.text("abé我🙂", min_size=1, max_size=20), max_size=30, unique=True)


def strings(spans):
    return [piece.decode() for piece in spans.take(np.arange(len(spans.starts)))]


@given(texts)
@example(["#\u20e3 " + "é" * 70, "", "a " + "X" * 65])
def test_a_batch_has_the_tokens_of_its_texts(batch):
    tokens, starts = tokens_of(batch)
    found = strings(tokens)
    assert [found[a:b] for a, b in pairwise(starts)] == [*map(tokenize, batch)]


@given(words)
def test_a_batch_has_the_grams_of_its_words(batch):
    grams, owners = grams_in([word.encode() for word in batch], (3, 4, 5))
    expected = [(gram, row) for row, word in enumerate(batch) for gram in grams_of(word)]
    assert list(zip(strings(grams), owners.tolist(), strict=True)) == expected


@given(words, words)
def test_a_table_finds_its_own_strings_and_no_others(known, others):
    asked = known + others + [word + "a" for word in known]
    rows = Table(known).rows(Spans.joining([word.encode() for word in asked]).hashes())
    assert rows.tolist() == [known.index(word) if word in known else -1 for word in asked]

"""Apostrophes enclose the cells of some files, and belong to the texts of most."""

import csv
import io

import pytest

TEXTS = ["It came late", "It is wrong; send another, please", "I don't want it", "two\nlines"]


def spelled(texts, **dialect):
    content = io.StringIO()
    csv.writer(content, **dialect).writerows([["label", "text"], *(["a", t] for t in texts)])
    return content.getvalue()


@pytest.mark.parametrize("quoting", [csv.QUOTE_MINIMAL, csv.QUOTE_ALL])
@pytest.mark.parametrize("delimiter", ",;\t")
@pytest.mark.parametrize("before", [0, 300])
def test_apostrophes_enclose_cells(quoting, delimiter, before, save, read, answered):
    texts = ["plain words"] * before + TEXTS
    source = save(spelled(texts, quotechar="'", quoting=quoting, delimiter=delimiter))
    for path in (source, answered(source)):
        assert [(row.text, row.fault) for row in read(path)] == [(text, None) for text in texts]


def test_a_backslash_escapes_an_apostrophe(read):
    content = "text,label\n'I don\\'t know, really',a\n'Late, again',b\n"
    assert [row.text for row in read(content)] == ["I don't know, really", "Late, again"]


@pytest.mark.parametrize(
    "texts",
    [
        ["'tis late", "it is the dogs'", "plain"],
        ["'Dune'", "plain", "plain too"],
        ["'Hi, there'", "he said,'no, thanks',and left", "['a','b']"],
        ["'90s hits", "'quoted'", "a, b", "c, d"],
    ],
)
def test_ordinary_files_keep_their_apostrophes(texts, read):
    assert [row.text for row in read(spelled(texts))] == texts

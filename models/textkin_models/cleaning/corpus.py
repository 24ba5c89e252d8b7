"""Learns a corpus's cleaning, and gives the corpus as a model reads it."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np

from textkin_models.cleaning.cleaner import Cleaner, is_long, is_plain, joined, sentences_of
from textkin_models.cleaning.focusing import Encode, learn_focus
from textkin_models.cleaning.recurring import recurring_wrapping
from textkin_schema.arrays import Ints
from textkin_schema.cleaning import Cleaning, Wrapping
from textkin_schema.corpus import Corpus
from textkin_schema.examples import Text
from textkin_schema.keys import normalise, uid
from textkin_schema.progress import report_progress

_TEXTS_LEARNT_FROM, _LABELLED_TEXTS = 5000, 300
# Short texts of one line have little to teach, and should cost next to nothing.
_PLAIN_TEXTS = 500
# A corpus of long texts is learnt from fewer of them.
_PIECES_LEARNT_FROM = 100_000


def cleaned(corpus: Corpus, clean: bool, encode: Encode | None = None) -> Corpus:
    """Take a corpus of bodies as they came. Texts with the same message become copies.

    `encode` is called only where words cannot tell which sentences of the long texts matter.
    """
    cleaning, digests, changed = None, corpus.digests.copy(), dict[int, str]()
    if clean:
        report_progress("Finding the messages")
        cleaner, counts = Cleaner(cleaning := _learn(corpus, encode)), Counter[Wrapping]()
        texts = zip(corpus.uids.tolist(), corpus.bodies(corpus.uids), strict=True)
        for row, (text, body) in enumerate(texts):
            kinds: set[Wrapping] = set()
            if (read := cleaner.read_noting(body, kinds)) != body and read != normalise(body):
                changed[text], digests[row] = read, uid(read)
                counts.update(kinds)
        cleaning = cleaning.model_copy(update={"set_aside": dict(sorted(counts.items()))})

    def read_texts(uids: Ints | Sequence[int]) -> Iterator[Text]:
        for text, (body, attributes) in zip(uids, corpus.read(uids), strict=True):
            yield Text(changed[text] if text in changed else normalise(body), attributes)

    return replace(corpus, digests=digests, read=read_texts, cleaning=cleaning, given=corpus)


def cleaned_again(raw: Corpus, corpus: Corpus, encode: Encode) -> Corpus:
    """Let the encoder, which was chosen by the cleaned texts' language, have its say."""
    undecided = corpus.cleaning and corpus.cleaning.focus is None
    return cleaned(raw, True, encode) if undecided else corpus


def _learn(corpus: Corpus, encode: Encode | None) -> Cleaning:
    bodies, messages, size = [], [], 0
    cleaner = Cleaner(Cleaning())
    for number, body in enumerate(corpus.bodies(corpus.sample(_TEXTS_LEARNT_FROM))):
        if number < _PLAIN_TEXTS or not is_plain(body):
            bodies.append(body)
            messages.append(cleaner.message(body, set()))
            if (size := size + len(messages[-1])) > _PIECES_LEARNT_FROM:
                break
    if recurring := tuple(sorted(recurring_wrapping(messages))):
        cleaner = Cleaner(Cleaning(recurring=recurring))
        messages = [cleaner.message(body, set()) for body in bodies]
    long = [sentences_of(pieces) for pieces in messages if is_long(joined(pieces))]
    short = [text for text in map(joined, messages) if not is_long(text)]

    def labelled() -> Iterator[tuple[list[str], list[str]]]:
        by_digest = corpus.uids[np.argsort(corpus.digests, kind="stable")].tolist()
        uids = [text for text in by_digest if text in corpus.labels][:_LABELLED_TEXTS]
        for text, body in zip(uids, corpus.bodies(uids), strict=True):
            yield sentences_of(cleaner.message(body, set())), corpus.labels[text]

    return Cleaning(recurring=recurring, focus=learn_focus(long, short, labelled(), encode))

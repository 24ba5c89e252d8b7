"""Learns from a corpus which recurring lines are wrapping, in any language and with no labels.

A line is wrapping if many texts have it beside a message of their own, and it says nothing about
that message. A request that many people send fails the first test, and a subject the second.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from itertools import chain, groupby

import numpy as np
from scipy.sparse import csr_array

from textkin_models.cleaning.pieces import FEWEST_WORDS, Piece, signature_start
from textkin_models.normalisation import unit_rows
from textkin_models.text.language import language_identifier
from textkin_models.text.vocabulary import Vocabulary

_FEWEST_TEXTS = 4
# Sentences recur by chance far more often than lines do.
_SHARE_WITH_A_SENTENCE, _SHARE_WITH_ANY = 0.03, 0.3
_SHARE_BESIDE_A_MESSAGE = 0.8
_RARER = 0.75
_SIGNIFICANT = 3.0
#: A longer line drowns more of a message, so it must say more about it to stay.
_EFFECT_PER_WORD = 0.03
_WORDS_COMPARED, _TEXTS_FOR_CHANCE = 2000, 500


def recurring_wrapping(messages: Iterable[Sequence[Piece]]) -> set[int]:
    """Return the keys of the pieces to set aside."""
    texts = list({tuple(piece.key for piece in one): one for one in messages}.values())
    counts = Counter(key for one in texts for key in {piece.key for piece in one})
    if not (common := _common(texts, counts)):
        return set()
    rows: dict[int, list[int]] = defaultdict(list)
    for row, one in enumerate(texts):
        for key in common.intersection(piece.key for piece in one):
            rows[key].append(row)
    # An unknown sender's name and title are no message.
    bodies = [one[: signature_start(one, [p.key in common for p in one], 1)] for one in texts]
    bodies = [[piece for piece in one if not piece.trails] for one in bodies]
    said = [{piece.key for piece in one if len(piece.words) >= FEWEST_WORDS} for one in bodies]

    rarest = np.array([min((counts[key] for key in keys), default=np.inf) for keys in said])
    suspects = {key for key in common if np.mean(rarest[rows[key]] <= _RARER * counts[key]) > 0.25}
    if not (found := _beside_messages(suspects, said, rows)):
        return set()
    own = [[piece for piece in one if piece.key not in found] for one in bodies]
    sizes = {piece.key: len(piece.words) for piece in chain(*texts) if piece.key in found}
    return {
        key
        for key, (z, effect) in zip(found, _likeness(own, [rows[k] for k in found]), strict=True)
        if z < _SIGNIFICANT or effect < _EFFECT_PER_WORD * sizes[key]
    }


def _beside_messages(
    suspects: set[int], said: Sequence[set[int]], rows: Mapping[int, list[int]]
) -> set[int]:
    """Take the suspects that most often stand alone for messages, until all others have one."""
    while suspects:
        has_message = np.array([bool(keys - suspects) for keys in said])
        shares = {key: has_message[rows[key]].mean() for key in suspects}
        if (lowest := min(shares.values())) >= _SHARE_BESIDE_A_MESSAGE:
            break
        enough = min(lowest + 0.1, _SHARE_BESIDE_A_MESSAGE)
        suspects = {key for key, share in shares.items() if share >= enough}
    return suspects


def _common(texts: Sequence[Sequence[Piece]], counts: Counter[int]) -> set[int]:
    """Return the pieces that recur as lines, or that very many texts have within their lines."""
    as_lines: Counter[int] = Counter()
    for one in texts:
        lines = ({p.key for p in line} for at, line in groupby(one, lambda p: p.line) if at != -1)
        whole = (keys for keys in lines if min(map(counts.__getitem__, keys)) >= _FEWEST_TEXTS)
        as_lines.update(set(chain(*whole)))
    fewest = max(2 * _FEWEST_TEXTS, _SHARE_WITH_A_SENTENCE * len(texts))
    within = {key for key, count in counts.items() if count >= fewest}
    if sum(any(p.key in within for p in one) for one in texts) < _SHARE_WITH_ANY * len(texts):
        within = set()
    return within | {key for key, count in as_lines.items() if count >= _FEWEST_TEXTS}


def _likeness(
    messages: Sequence[Sequence[Piece]], groups: Sequence[list[int]]
) -> list[tuple[float, float]]:
    """Say how much more alike each group's messages are than chance: a z-score, and its effect."""
    words = [[word for piece in one for word in piece.words] for one in messages]
    # A message that was sent many times is one witness.
    last = {tuple(one): row for row, one in enumerate(words)}
    words, place = list(map(list, last)), {row: at for at, row in enumerate(last.values())}
    vocabulary = Vocabulary.fit(words, 2)
    weights = csr_array(vocabulary.weights(vocabulary.counts(words)))
    commonest = np.argsort(-(weights > 0).sum(axis=0), kind="stable")[:_WORDS_COMPARED]
    vectors = csr_array(unit_rows(weights))[:, commonest].toarray()
    # A German greeting foretells German words, but not what they are about.
    languages = np.array([language_identifier().classify(" ".join(one[:50]))[0] for one in words])
    for language in np.unique(languages):
        vectors[languages == language] -= vectors[languages == language].mean(axis=0)
    some = vectors[:_TEXTS_FOR_CHANCE]
    spread = max(float(np.triu(some @ some.T, 1).std()) * 2**0.5, 1e-6)
    found = []
    for rows in groups:
        own = vectors[[place[row] for row in rows if row in place]]
        pairs = max(len(own) * (len(own) - 1) / 2, 1)
        effect = float(np.square(own.sum(axis=0)).sum() - np.square(own).sum()) / 2 / pairs / spread
        found.append((effect * pairs**0.5, effect))
    return found

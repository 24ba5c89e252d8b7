"""Explains a PathWalk's answer by each word's effect, and the neighbours it attended to most."""

from itertools import pairwise

import numpy as np

from textkin_models.learner import EffectsOf, Reasons
from textkin_models.pathwalk.digraph import Digraph, walk_tokens
from textkin_models.pathwalk.paths import UNKNOWN, Paths
from textkin_models.pathwalk.sampling import Neighbours
from textkin_models.pathwalk.scoring import WalkScorer
from textkin_schema.arrays import Ints
from textkin_schema.examples import Text
from textkin_schema.records.explanation import Evidence

_NEIGHBOURS_SHOWN = 8


def walk_reasons(graph: Digraph, scorer: WalkScorer, text: Text, effects_of: EffectsOf) -> Reasons:
    """Return the evidence for a text's answer. Here `effects_of` takes logits."""
    path, _ = graph.paths([text.body])
    length, drawn = len(path.words), scorer.neighbours(path)
    attention = scorer.attention(path, drawn)
    # Attention is set against an even share, or a word's only neighbour would always come first.
    lift = attention * np.bincount(drawn.ends, minlength=length)[drawn.ends]
    shown = np.argsort(-lift, kind="stable")[:_NEIGHBOURS_SHOWN]
    effects = effects_of(scorer.logits_with(*_variants(path.words, drawn, shown)))

    tokens = walk_tokens(text.body, graph.units)[:length]
    words, uids = path.words.tolist(), graph.tokens.uids
    found = [
        Evidence(
            kind="word", name=token, effect=effects[at], node=str(uids[words[at]]), position=at
        )
        for at, token in enumerate(tokens)
    ]
    pairs = list(pairwise(words))
    for row, effect in zip(shown, effects[length:], strict=True):
        word, end, simplex = int(drawn.words[row]), int(drawn.ends[row]), int(drawn.simplices[row])
        found.append(
            Evidence(
                kind="neighbor",
                name=graph.tokens.words[word],
                effect=effect,
                attention=attention[row],
                node=str(uids[word]),
                position=end,
                simplex=simplex,
            )
        )
        pairs += [(words[end - simplex + 1], word)] if simplex > 1 else []
        pairs.append((word, words[end]))
    query = graph.path_query((uids[a], uids[b]) for a, b in pairs)
    return Reasons(sorted(found, key=lambda one: -one.effect), query, tokens=tokens)


def _variants(words: Ints, drawn: Neighbours, shown: Ints) -> tuple[Paths, Neighbours]:
    """Return the text, a copy without each word and its detours, and one without each neighbour."""
    length, count = len(words), 1 + len(words) + len(shown)
    copies, kept = np.tile(words, (count, 1)), np.ones((count, len(drawn.ends)), bool)
    places = np.arange(length)
    copies[1 + places, places] = UNKNOWN
    starts = drawn.ends - drawn.simplices + 1
    kept[1 + places] = (drawn.ends != places[:, None]) & (starts != places[:, None])
    kept[1 + length + np.arange(len(shown)), shown] = False
    copy, row = np.nonzero(kept)
    neighbours = Neighbours(copy * length + drawn.ends[row], drawn.simplices[row], drawn.words[row])
    return Paths(copies.ravel(), np.full(count, length)), neighbours

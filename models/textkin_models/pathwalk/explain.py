"""Explains a PathWalk's answer by each word's effect, and the neighbours it attended to most."""

from itertools import compress, pairwise

import numpy as np
from scipy.sparse import csr_array

from textkin_models.learner import LABELLED_SHOWN, Inquiry, Reasons
from textkin_models.normalisation import unit_rows
from textkin_models.pathwalk.digraph import Digraph, walk_tokens
from textkin_models.pathwalk.paths import UNKNOWN, Paths
from textkin_models.pathwalk.sampling import Neighbours
from textkin_models.pathwalk.scoring import WalkScorer
from textkin_models.text.tokens import tokenize
from textkin_models.text.vocabulary import Vocabulary
from textkin_schema.arrays import Ints, Labelled
from textkin_schema.keys import normalise
from textkin_schema.records.explanation import Evidence, LabelledText

_NEIGHBOURS_SHOWN = 8
# Each of a class's labelled texts must be read to be compared.
_MOST_COMPARED = 1000


def walk_reasons(graph: Digraph, scorer: WalkScorer, inquiry: Inquiry) -> Reasons:
    """Return the evidence for a text's answer. Here the inquiry's `effects_of` takes logits."""
    text = inquiry.text
    path, _ = graph.paths([text.body])
    length, drawn = len(path.words), scorer.neighbours(path)
    attention = scorer.attention(path, drawn)
    # Attention is set against an even share, or a word's only neighbour would always come first.
    lift = attention * np.bincount(drawn.ends, minlength=length)[drawn.ends]
    shown = np.argsort(-lift, kind="stable")[:_NEIGHBOURS_SHOWN]
    effects = inquiry.effects_of(scorer.logits_with(*_variants(path, drawn, shown)))

    tokens = walk_tokens(text.body, graph.units)[:length]
    # A token that was not taken out of the text, such as a comma, is only made unknown.
    effects[:length] = list(map(inquiry.word_effects.get, tokens, effects.tolist()))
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


def alike_labelled(graph: Digraph, labelled: Labelled, inquiry: Inquiry) -> list[LabelledText]:
    """Return the label's texts that are nearest by TF-IDF. `labelled.nodes` are their uids."""
    own = labelled.take(np.flatnonzero(labelled.classes[:, inquiry.label])[:_MOST_COMPARED])
    described = graph.describe(own.nodes.tolist())
    others = [
        (one, classes)
        for uid, classes in zip(own.nodes.tolist(), own.classes, strict=True)
        if (one := described.get(uid)) and normalise(one.name) != inquiry.text.body
    ]
    tokens = [tokenize(inquiry.text.body), *(tokenize(one.name) for one, _ in others)]
    vocabulary = Vocabulary.fit(tokens, min_texts=1)
    vectors = unit_rows(vocabulary.weights(vocabulary.counts(tokens)))
    cosines = csr_array(vectors @ vectors[[0]].T).toarray()[1:, 0]
    found = [
        LabelledText(
            id=one.id or "",
            text=one.name,
            labels=list(compress(inquiry.names, classes)),
            similarity=cosine,
        )
        for (one, classes), cosine in zip(others, cosines, strict=True)
        if cosine > 0
    ]
    return sorted(found, key=lambda one: -one.similarity)[:LABELLED_SHOWN]


def _variants(path: Paths, drawn: Neighbours, shown: Ints) -> tuple[Paths, Neighbours]:
    """Return the text, a copy without each word and its detours, and one without each neighbour."""
    length, count = len(path.words), 1 + len(path.words) + len(shown)
    copies, kept = path.take(np.zeros(count, np.int64)), np.ones((count, len(drawn.ends)), bool)
    places = np.arange(length)
    hidden = (1 + places) * length + places
    copies.words[hidden] = UNKNOWN
    if copies.spellings is not None:
        copies.spellings[hidden] = ""
    starts = drawn.ends - drawn.simplices + 1
    kept[1 + places] = (drawn.ends != places[:, None]) & (starts != places[:, None])
    kept[1 + length + np.arange(len(shown)), shown] = False
    copy, row = np.nonzero(kept)
    neighbours = Neighbours(copy * length + drawn.ends[row], drawn.simplices[row], drawn.words[row])
    return copies, neighbours

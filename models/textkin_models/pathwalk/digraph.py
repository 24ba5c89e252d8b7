"""Splits texts into tokens, where order and punctuation count, and builds their word digraph."""

import sys
import unicodedata
from abc import ABC, abstractmethod
from array import array
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Literal, cast

import numpy as np
import regex
from numpy.typing import NDArray
from scipy.sparse import csr_array

from textkin_models.pathwalk.paths import UNKNOWN, Paths, pair_words
from textkin_models.pathwalk.sampling import Sampler
from textkin_models.text.tokens import has_content, tokenize
from textkin_schema.arrays import Ints, Tokens, slices
from textkin_schema.corpus import Corpus
from textkin_schema.keys import uid
from textkin_schema.options.pathwalk import DigraphOptions, WalkNetworkOptions
from textkin_schema.progress import report_progress
from textkin_schema.records.explanation import Described
from textkin_schema.records.reports import GraphInfo

#: The word of token 0, which stands for all rare ones. No text has it: `<` is a token by itself.
UNKNOWN_WORD = "<unknown>"
#: The number of texts by which a corpus's units and language are judged.
SAMPLE = 1000
_MOST_WORDS = 200_000
_PAIRS_AT_ONCE = 1000

Units = Literal["words", "characters"]

_UNSPACED = r"[[\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}ー]&&\p{L}]"
_PUNCTUATION = r"[[\p{P}\p{Sc}\p{Sm}]--['’]]"
_STANDS_ALONE = regex.compile(rf"({_UNSPACED}\p{{M}}*|{_PUNCTUATION})", regex.V1)
_UNSPACED_LETTER, _LETTER = regex.compile(_UNSPACED, regex.V1), regex.compile(r"\p{L}")
_CHARACTER = regex.compile(r"\X")
# One Han character says as much as several letters, so it need not be in the majority.
_UNSPACED_SHARE = 1 / 3
_CHARACTERS_LOOKED_AT = 200


class Digraph(ABC):
    """A vocabulary, and a sampler of simplices. A subclass says where the edges are."""

    def __init__(self, info: GraphInfo, tokens: Tokens, sampler: Sampler, max_length: int) -> None:
        self.info, self.tokens, self.sampler = info, tokens, sampler
        self.units, self._max_length = units_of(info), max_length

    @property
    @abstractmethod
    def lengths(self) -> Ints:
        """The lengths of the graph's texts, in tokens."""

    @abstractmethod
    def common_edges(self, least: int) -> tuple[Ints, Ints]:
        """Return the tails and the heads of the edges that occur at least this often."""

    @abstractmethod
    def describe(self, uids: Sequence[int]) -> dict[int, Described]:
        """Return those of these texts that have not been deleted."""

    @property
    def are_words(self) -> NDArray[np.bool_]:
        """Mark the tokens that are words, and not punctuation or the unknown word."""
        words, marks = self.tokens.words, np.zeros(len(self.tokens.uids), bool)
        marks[list(words)] = [has_content(word) for word in words.values()]
        marks[UNKNOWN] = False
        return marks

    def path_query(self, pairs: Iterable[tuple[int, int]]) -> str | None:
        """Return the Cypher that shows the edges between these uids, if they are in Neo4j."""
        return None

    def paths(self, bodies: Iterable[str]) -> tuple[Paths, Ints]:
        """Return the texts as far as the network reads them, and their whole lengths."""
        paths, spellings, lengths = [], list[str](), []
        for body in bodies:
            tokens = walk_tokens(body, self.units)
            read = tokens[: self._max_length] or [""]
            paths.append(self.tokens.path(read))
            spellings += map(sys.intern, read)
            lengths.append(len(tokens))
        spelt = replace(Paths.of(paths), spellings=np.array(spellings, object))
        return spelt, np.array(lengths, np.int64)


def units_of(graph: GraphInfo) -> Units:
    return cast(Units, cast(DigraphOptions, graph.options).units)


def token_lists(corpus: Corpus, uids: Ints, units: Units) -> Iterator[list[str]]:
    for done, body in enumerate(corpus.bodies(uids)):
        if done % 1000 == 0:
            report_progress("Reading words", done, len(uids))
        yield walk_tokens(body, units)


@dataclass(frozen=True)
class DigraphParts:
    """All that a build makes. A worker writes these into Neo4j, and `MemoryDigraph` keeps them."""

    info: GraphInfo
    tokens: Tokens
    #: These count each token, and each ordered pair of tokens: [tokens], [tokens, tokens].
    token_counts: Ints
    edge_counts: csr_array
    lengths: Ints


def build_digraph(corpus: Corpus, options: DigraphOptions, name: str) -> DigraphParts:
    """Count the corpus's words and their adjacent pairs. `name` goes into the tokens' uids."""
    units = options.units
    if units == "auto":
        units = choose_units(corpus.bodies(corpus.sample(SAMPLE)))
    # Words get passing numbers as they come, since the corpus is too large to keep as strings.
    passing: dict[str, int] = {}
    sequence, lengths = array("i"), []
    for text in token_lists(corpus, corpus.uids, units):
        sequence.extend(passing.setdefault(token, len(passing)) for token in text)
        lengths.append(len(text))
    counts = dict(zip(passing, np.bincount(sequence).tolist(), strict=True))
    common = (word for word, count in counts.items() if count >= options.min_count)
    kept = sorted(common, key=lambda word: (-counts[word], word))[:_MOST_WORDS]
    size, numbers = 1 + len(kept), np.full(len(passing), UNKNOWN, np.int32)
    numbers[[passing[word] for word in kept]] = np.arange(1, size)
    paths = Paths(numbers[np.asarray(sequence)], np.array(lengths, np.int64))

    keys, edge_counts = np.unique(paths.edges(), return_counts=True)
    uids = np.array([uid(name, "Token", number) for number in range(size)], np.int64)
    info = GraphInfo(
        id=name,
        family="pathwalk",
        options=options.model_copy(update={"units": units}),
        encoder=None,
        nodes={"Text": len(corpus.uids), "Token": size},
        edges={"NEXT": len(keys)},
        widths={},
        cut_short=0,
    )
    tokens = Tokens(dict(enumerate([UNKNOWN_WORD, *kept])), uids)
    edges = csr_array((edge_counts, pair_words(keys)), (size, size))
    return DigraphParts(
        info, tokens, np.bincount(paths.words, minlength=size), edges, paths.lengths
    )


class MemoryDigraph(Digraph):
    """A digraph whose edges are all in arrays."""

    def __init__(self, parts: DigraphParts, options: WalkNetworkOptions, corpus: Corpus) -> None:
        sampler = sampler_of(parts.edge_counts.astype(bool), options)
        super().__init__(parts.info, parts.tokens, sampler, options.max_length)
        self._parts, self._corpus = parts, corpus

    @property
    def lengths(self) -> Ints:
        return self._parts.lengths

    def common_edges(self, least: int) -> tuple[Ints, Ints]:
        tails, heads = (self._parts.edge_counts >= least).nonzero()
        return tails, heads

    def describe(self, uids: Sequence[int]) -> dict[int, Described]:
        bodies, labels = zip(uids, self._corpus.bodies(uids), strict=True), self._corpus.labels
        return {text: Described(body, str(text), labels.get(text, [])) for text, body in bodies}


def sampler_of(outgoing: csr_array, options: WalkNetworkOptions) -> Sampler:
    """Return a sampler that finds simplices among these edges: [tokens, tokens]."""
    return Sampler(partial(_between, outgoing, outgoing.T.tocsr()), options.patterns)


def _between(
    outgoing: csr_array, incoming: csr_array, starts: Ints, ends: Ints
) -> tuple[Ints, Ints]:
    """Find each pair's neighbours, as a `Fetch` does."""
    counts, words = [], []
    for batch in slices(len(ends), _PAIRS_AT_ONCE):
        tails, into = starts[batch], incoming[ends[batch]]
        # A 1-simplex has no start, so every word that leads to its end is a neighbour.
        found = into.multiply(outgoing[np.maximum(tails, 0)]) + into.multiply((tails < 0)[:, None])
        found = csr_array(found).sorted_indices()
        counts.append(np.diff(found.indptr))
        words.append(found.indices)
    return np.concatenate(counts), np.concatenate(words)


def choose_units(texts: Iterable[str]) -> Units:
    """Choose characters for a corpus that is mostly written without spaces, and else words."""
    letters = unspaced = 0
    for text in texts:
        letters += len(_LETTER.findall(text[:_CHARACTERS_LOOKED_AT]))
        unspaced += len(_UNSPACED_LETTER.findall(text[:_CHARACTERS_LOOKED_AT]))
    return "characters" if unspaced > _UNSPACED_SHARE * letters else "words"


def walk_tokens(text: str, units: Units) -> list[str]:
    """Return the case-folded tokens in order. A script with no spaces always gives characters."""
    tokens = []
    for number, piece in enumerate(_STANDS_ALONE.split(unicodedata.normalize("NFC", text))):
        if number % 2:
            tokens.append(unicodedata.normalize("NFKC", piece))
        elif units == "words":
            tokens += tokenize(piece)
        elif piece:
            tokens += _CHARACTER.findall(" ".join(tokenize(piece)))
    return [token for token in tokens if token != " "]

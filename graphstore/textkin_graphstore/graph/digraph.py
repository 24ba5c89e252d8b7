"""The word digraph: Token nodes, and a NEXT edge for each pair of words that are ever adjacent."""

from collections import Counter
from collections.abc import Mapping
from itertools import pairwise

import numpy as np
from neo4j import ManagedTransaction
from scipy.sparse import csr_array

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import PAGE
from textkin_graphstore.graph.graphs import graph_uid
from textkin_schema.arrays import Ints, Tokens
from textkin_schema.errors import TextkinError
from textkin_schema.keys import uid
from textkin_schema.progress import report_progress

EDGES_PER_WRITE = 30_000
_TEXTS_PER_ERASURE = 500

_CREATE_TOKENS = """
UNWIND $rows AS row
MERGE (t:Textkin {uid: row[0]})
SET t:Token, t.graph = $graph, t.number = row[1], t.word = row[2], t.count = row[3]
"""
# A token's edges are written together, so the check makes a repeat harmless. A MERGE of each edge
# would scan a hub every time.
_CREATE_EDGES = """
UNWIND $rows AS row
MATCH (a:Textkin {uid: row[0]})
WHERE NOT EXISTS { (a)-[:NEXT]->() }
UNWIND range(0, size(row[1]) - 1) AS i
MATCH (b:Textkin {uid: row[1][i]})
CREATE (a)-[:NEXT {count: row[2][i]}]->(b)
"""
_TOKENS = """
MATCH (t:Textkin {graph: $graph}) WHERE t:Token
RETURN collect(t.number), collect(t.uid), collect(t.word)
"""
_COMMON_EDGES = """
UNWIND $uids AS uid
MATCH (a:Textkin {uid: uid})-[r:NEXT]->(b) WHERE r.count >= $least
RETURN collect(a.number), collect(b.number)
"""
# The first SET locks the graph, so that erasures take turns.
_CLAIM_ERASURES = """
MATCH (g:Textkin {uid: $uid})
SET g.id = g.id
WITH g
UNWIND $marks AS mark
WITH g, mark WHERE NOT EXISTS { MATCH (:Textkin {uid: mark}) }
CREATE (:Erasure:Textkin {uid: mark, graph: g.id})
RETURN mark
"""
_LOWER_EDGES = """
UNWIND $rows AS row
MATCH (a:Textkin {uid: row[0]}), (b:Textkin {uid: row[1]})
MATCH (a)-[r:NEXT]->(b)
SET r.count = r.count - row[2]
WITH r WHERE r.count <= 0
DELETE r
"""
_LOWER_TOKENS = """
UNWIND $rows AS row
MATCH (t:Textkin {uid: row[0]})
SET t.count = t.count - row[1]
WITH t WHERE t.count <= 0 AND t.number > 0
DETACH DELETE t
"""


def read_tokens(store: Store, graph: str) -> Tokens:
    numbers, uids, words = store.read(_TOKENS, graph=graph)[0]
    if not numbers:
        raise TextkinError("The model's graph is no longer in the store. Train again.")
    by_number = np.zeros(max(numbers) + 1, np.int64)
    by_number[numbers] = uids
    return Tokens(dict(sorted(zip(numbers, words, strict=True))), by_number)


def write_tokens(store: Store, graph: str, tokens: Tokens, counts: Ints) -> None:
    """Create the Token nodes. `counts` has each one's occurrences, by its number."""
    rows = [(int(tokens.uids[n]), n, word, int(counts[n])) for n, word in tokens.words.items()]
    for start in range(0, len(rows), PAGE):
        store.write(_CREATE_TOKENS, graph=graph, rows=rows[start : start + PAGE])


def write_edges(store: Store, tokens: Tokens, counts: csr_array) -> None:
    """Create the NEXT edges from the [tokens, tokens] matrix of how often each pair is adjacent."""
    rows, written = [], 0
    for tail, (start, end) in enumerate(pairwise(counts.indptr.tolist())):
        if start < end:
            heads = tokens.uids[counts.indices[start:end]].tolist()
            rows.append((int(tokens.uids[tail]), heads, counts.data[start:end].tolist()))
        if rows and (end - written >= EDGES_PER_WRITE or end == counts.nnz):
            store.write(_CREATE_EDGES, rows=rows)
            report_progress("Writing the graph", end, counts.nnz)
            rows, written = [], end


def common_edges(store: Store, tokens: Tokens, least: int) -> tuple[Ints, Ints]:
    """The tails and heads, by number, of the edges that occur at least this often."""
    # Each page takes its share of the commonest words, which hold most of the edges.
    pages = -(-len(tokens.uids) // PAGE)
    found = [
        np.array(store.read(_COMMON_EDGES, uids=uids.tolist(), least=least)[0], np.int64)
        for uids in (tokens.uids[page::pages] for page in range(pages))
    ]
    tails, heads = np.concatenate(found, axis=1)
    return tails, heads


def erase_paths(store: Store, graph: str, tokens: Tokens, paths: Mapping[int, list[int]]) -> None:
    """Uncount texts, given by uid. Each leaves a mark, so that it is never uncounted twice."""
    marked = [(uid(graph, "Erasure", text), path) for text, path in paths.items()]
    for start in range(0, len(marked), _TEXTS_PER_ERASURE):
        _erase(store, graph, tokens, dict(marked[start : start + _TEXTS_PER_ERASURE]))


def _erase(store: Store, graph: str, tokens: Tokens, paths: dict[int, list[int]]) -> None:
    def work(transaction: ManagedTransaction) -> None:
        marks = transaction.run(_CLAIM_ERASURES, uid=graph_uid(graph), marks=list(paths)).value()
        walks = [tokens.uids[paths[mark]].tolist() for mark in marks]
        edges = Counter(edge for walk in walks for edge in pairwise(walk))
        transaction.run(_LOWER_EDGES, rows=[(*edge, n) for edge, n in edges.items()]).consume()
        words = Counter(word for walk in walks for word in walk)
        transaction.run(_LOWER_TOKENS, rows=list(words.items())).consume()

    store.transact(work)

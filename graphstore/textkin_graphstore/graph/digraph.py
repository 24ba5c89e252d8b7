"""The word digraph: Token nodes, NEXT edges between adjacent words, and the simplices in them.

The 2-, 3- and 4-simplex are one pattern, a→k→b, for words a and b that are 1, 2 or 3 places apart
in the text. So an answer belongs to a pair of words, and serves every text that has that pair.
"""

from collections import Counter
from collections.abc import Iterator, Mapping
from itertools import chain, pairwise

import numpy as np
from neo4j import ManagedTransaction
from scipy.sparse import csr_array

from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.texts import PAGE
from textkin_graphstore.graph.graphs import edge_pages, graph_uid
from textkin_schema.arrays import Ints, Tokens, slices
from textkin_schema.errors import TextkinError
from textkin_schema.keys import uid
from textkin_schema.progress import report_progress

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

PAIRS_PER_READ = 5000
_WORDS_PER_READ = 500
_PAIRS_WORTH_A_REPORT = 50_000

_INCOMING = """
UNWIND range(0, size($ends) - 1) AS i
MATCH (b:Textkin {uid: $ends[i]})
RETURN collect(i), collect([(k)-[:NEXT]->(b) | k.number])
"""
# Each pair is walked from the word with fewer edges. The other word is often a hub, so its own
# neighbours are listed once for all its pairs, and the server turns that list into a hash set.
_DETOURS = """
UNWIND range(0, size($ends) - 1) AS i
MATCH (a:Textkin {uid: $starts[i]}), (b:Textkin {uid: $ends[i]})
WITH i, a, b, COUNT { (a)-[:NEXT]->() } <= COUNT { ()-[:NEXT]->(b) } AS forwards
WITH forwards, CASE WHEN forwards THEN b ELSE a END AS larger,
     collect([i, CASE WHEN forwards THEN a ELSE b END]) AS pairs
WITH forwards, pairs, CASE WHEN forwards
     THEN COLLECT { MATCH (k)-[:NEXT]->(larger) RETURN k }
     ELSE COLLECT { MATCH (larger)-[:NEXT]->(k) RETURN k } END AS adjacent
CALL (forwards, pairs, adjacent) {
    UNWIND pairs AS pair
    WITH pair[0] AS i, pair[1] AS smaller
    RETURN i, CASE WHEN forwards
        THEN COLLECT { MATCH (smaller)-[:NEXT]->(k) WHERE k IN adjacent RETURN k.number }
        ELSE COLLECT { MATCH (k)-[:NEXT]->(smaller) WHERE k IN adjacent RETURN k.number }
        END AS found
}
RETURN collect(i), collect(found)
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
    for page in slices(len(rows), PAGE):
        store.write(_CREATE_TOKENS, graph=graph, rows=rows[page])


def write_edges(store: Store, tokens: Tokens, counts: csr_array) -> None:
    """Create the NEXT edges from the [tokens, tokens] matrix of how often each pair is adjacent."""
    for rows, written in edge_pages(tokens.uids, tokens.uids, counts):
        store.write(_CREATE_EDGES, rows=rows)
        report_progress("Writing the graph", written, counts.nnz)


def common_edges(store: Store, tokens: Tokens, least: int) -> tuple[Ints, Ints]:
    """Return the tails and heads, by number, of the edges that occur at least this often."""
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
    for page in slices(len(marked), _TEXTS_PER_ERASURE):
        _erase(store, graph, tokens, dict(marked[page]))


def _erase(store: Store, graph: str, tokens: Tokens, paths: dict[int, list[int]]) -> None:
    def work(transaction: ManagedTransaction) -> None:
        marks = transaction.run(_CLAIM_ERASURES, uid=graph_uid(graph), marks=list(paths)).value()
        walks = [tokens.uids[paths[mark]].tolist() for mark in marks]
        edges = Counter(edge for walk in walks for edge in pairwise(walk))
        transaction.run(_LOWER_EDGES, rows=[(*edge, n) for edge, n in edges.items()]).consume()
        words = Counter(word for walk in walks for word in walk)
        transaction.run(_LOWER_TOKENS, rows=list(words.items())).consume()

    store.transact(work)


def find_neighbours(store: Store, tokens: Tokens, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """Find every k with start→k→end for each pair of tokens. A start below 0 asks for k→end.

    Returns how many each pair has, and all of them, pair after pair and in rising order.
    """
    keys, done = [np.empty(0, np.int64)], 0
    for page, query, parameters in neighbour_queries(tokens, starts, ends):
        if len(starts) > _PAIRS_WORTH_A_REPORT:
            report_progress("Finding neighbours", done, len(starts))
        places, lists = store.read(query, **parameters)[0]
        owners = np.repeat(page[places], np.fromiter(map(len, lists), np.int64))
        keys.append((owners << 32) + np.fromiter(chain.from_iterable(lists), np.int64))
        done += len(page)
    found = np.concatenate(keys)
    del keys
    found.sort()
    return np.bincount(found >> 32, minlength=len(starts)), (found & 0xFFFFFFFF).astype(np.int32)


def neighbour_queries(
    tokens: Tokens, starts: Ints, ends: Ints
) -> Iterator[tuple[Ints, str, dict[str, list[int]]]]:
    """Yield each query that these pairs need, with the pairs that it answers and its parameters."""
    # Common words have low numbers, so this puts the pairs of one hub together.
    order = np.argsort(np.minimum(starts, ends), kind="stable")
    lone, linked = np.split(order, [np.count_nonzero(starts < 0)])
    for first in range(0, len(lone), _WORDS_PER_READ):
        page = lone[first : first + _WORDS_PER_READ]
        yield page, _INCOMING, {"ends": tokens.uids[ends[page]].tolist()}
    for first in range(0, len(linked), PAIRS_PER_READ):
        page = linked[first : first + PAIRS_PER_READ]
        uids = tokens.uids[starts[page]].tolist(), tokens.uids[ends[page]].tolist()
        yield page, _DETOURS, {"starts": uids[0], "ends": uids[1]}

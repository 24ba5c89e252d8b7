"""Finds the words that form simplices with a text's words.

The 2-, 3- and 4-simplex are one pattern, a→k→b, for words a and b that are 1, 2 or 3 places apart
in the text. So an answer belongs to a pair of words, and serves every text that has that pair.
"""

from collections.abc import Iterator
from itertools import chain

import numpy as np

from textkin_graphstore.connection import Store
from textkin_schema.arrays import Ints, Tokens
from textkin_schema.progress import report_progress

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


def find_neighbours(store: Store, tokens: Tokens, starts: Ints, ends: Ints) -> tuple[Ints, Ints]:
    """For each pair of token numbers, every k with start→k→end. A start below 0 asks for k→end.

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
    """Each query that these pairs need, with the pairs that it answers and its parameters."""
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

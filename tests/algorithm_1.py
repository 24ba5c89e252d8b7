"""The HGAT paper's Algorithm 1 in plain Python, one text and one node at a time."""

import numpy as np

from textkin_schema.walk import Walk

PRIME = 2**31 - 1
SAMPLINGS = ["random", "top-k", "weighted"]


def followed(row, seed, sampling, size):
    """Return the places that are drawn from a ranked list of (node, weight)."""
    if sampling == "top-k" or len(row) <= size:
        return range(min(size, len(row)))
    places = set()
    for attempt in range(1, 50 * len(row) + 1):
        roll = seed + attempt
        for _ in range(3):
            roll = (roll * roll + 1234567891) % PRIME
        place, luck = roll % len(row), roll * 48271 % PRIME
        if sampling == "random" or luck * row[0][1] < PRIME * row[place][1]:
            places.add(place)
        if len(places) == size:
            break
    return places


def involved(rows, walk, text):
    """Return the nodes of one text's subgraph. `rows` has each node's ranked list."""
    own = walk.texts == text
    queue = dict(zip(walk.nodes[own].tolist(), walk.seeds[own].tolist(), strict=True))
    nodes = set(queue)
    for _ in range(walk.hops):
        found = {}
        for node, seed in queue.items():
            for place in followed(rows[node], seed, walk.sampling, walk.size):
                if (other := rows[node][place][0]) not in nodes:
                    passed_on = (seed * 48271 + place * 1103515245) % PRIME
                    found[other] = min(passed_on, found.get(other, PRIME))
        nodes, queue = nodes | set(found), found
    return nodes


def edges_read(rows, walk, text):
    """Return the edges of one text's subgraph that lie within the walk's depth."""
    nodes, near, edges = involved(rows, walk, text), set(walk.nodes[walk.texts == text]), set()
    for _ in range(walk.depth):
        edges = {(node, *edge) for node in near for edge in rows[node] if edge[0] in nodes}
        near |= {other for _, other, _ in edges}
    return edges


def random_walk(random, nodes, hops, sampling):
    """Four texts start at two nodes each, and one has the largest seeds that there can be."""
    starts = np.concatenate([random.choice(nodes, 2, replace=False) for _ in range(4)])
    seeds = np.append(random.integers(0, PRIME, 6), [PRIME - 1] * 2)
    size, depth = random.integers(1, 5, 2).tolist()
    return Walk(np.repeat(np.arange(4), 2), starts, seeds, hops, sampling, size, depth)

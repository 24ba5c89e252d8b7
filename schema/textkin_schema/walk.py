"""Defines a walk by the HGAT paper's Algorithm 1, which Cypher and numpy must take alike.

A node's edges are ranked by falling weight, and a draw picks places in that ranking. Cypher has no
hash and refuses to overflow, so draws are computed modulo a prime whose square fits in 63 bits:

    roll = seed + attempt, and then ROUNDS times: (roll * roll + INCREMENT) % PRIME
    place = roll % edges
    a weighted draw keeps it if: roll * MULTIPLIER % PRIME * heaviest < PRIME * weight
    the seed of the node there: (seed * MULTIPLIER + place * STRIDE) % PRIME

Attempts go on until `size` distinct places are kept, which is a draw without replacement. A node
that a hop reaches several times takes the least of its seeds. Models rely on all this for their
answers, so it must never change.
"""

from dataclasses import dataclass

from textkin_schema.arrays import Ints

PRIME, INCREMENT, MULTIPLIER, STRIDE, ROUNDS = 2**31 - 1, 1234567891, 48271, 1103515245, 3
#: A draw ends after this many attempts for each edge, which only nearly weightless ones outlast.
ATTEMPTS_PER_EDGE = 50


@dataclass(frozen=True)
class Walk:
    """Says where the walks of some texts start, and how they go on."""

    #: These three are parallel: a text's number from 0, a node that it links to, and a seed.
    texts: Ints
    nodes: Ints
    seeds: Ints
    hops: int
    #: This is `random`, `top-k` or `weighted`.
    sampling: str
    #: This many of a node's edges are followed.
    size: int
    #: The network reads the edges that lie within this many steps of where a walk starts.
    depth: int

"""Lets a first layer add up its texts' sparse features before it projects them.

Two hops through the topics reach every text, but few nodes receive. Ã (X W) makes an embedding
for each text at each step of training, and (Ã X) W makes one only for each receiver.
"""

from __future__ import annotations

from dataclasses import dataclass

import numpy as np

from textkin_models.backends.interface import Array, Backend, Edges
from textkin_models.hgat.blocks import Block, Inputs, SparseRows, inputs_for
from textkin_schema.arrays import TEXT, Hin, Ints

# Making a text's embedding and its gradient costs about as much as this many entries of Ã X.
_PASSES_OVER_AN_EMBEDDING = 10


@dataclass(frozen=True)
class TextSums:
    """The patterns by which one block's edges are summed. They do not depend on the weights."""

    texts: SparseRows
    #: These are the senders that are not texts.
    others: Inputs
    #: Each sender has this place among the texts followed by the others.
    places: Array
    #: The pattern of Ã X, and the matrix that turns the edges' weights into its entries.
    sums: Edges
    terms: SparseRows
    #: The edges from the other senders, and their places among the block's.
    other_edges: Edges
    other_places: Array

    @classmethod
    def of(cls, graph: Hin, block: Block, ops: Backend) -> TextSums | None:
        """Return None if projecting first is less work, as for long texts in a small graph."""
        is_text = block.types == TEXT
        places = np.argsort(np.argsort(~is_text, kind="stable"))
        x = graph.features(TEXT, block.nodes[is_text])
        assert not isinstance(x, np.ndarray)
        (texts, width), receivers = x.shape, len(block.receiver_types)
        receiver = ops.to_numpy(block.edges.rows).astype(np.int64)
        sender = places[ops.to_numpy(block.edges.columns).astype(np.int64)]
        from_text, from_other = np.flatnonzero(sender < texts), np.flatnonzero(sender >= texts)

        # There is a term for each word of each edge's text.
        sent = x[sender[from_text]]
        edge = np.repeat(from_text, np.diff(sent.indptr))
        keys = receiver[edge] * width + sent.indices
        order = np.argsort(keys, kind="stable")
        entries, first_terms = np.unique(keys[order], return_index=True)
        if len(entries) > x.nnz + len(from_text) + _PASSES_OVER_AN_EMBEDDING * texts:
            return None
        terms = ops.edges(np.append(first_terms, len(keys)), edge[order], len(sender))

        def by_receiver(rows: Ints, columns: Ints, count: int) -> Edges:
            return ops.edges(np.searchsorted(rows, np.arange(receivers + 1)), columns, count)

        return cls(
            SparseRows(ops.edges(x.indptr, x.indices, width), ops.floats(x.data)),
            inputs_for(graph, block.nodes[~is_text], ops),
            ops.indices(places),
            by_receiver(entries // width, entries % width, width),
            SparseRows(terms, ops.floats(sent.data[order])),
            by_receiver(receiver[from_other], sender[from_other] - texts, len(places) - texts),
            ops.indices(from_other),
        )


@dataclass(frozen=True)
class Unprojected:
    """Stands for the senders' embeddings, of which those of the texts are never made."""

    patterns: TextSums
    #: W of the texts, and the other senders' embeddings.
    matrix: Array
    others: Array
    ops: Backend

    def __matmul__(self, vectors: Array) -> Array:
        ops, x = self.ops, self.patterns.texts
        parts = [
            ops.weighted_sum(x.entries, x.values, self.matrix @ vectors),
            self.others @ vectors,
        ]
        return ops.take(ops.xp.concat(parts), self.patterns.places)

    def summed(self, weights: Array) -> Array:
        """Return each receiver's sum of its senders' embeddings, given the edges' weights."""
        ops, own = self.ops, self.patterns
        entries = ops.weighted_sum(own.terms.entries, own.terms.values, weights[:, None])[:, 0]
        rest = ops.weighted_sum(own.other_edges, ops.take(weights, own.other_places), self.others)
        return ops.weighted_sum(own.sums, entries, self.matrix) + rest

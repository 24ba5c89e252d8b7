"""Cypher for the graphs: writing them, the k-hop expansion and the simplex retrieval."""

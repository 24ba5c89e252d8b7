"""Cypher for a project's texts, with their labels, vectors and annotations."""

"""This package holds all of textkin's Cypher, and runs the managed Neo4j server."""

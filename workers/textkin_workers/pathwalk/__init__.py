"""PathWalk on a word digraph in Neo4j."""

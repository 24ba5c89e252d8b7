"""Neo4j: the only package that holds Cypher."""

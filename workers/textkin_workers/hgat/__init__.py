"""HGAT on a graph in Neo4j."""

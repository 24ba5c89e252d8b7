"""This package downloads, configures and runs the managed Neo4j server."""

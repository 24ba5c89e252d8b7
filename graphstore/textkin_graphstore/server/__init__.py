"""The managed Neo4j server: its download, its configuration and its process."""

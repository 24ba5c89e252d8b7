"""Writes a model as a folder that needs neither Neo4j nor torch, and loads it again."""

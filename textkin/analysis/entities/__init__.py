"""Finds the entities that a text mentions, and gives them vectors."""

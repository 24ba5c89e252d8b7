"""Cypher for trained models, and for the files and checkpoints that they need."""

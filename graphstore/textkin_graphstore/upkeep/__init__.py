"""Cypher for backing up, restoring and erasing."""

"""Reads and writes files of texts."""

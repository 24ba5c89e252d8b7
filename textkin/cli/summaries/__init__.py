"""Puts the records that calls return into lines for people."""

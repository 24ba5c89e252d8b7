"""Turns the bytes of an input into text, lines and cells."""

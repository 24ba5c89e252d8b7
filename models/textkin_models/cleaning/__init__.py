"""Finds the message in a text: without markup, quoted replies, recurring lines and asides."""

"""Decides which project a file belongs to, how it is read, and which source it is."""

"""Guesses a table's dialect, its header and the roles of its columns."""

"""Turns the records of any format into rows of texts and labels."""

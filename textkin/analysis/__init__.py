"""Turns a text into tokens, a vector and topics."""

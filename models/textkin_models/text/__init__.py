"""Tokens, vocabularies, topics and language detection."""

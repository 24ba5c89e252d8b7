"""Sentence encoders: finding their files, encoding texts, and tuning."""

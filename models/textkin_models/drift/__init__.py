"""Compares a batch of texts with those that a model was trained on."""

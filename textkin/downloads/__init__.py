"""Fetches and checks what is too large, or not ours, to ship."""

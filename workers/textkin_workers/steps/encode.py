"""The step that gives bodies their vectors."""

from textkin_workers.encoding import encode

__all__ = ["encode"]

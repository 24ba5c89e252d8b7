"""Defines the record that every source of entities provides."""

from dataclasses import dataclass


@dataclass(frozen=True, slots=True)
class Entity:
    """A thing or concept that texts can mention."""

    #: The id is unique over all sources, as in "wordnet:n09119277", and never equals a token.
    id: str
    name: str
    aliases: tuple[str, ...]
    description: str
    source: str

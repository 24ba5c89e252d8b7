"""What every source of entities provides."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Protocol


@dataclass(frozen=True, slots=True)
class Entity:
    """A thing or concept that texts can mention."""

    #: Unique over all sources, as in "wordnet:n09119277" or "list:acme". It is never a token.
    id: str
    name: str
    #: Its other names.
    aliases: tuple[str, ...]
    description: str
    source: str


class Linker(Protocol):
    def link(self, bodies: Sequence[str]) -> list[list[Entity]]:
        """Each text's distinct entities, in order of mention. They depend on that text alone."""

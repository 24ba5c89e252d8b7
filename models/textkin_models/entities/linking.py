"""Finds the entities that texts mention, in all the sources that a graph's options name."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Self

from textkin_models.entities.entity import Entity
from textkin_models.entities.gazetteer import Gazetteer
from textkin_models.resources import Resources
from textkin_schema.options.hgat import GraphOptions

if TYPE_CHECKING:
    from textkin_models.entities.tagme import Tagme


@dataclass(frozen=True)
class EntityLinker:
    """One gazetteer for all the offline sources, and TAGME if it was asked for."""

    gazetteer: Gazetteer
    tagme: "Tagme | None"

    @classmethod
    def fit(
        cls, bodies: Sequence[str], options: GraphOptions, resources: Resources
    ) -> tuple[Self, list[str]]:
        """Read the sources for a corpus, and return their names too."""
        sources = list(dict.fromkeys(_settled(s, bodies, resources) for s in options.entities))
        listed = [_read(s, bodies, options, resources) for s in sources if s != "tagme"]
        gazetteer = listed[0] if len(listed) == 1 else Gazetteer.merge(listed)
        names = [source.rpartition("#")[0] or source for source in sources]
        return cls(gazetteer, _tagme(options, resources)), names

    @classmethod
    def load(cls, gazetteer: bytes, options: GraphOptions, resources: Resources) -> Self:
        return cls(Gazetteer.from_bytes(gazetteer), _tagme(options, resources))

    def link(self, bodies: Sequence[str]) -> list[list[Entity]]:
        """Return each text's distinct entities."""
        found = self.gazetteer.link(bodies)
        if self.tagme is None:
            return found
        return [ours + theirs for ours, theirs in zip(found, self.tagme.link(bodies), strict=True)]

    def sentences(self, bodies: Sequence[str]) -> list[list[str]]:
        """Return the texts as tokens for word2vec, in which each mention is one token."""
        listed = self.gazetteer.joined_token_lists(bodies)
        if self.tagme is None:
            return listed
        return self.tagme.joined_token_lists(bodies) + (listed if self.gazetteer else [])


# Each source is slow to import, so it is imported only by the graphs that use it.
def _tagme(options: GraphOptions, resources: Resources) -> "Tagme | None":
    if "tagme" not in options.entities:
        return None
    from textkin_models.entities.tagme import Tagme

    return Tagme(resources.settings, resources.annotations)


def _settled(source: str, bodies: Sequence[str], resources: Resources) -> str:
    if source != "auto":
        return source
    from textkin_models.encoder.candidates import FOR_ENGLISH
    from textkin_models.text.language import is_english

    known = resources.encoder and resources.encoder.name in FOR_ENGLISH
    return "wordnet" if known or is_english(bodies) else "phrases"


def _read(
    source: str, bodies: Sequence[str], options: GraphOptions, resources: Resources
) -> Gazetteer:
    if source == "wordnet":
        from textkin_models.entities.wordnet import wordnet_gazetteer

        return wordnet_gazetteer(
            resources.settings, options.common_nouns, options.adjectives_and_verbs
        )
    if source == "phrases":
        from textkin_models.entities.phrases import mine_phrases

        return mine_phrases(bodies)
    if source == "capitals":
        from textkin_models.entities.capitals import mine_capitals

        return mine_capitals(bodies)
    return Gazetteer.from_bytes(resources.read(source))

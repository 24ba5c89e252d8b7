"""Finds the entities of a graph's texts and of new ones, and gives them vectors and features."""

import logging
from collections.abc import Sequence
from functools import cache, cached_property, partial
from typing import TYPE_CHECKING

import numpy as np
import safetensors.numpy

from textkin_graphstore.blobs import read_arrays, read_blob, write_arrays, write_blob
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus.annotations import Annotations
from textkin_graphstore.graph.graphs import graph_uid
from textkin_graphstore.model.uploads import read_upload
from textkin_models.entities.entity import Entity
from textkin_models.entities.gazetteer import Gazetteer
from textkin_models.entities.space import EntitySpace
from textkin_models.entities.vectors import NamedVectors, train_vectors
from textkin_models.hin.analyser import Analyser
from textkin_schema.arrays import Features, Floats
from textkin_schema.keys import normalise
from textkin_schema.options.hgat import GraphOptions
from textkin_schema.progress import report_progress
from textkin_schema.records.encoder import EncoderRef
from textkin_workers.encoding import load_encoder

if TYPE_CHECKING:
    from textkin_models.entities.tagme import Tagme

logger = logging.getLogger("textkin.workers")

_DESCRIPTION_READ = 200
_ENCODED_PER_REPORT = 2000


class EntityLinking:
    """What it learns at `build` is kept with the graph, so that a model keeps its answers."""

    def __init__(
        self, store: Store, project: str, graph: str, options: GraphOptions, ref: EncoderRef | None
    ) -> None:
        self._store, self._project, self._options, self._ref = store, project, options, ref
        self._encoder = cache(partial(load_encoder, store, project))
        self._owner = graph_uid(graph)

    def build(self, bodies: Sequence[str]) -> tuple[list[list[Entity]], list[Entity], list[str]]:
        """Each text's entities, all of them in the order of the nodes, and the sources' names."""
        report_progress("Finding entities")
        sources = list(dict.fromkeys(self._settled(s, bodies) for s in self._options.entities))
        listed = [self._listed(source, bodies) for source in sources if source != "tagme"]
        self._gazetteer = listed[0] if len(listed) == 1 else Gazetteer.merge(listed)
        write_blob(self._store, self._owner, "gazetteer", self._gazetteer.to_bytes())
        found = self.link(bodies)
        by_id = {entity.id: entity for text in found for entity in text}
        entities = [by_id[name] for name in sorted(by_id)]
        if not self._ref and not self._options.entity_vectors:
            sentences = self._sentences(bodies) if entities else []
            self._word_vectors = train_vectors(sentences, entities=entities)
            write_arrays(self._store, self._owner, "word2vec", self._word_vectors.to_arrays())
        self.space = EntitySpace.fit(entities, self.vectors(entities), self._options.as_paper)
        write_arrays(self._store, self._owner, "entities", self.space.to_arrays())
        names = [source.rpartition("#")[0] or source for source in sources]
        if not entities:
            logger.info("No entities were found in the texts (source: %s).", ", ".join(names))
        return found, entities, names

    def link(self, bodies: Sequence[str]) -> list[list[Entity]]:
        found = self._gazetteer.link(bodies)
        if "tagme" not in self._options.entities:
            return found
        return [ours + theirs for ours, theirs in zip(found, self._tagme.link(bodies), strict=True)]

    def vectors(self, entities: Sequence[Entity]) -> Floats:
        if self._ref and not self._options.entity_vectors:
            return self._encoded(self._ref, entities)
        return self._word_vectors.of(entities)

    def features(self, entities: Sequence[Entity], vectors: Floats, analyser: Analyser) -> Features:
        """What is known of entities before any text has mentioned them."""
        if self._options.as_paper:
            return self.space.paper_features(entities, vectors)
        if self._ref is None:
            described = (f"{entity.name} {entity.description}" for entity in entities)
            return analyser.sparse_features(analyser.counts(described))
        # They must lie in the texts' space, which a file's vectors do not.
        encoded = self._encoded(self._ref, entities) if self._options.entity_vectors else vectors
        return analyser.dense_features(encoded.copy())

    @cached_property
    def space(self) -> EntitySpace:
        return EntitySpace.from_arrays(read_arrays(self._store, self._owner, "entities"))

    @cached_property
    def _gazetteer(self) -> Gazetteer:
        return Gazetteer.from_bytes(read_blob(self._store, self._owner, "gazetteer"))

    @cached_property
    def _word_vectors(self) -> NamedVectors:
        if given := self._options.entity_vectors:
            return NamedVectors.from_arrays(safetensors.numpy.load(self._upload(given)))
        return NamedVectors.from_arrays(read_arrays(self._store, self._owner, "word2vec"))

    @cached_property
    def _tagme(self) -> "Tagme":
        from textkin_models.entities.tagme import Tagme

        return Tagme(self._store.settings, Annotations(self._store, self._project))

    def _settled(self, source: str, bodies: Sequence[str]) -> str:
        if source != "auto":
            return source
        from textkin_models.text.language import ENGLISH_ENCODER, is_english

        known = self._ref and self._ref.name == ENGLISH_ENCODER
        return "wordnet" if known or is_english(bodies) else "phrases"

    def _listed(self, source: str, bodies: Sequence[str]) -> Gazetteer:
        if source == "wordnet":
            from textkin_models.entities.wordnet import wordnet_gazetteer

            return wordnet_gazetteer(self._store.settings, self._options.common_nouns)
        if source == "phrases":
            from textkin_models.entities.phrases import mine_phrases

            return mine_phrases(bodies)
        return Gazetteer.from_bytes(self._upload(source))

    def _upload(self, pinned: str) -> bytes:
        return read_upload(self._store, self._project, pinned.rpartition("#")[2])

    def _sentences(self, bodies: Sequence[str]) -> list[list[str]]:
        """Each mention is one token."""
        listed = self._gazetteer.joined_token_lists(bodies)
        if "tagme" not in self._options.entities:
            return listed
        return self._tagme.joined_token_lists(bodies) + (listed if self._gazetteer else [])

    def _encoded(self, ref: EncoderRef, entities: Sequence[Entity]) -> Floats:
        # WordNet's glosses take several times as long as its names, and are often of another sense.
        names = [
            f"{e.name}: {e.description[:_DESCRIPTION_READ]}"
            if e.description and e.source != "wordnet"
            else e.name
            for e in entities
        ]
        encoder, parts = self._encoder(ref), []
        for start in range(0, max(len(names), 1), _ENCODED_PER_REPORT):
            if len(names) > _ENCODED_PER_REPORT:
                report_progress("Encoding entities", start, len(names))
            batch = list(map(normalise, names[start : start + _ENCODED_PER_REPORT]))
            parts.append(encoder.encode(batch).vectors)
        return np.concatenate(parts)

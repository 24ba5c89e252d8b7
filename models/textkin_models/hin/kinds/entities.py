"""Entity nodes. A text has edges to the entities that it mentions, and they to related ones."""

import logging
from collections.abc import Sequence
from functools import cached_property
from typing import Any

import numpy as np
from scipy.sparse import csr_array

from textkin_models.entities.entity import Entity
from textkin_models.entities.linking import EntityLinker
from textkin_models.entities.space import PAPER_WIDTH, RELATED_ABOVE, EntitySpace
from textkin_models.entities.vectors import NamedVectors, train_vectors
from textkin_models.hin.kinds.kind import NewNodes, NodeKind, Nodes, TextBatch
from textkin_models.normalisation import spread_of, unit_rows
from textkin_models.search.cells import CellSearch, cells_of
from textkin_models.search.exact import ExactSearch
from textkin_models.search.nearest import nearest, nearest_within
from textkin_schema.arrays import Features, Floats
from textkin_schema.blobs import pack_arrays, unpack_arrays
from textkin_schema.keys import normalise
from textkin_schema.options.hgat import GraphOptions
from textkin_schema.progress import report_progress

logger = logging.getLogger("textkin.models")

_DESCRIPTION_READ = 200
_ENCODED_PER_REPORT = 2000
# These show how far apart an encoder puts things that have nothing to do with each other.
_UNRELATED = ("tax return", "elephant", "Lisbon", "violin", "kidney", "hockey", "soup", "laptop")
# Related entities are nearer than this share of that, which with MiniLM is about the paper's δ.
_RELATED_WITHIN = 0.75


class Entities(NodeKind):
    """The entities that the corpus mentions. A new text can bring others, for its own answer."""

    label, has_edges = "Entity", True

    @classmethod
    def type_names(cls, options: GraphOptions) -> list[str]:
        return [cls.label] if options.has_entities else []

    @property
    def dense_columns(self) -> int:
        return PAPER_WIDTH * (self.options.as_paper and not self.options.released_features)

    def build(self, corpus: TextBatch) -> Nodes:
        report_progress("Finding entities")
        resources, options = self.context.resources, self.options
        self._linker, sources = EntityLinker.fit(corpus.bodies, options, resources)
        found = self._linker.link(corpus.bodies)
        by_id = {entity.id: entity for text in found for entity in text}
        self._entities = entities = [by_id[name] for name in sorted(by_id)]
        if not entities:
            logger.info("No entities were found in the texts (source: %s).", ", ".join(sources))

        blobs = {"gazetteer": self._linker.gazetteer.to_bytes()}
        if not resources.embedder and not options.entity_vectors:
            sentences = self._linker.sentences(corpus.bodies) if entities else []
            self._word_vectors = train_vectors(sentences, entities=entities)
            blobs["word2vec"] = pack_arrays(self._word_vectors.to_arrays())
        vectors = self._vectors(entities)
        self._space = EntitySpace.fit(entities, vectors, options.as_paper, self._related_above())
        blobs["entities"] = pack_arrays(self._space.to_arrays())

        mentions = self._space.mentions(found)[0]
        features = self._own_features(entities, self._space.vectors)
        if not options.as_paper:
            # What is known of an entity counts as much as one text that mentions it.
            features = unit_rows(features + csr_array(mentions.T) @ corpus.features)
        links = mentions[corpus.original_of]
        return Nodes(self.describe(), features, links, self._related(), blobs, sources)

    def links(self, batch: TextBatch) -> csr_array:
        return self.link_new(batch)[0][:, : len(self._space.ids)]

    def link_new(self, batch: TextBatch) -> tuple[csr_array, NewNodes | None]:
        space, cap = self._space, self.options.related
        mentions, new = space.mentions(self._linker.link(batch.bodies))
        if not new:
            return mentions, None
        vectors, related = self._vectors(new), csr_array((len(new), 0))
        if space.ids and cap:
            closest = nearest(self._exact_search(), space.vectors, vectors, cap)
            related = csr_array(closest.multiply(closest > space.related_above))
        names = [entity.name for entity in new]
        return mentions, NewNodes(names, self._own_features(new, vectors), related)

    def describe(self) -> list[dict[str, Any]]:
        return [
            {"id": e.id, "name": e.name, "description": e.description, "source": e.source}
            for e in self._entities
        ]

    def _related(self) -> csr_array:
        vectors, cap = self._space.vectors, self.options.related
        if not (len(vectors) and cap):
            return csr_array((len(vectors), len(vectors)), dtype=np.float32)
        few = len(vectors) <= self.options.exact_up_to
        search = self._exact_search() if few else CellSearch(vectors, cells_of(vectors))
        closest = nearest_within(search, vectors, cap, "entities")
        # Only pairs that have chosen each other are kept, so that no degree can pass the cap.
        mutual = closest.minimum(closest.T)
        return csr_array(mutual.multiply(mutual > self._space.related_above))

    def _related_above(self) -> float:
        embedder = self.context.resources.embedder
        if not embedder or self.options.entity_vectors or self.options.as_paper:
            return RELATED_ABOVE
        return 1 - _RELATED_WITHIN * spread_of(embedder.unit_vectors(_UNRELATED)) ** 2

    def _exact_search(self) -> ExactSearch:
        return ExactSearch(self._space.vectors, self.context.resources.inference_backend)

    def _vectors(self, entities: Sequence[Entity]) -> Floats:
        """Return the vectors by which entities are related."""
        if self.context.resources.embedder and not self.options.entity_vectors:
            return self._encoded(entities)
        return self._word_vectors.of(entities)

    def _own_features(self, entities: Sequence[Entity], vectors: Floats) -> Features:
        """Return what is known of entities before any text has mentioned them."""
        analyser = self.context.analyser
        if self.options.released_features:
            return self._space.described(entities)
        if self.options.as_paper:
            return self._space.paper_features(entities, vectors)
        if not self.context.dense:
            described = (f"{entity.name} {entity.description}" for entity in entities)
            return analyser.sparse_features(analyser.counts(described))
        # Features must lie in the texts' space, which a file's vectors do not.
        encoded = self._encoded(entities) if self.options.entity_vectors else vectors.copy()
        return analyser.dense_features(encoded)

    def _encoded(self, entities: Sequence[Entity]) -> Floats:
        # WordNet's glosses take several times as long as its names, and are often of another sense.
        names = [
            f"{e.name}: {e.description[:_DESCRIPTION_READ]}"
            if e.description and e.source != "wordnet"
            else e.name
            for e in entities
        ]
        embedder, parts = self.context.resources.embedder, []
        assert embedder
        for start in range(0, max(len(names), 1), _ENCODED_PER_REPORT):
            if len(names) > _ENCODED_PER_REPORT:
                report_progress("Encoding entities", start, len(names))
            batch = list(map(normalise, names[start : start + _ENCODED_PER_REPORT]))
            parts.append(embedder.encode(batch)[0])
        return np.concatenate(parts)

    @cached_property
    def _space(self) -> EntitySpace:
        return EntitySpace.from_arrays(self.context.arrays("entities"))

    @cached_property
    def _linker(self) -> EntityLinker:
        context = self.context
        return EntityLinker.load(context.blob("gazetteer"), self.options, context.resources)

    @cached_property
    def _word_vectors(self) -> NamedVectors:
        given = self.options.entity_vectors
        packed = self.context.resources.read(given) if given else self.context.blob("word2vec")
        return NamedVectors.from_arrays(unpack_arrays(packed))

"""Builds a project's heterogeneous graph in Neo4j, unless the same one is there already."""

import hashlib
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack, vstack

from textkin_graphstore.blobs import write_arrays, write_blob
from textkin_graphstore.connection import Store
from textkin_graphstore.corpus import texts
from textkin_graphstore.corpus.texts import Listing
from textkin_graphstore.corpus.vectors import Vectors
from textkin_graphstore.graph import graphs, hin
from textkin_models.device import choose_device
from textkin_models.entities.space import RELATED_ABOVE
from textkin_models.hin import attributes
from textkin_models.hin.analyser import Analyser, unit_rows
from textkin_models.hin.nodes import NodeTable, pack_features
from textkin_models.search.approximate import ApproximateSearch
from textkin_models.search.exact import ExactSearch
from textkin_models.search.nearest import Search, nearest
from textkin_schema.arrays import Features, Floats, Ints, label_of
from textkin_schema.examples import Text
from textkin_schema.jobs import Job
from textkin_schema.keys import uid
from textkin_schema.options.hgat import GraphOptions
from textkin_schema.progress import report_progress
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.reports import GraphInfo
from textkin_workers import encoding
from textkin_workers.hgat.entity_linking import EntityLinking

_SEARCHES_PER_REPORT = 4096


def graph_for(
    store: Store, job: Job, options: GraphOptions, listing: Listing, ref: EncoderRef | None
) -> GraphInfo:
    """Labels play no part in a graph, so new labels reuse it."""
    # A text's other columns can change while its uid stays.
    linked = _as_seen(store, listing, options) if options.link else None
    members = listing.uids ^ (_keys(linked) if linked else 0)
    recipe = f"{options.model_dump_json()} {ref and ref.identity}".encode()
    fingerprint = hashlib.sha256(recipe + np.sort(members).tobytes()).hexdigest()
    if found := graphs.hold_graph(store, job.project, fingerprint, job.id):
        return found
    # These are texts that came in after the job was planned.
    for payload in encoding.unencoded(store, job.project, ref, listing, options):
        encoding.encode(store, job, payload)
    builder = _Builder(store, job.project, graphs.begin_graph(store, job.project, job.id), options)
    info = builder.build(listing, linked or _as_seen(store, listing, options), ref)
    graphs.publish_graph(store, info, fingerprint)
    return info


def _as_seen(store: Store, listing: Listing, options: GraphOptions) -> list[Text]:
    return [text for _, text in texts.load_with_attributes(store, listing.uids, options.link)]


def _keys(seen: Iterable[Text]) -> Ints:
    return np.array([text.key for text in seen], np.int64)


class _Builder:
    def __init__(self, store: Store, project: str, graph: str, options: GraphOptions) -> None:
        self._store, self._project, self._graph, self._options = store, project, graph, options
        self._owner = graphs.graph_uid(graph)
        # All by node type. Links lead there from every text.
        self._uids: dict[str, Ints] = {}
        self._links: dict[str, csr_array] = {}
        self._widths: dict[str, int] = {}
        self._related = csr_array((0, 0), dtype=np.float32)

    def build(self, listing: Listing, seen: Sequence[Text], ref: EncoderRef | None) -> GraphInfo:
        report_progress("Finding words and topics")
        options, keys = self._options, _keys(seen)
        # Sorted, so that the graph does not depend on the order in which texts came.
        order = np.lexsort((keys, listing.digests))
        digests, first, body_of = np.unique(
            listing.digests[order], return_index=True, return_inverse=True
        )
        originals_first = np.concatenate([first, np.setdiff1d(np.arange(len(order)), first)])
        order, self._original_of = order[originals_first], body_of[originals_first]
        self._uids["Text"], seen = listing.uids[order], [seen[place] for place in order]
        bodies = [text.body for text in seen[: len(digests)]]

        vectors, cut = None, np.zeros(len(digests), bool)
        if ref and not options.as_paper:
            vectors, cut = Vectors(self._store, self._project, ref.identity).read(digests)
        analyser, counts = Analyser.fit(options, bodies, vectors)
        self._write("analyser", analyser.to_arrays())
        self._features: Features
        if vectors is None:
            self._features = analyser.sparse_features(counts)
            self._write("features/Text", pack_features(self._features))
        else:
            self._features = analyser.dense_features(vectors)
        self._widths["Text"] = self._features.shape[1]

        for node_type, linked in analyser.links(counts).items():
            printed = options.as_paper and node_type == "Topic"
            features = analyser.topic_features() if printed else self._means(linked)
            self._add(node_type, analyser.describe(node_type), linked[self._original_of], features)
        sources = self._add_entities(bodies, analyser, ref)
        self._add_attributes(seen)
        if vectors is not None and options.neighbours:
            similar = self._nearest(vectors, options.neighbours, "texts")
            self._links["Text"] = similar[self._original_of]

        uids = np.concatenate(list(self._uids.values()))
        table = NodeTable(uids, digests, self._original_of, keys[order], self._degrees())
        self._write("nodes", table.to_arrays())
        return GraphInfo(
            id=self._graph,
            options=options,
            encoder=ref,
            entity_sources=sources,
            nodes={node_type: len(nodes) for node_type, nodes in self._uids.items()},
            edges=self._write_edges(),
            widths=self._widths,
            cut_short=int(cut[self._original_of].sum()),
        )

    def _add_entities(
        self, bodies: list[str], analyser: Analyser, ref: EncoderRef | None
    ) -> list[str]:
        if not self._options.has_entities:
            return []
        linking = EntityLinking(self._store, self._project, self._graph, self._options, ref)
        found, entities, sources = linking.build(bodies)
        mentions, vectors = linking.space.mentions(found)[0], linking.space.vectors
        features = linking.features(entities, vectors, analyser)
        if not self._options.as_paper:
            # What is known of an entity counts as much as one text that mentions it.
            features = unit_rows(features + csr_array(mentions.T) @ self._features)
        described = [
            {"id": e.id, "name": e.name, "description": e.description, "source": e.source}
            for e in entities
        ]
        self._add("Entity", described, mentions[self._original_of], features)
        self._related = csr_array((len(entities), len(entities)), dtype=np.float32)
        if entities and self._options.related:
            closest = self._nearest(vectors, self._options.related, "entities")
            # Only pairs that have chosen each other, so that no degree can pass the cap.
            mutual = closest.minimum(closest.T)
            self._related = csr_array(mutual.multiply(mutual > RELATED_ABOVE))
        return sources

    def _add_attributes(self, seen: Sequence[Text]) -> None:
        copies = np.arange(len(seen)), self._original_of
        bodies = csr_array((np.ones(len(seen), np.float32), copies))
        for column in self._options.link:
            node_type, values = attributes.node_type(column), attributes.known_values(seen, column)
            keys = np.array(list(values), np.int64)
            self._write(f"values/{node_type}", {"keys": keys})
            linked = attributes.links(seen, column, keys)
            described = [{"kind": column, "value": value} for value in values.values()]
            self._add(node_type, described, linked, self._means(bodies.T @ linked))

    def _means(self, linked: csr_array) -> Features:
        """A word, a topic or an attribute is what its texts are, on average."""
        return unit_rows(csr_array(linked.T) @ self._features)

    def _add(
        self, node_type: str, nodes: list[dict[str, Any]], links: csr_array, features: Features
    ) -> None:
        uids = [uid(self._graph, node_type, number) for number in range(len(nodes))]
        keyed = [node | {"uid": key} for node, key in zip(nodes, uids, strict=True)]
        hin.write_nodes(self._store, self._graph, label_of(node_type), keyed)
        self._write(f"features/{node_type}", pack_features(features))
        self._uids[node_type], self._links[node_type] = np.array(uids, np.int64), links
        self._widths[node_type] = features.shape[1]

    def _nearest(self, vectors: Floats, count: int, what: str) -> csr_array:
        search: Search
        if len(vectors) <= self._options.exact_up_to:
            search = ExactSearch(vectors, choose_device(self._store.settings.device))
        else:
            search = ApproximateSearch.build(vectors)
            if what == "texts":
                write_blob(self._store, self._owner, "index", search.to_bytes())
        found = []
        for start in range(0, len(vectors), _SEARCHES_PER_REPORT):
            report_progress(f"Finding similar {what}", start, len(vectors))
            queries = vectors[start : start + _SEARCHES_PER_REPORT]
            found.append(nearest(search, vectors, queries, count, start + np.arange(len(queries))))
        return vstack(found, format="csr")

    def _degrees(self) -> Ints:
        """Counting each node's self-loop. Only the paper's normalisation needs them."""
        if not self._options.as_paper:
            return np.empty(0, np.int32)
        degrees = {"Text": sum(np.diff(linked.indptr) for linked in self._links.values())}
        for node_type, linked in self._links.items():
            degrees[node_type] = np.bincount(linked.indices, minlength=linked.shape[1])
        if "Entity" in degrees:
            degrees["Entity"] += np.diff(self._related.indptr)
        return 1 + np.concatenate(list(degrees.values()), dtype=np.int32)

    def _write_edges(self) -> dict[str, int]:
        """Returns their number, by relationship."""
        matrices = {}
        for label, relationship in hin.RELATIONSHIPS.items():
            if kinds := [kind for kind in self._links if label_of(kind) == label]:
                targets = np.concatenate([self._uids[kind] for kind in kinds])
                links = hstack([self._links[kind] for kind in kinds], format="csr")
                matrices[relationship] = self._uids["Text"], targets, links
        if (entities := self._uids.get("Entity")) is not None:
            matrices[hin.RELATED_TO] = entities, entities, self._related
        sizes = {relationship: links.nnz for relationship, (_, _, links) in matrices.items()}
        written = 0
        for relationship, matrix in matrices.items():
            for edges in hin.write_edges(self._store, self._graph, relationship, *matrix):
                written += edges
                report_progress("Writing the graph", written, sum(sizes.values()))
        return sizes

    def _write(self, name: str, arrays: dict[str, Any]) -> None:
        write_arrays(self._store, self._owner, name, arrays)

"""Builds a HIN in Neo4j. It is outlined, linked share by share in any order, and published."""

import hashlib
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace

import numpy as np

from textkin_graphstore.blobs import (
    delete_blobs,
    read_arrays,
    read_blob,
    write_arrays,
    write_blob,
)
from textkin_graphstore.connection import Store
from textkin_graphstore.graph import graphs, hin
from textkin_graphstore.work.parts import step_results
from textkin_models.hin.build import Outline, outline_hin
from textkin_models.hin.linking import Share, link_share
from textkin_schema.arrays import label_of
from textkin_schema.corpus import Corpus
from textkin_schema.jobs import Job, Outcome
from textkin_schema.options.hgat import RELATED_TO, GraphOptions
from textkin_schema.payloads import LINKED, OUTLINED, SHARE, Outlined
from textkin_schema.progress import report_progress
from textkin_schema.records.encoder import EncoderRef
from textkin_schema.records.reports import GraphInfo
from textkin_workers.encoding import resources_for
from textkin_workers.hgat.graph import StoredHin
from textkin_workers.hgat.handover import borrow_hin

_SHARES = "shares/"


def stored_hin(
    store: Store, job: Job, options: GraphOptions, corpus: Corpus, ref: EncoderRef | None
) -> StoredHin:
    """Return the corpus's graph: one that is there, that the job has linked, or else a new one."""
    if linked := job_outline(store, job):
        delete_blobs(store, graphs.graph_uid(linked.info.id), _SHARES)
        _publish(store, linked, map(LINKED.load, step_results(store, job.id, "link")))
    fingerprint = _fingerprint(options, corpus, ref)
    if (info := graphs.hold_graph(store, job.project, fingerprint, job.id)) is None:
        outline, counts = _outline(store, job, options, corpus, ref), list[dict[str, int]]()
        graph = borrow_hin(store, job.project, outline.parts.info)
        for share in outline.shares():
            report_progress("Linking texts", len(counts), outline.share_count)
            counts.append(_link(graph, share))
        info = _publish(store, Outlined(outline.parts.info, fingerprint), counts)
    return borrow_hin(store, job.project, info)


def _fingerprint(options: GraphOptions, corpus: Corpus, ref: EncoderRef | None) -> str:
    """Return a hash of all that decides a graph."""
    # What is read of a text, and its other columns, can change while its uid stays.
    keys = corpus.digests
    if options.link:
        keys = np.array([text.key for text in corpus.read(corpus.uids)], np.int64)
    recipe = f"{options.model_dump_json()} {ref and ref.identity}".encode()
    return hashlib.sha256(recipe + np.sort(corpus.uids ^ keys).tobytes()).hexdigest()


def outline_for_parts(
    store: Store, job: Job, options: GraphOptions, corpus: Corpus, ref: EncoderRef | None
) -> Outcome:
    """Outline a graph that is not there, and store each share for a part of the next step."""
    fingerprint = _fingerprint(options, corpus, ref)
    if graphs.hold_graph(store, job.project, fingerprint, job.id):
        return Outcome()
    outline = _outline(store, job, options, corpus, ref)
    info = outline.parts.info
    for number, share in enumerate(outline.shares()):
        report_progress("Writing the graph", number, outline.share_count)
        write_arrays(store, graphs.graph_uid(info.id), f"{_SHARES}{number}", share.to_arrays())
    parts = tuple(map(SHARE.dump, range(outline.share_count)))
    return Outcome(OUTLINED.dump(Outlined(info, fingerprint)), parts)


def link_part(store: Store, project: str, info: GraphInfo, number: int) -> dict[str, int]:
    """Find and write the edges of one stored share, and count those that the outline lacks."""
    arrays = read_arrays(store, graphs.graph_uid(info.id), f"{_SHARES}{number}")
    return _link(borrow_hin(store, project, info), Share.from_arrays(arrays))


def job_outline(store: Store, job: Job) -> Outlined | None:
    """Return the graph that the job has outlined, while that is neither published nor deleted."""
    result = next(step_results(store, job.id, "outline"), None)
    outlined = OUTLINED.load(result) if result else None
    return outlined if outlined and graphs.is_being_built(store, outlined.info.id) else None


@dataclass(frozen=True)
class _StoredBlobs:
    store: Store
    graph: str

    def __getitem__(self, name: str) -> bytes:
        return read_blob(self.store, graphs.graph_uid(self.graph), name)

    def __setitem__(self, name: str, data: bytes) -> None:
        write_blob(self.store, graphs.graph_uid(self.graph), name, data)


def _outline(
    store: Store, job: Job, options: GraphOptions, corpus: Corpus, ref: EncoderRef | None
) -> Outline:
    """Begin a graph, with its nodes and all the edges that do not leave a text."""
    name = graphs.begin_graph(store, job.project, job.id)
    resources, blobs = resources_for(store, job.project, ref), _StoredBlobs(store, name)
    outline = outline_hin(corpus, options, resources, name, blobs)
    parts, first = outline.parts, 0
    report_progress("Writing the graph")
    for node_type, size in parts.info.nodes.items():
        # Texts have their nodes already, and so no properties here.
        own = zip(parts.properties[node_type], parts.uids[first:].tolist(), strict=False)
        nodes = [node | {"uid": uid} for node, uid in own]
        hin.write_nodes(store, name, label_of(node_type), nodes)
        first += size
    if RELATED_TO in parts.edges:
        hin.write_edges(store, name, RELATED_TO, parts.uids, parts.uids, parts.edges[RELATED_TO])
    if outline.vectors:
        borrow_hin(store, job.project, parts.info).keep_features(*outline.vectors)
    return replace(outline, vectors=None)


def _link(graph: StoredHin, share: Share) -> dict[str, int]:
    edges, uids = link_share(graph, share), graph.nodes.uids
    for relationship, weights in {**edges, **share.found}.items():
        hin.write_edges(graph.store, graph.info.id, relationship, uids[share.texts], uids, weights)
    return {relationship: weights.nnz for relationship, weights in edges.items()}


def _publish(store: Store, outlined: Outlined, counts: Iterable[dict[str, int]]) -> GraphInfo:
    edges = Counter(outlined.info.edges)
    for of_share in counts:
        edges.update(of_share)
    info = outlined.info.model_copy(update={"edges": dict(edges)})
    graphs.publish_graph(store, info, outlined.fingerprint)
    return info
